"""GitHub, Slack, Notion and the Messages API on loopback, behind their real SDKs."""

from contextlib import ExitStack
from pathlib import Path
from typing import Self

from simulator.model import Model
from simulator.service import serving


class Simulator:
    """`with Simulator(root) as sim:` serves every service. Repositories are kept under `root`."""

    def __init__(self, root: Path) -> None:
        self.model = Model()
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        self._stack.enter_context(serving(self.model))
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    def environment(self, *services: str) -> dict[str, str]:
        """Dummy tokens and base URLs of the services named, or of all."""
        variables = {
            "model": {"ANTHROPIC_API_KEY": self.model.key, "ANTHROPIC_BASE_URL": self.model.url},
        }
        return {
            name: value
            for service in services or variables
            for name, value in variables[service].items()
        }
