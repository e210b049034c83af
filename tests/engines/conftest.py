"""The real Claude Code program runs here, against loopback alone."""

import pytest

from simulator.model import call

_OWN_NAMES = {"read": "Read", "glob": "Glob", "grep": "Grep", "edit": "Edit", "write": "Write"}


class Engine:
    def __init__(self, name):
        self.name = name

    def call(self, tool, **arguments):
        """The same call, under the name that this engine has for the tool."""
        return call(_OWN_NAMES.get(tool, tool) if self.name == "claude-code" else tool, arguments)

    def edit(self, old, new, path="app.py"):
        return self.call("edit", file_path=path, old_string=old, new_string=new)


@pytest.fixture(params=["builtin", "claude-code"])
def engine(request, world):
    world.configure(agent={"engine": request.param})
    return Engine(request.param)
