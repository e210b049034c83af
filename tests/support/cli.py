"""Running `toban` inside the test's process."""

import asyncio
import io
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass

from starter.cli import main


@dataclass(frozen=True)
class Ran:
    exit_code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)


class Toban:
    """`toban("list", "--json")`. Output is caught process-wide, so run one command at a time."""

    def __call__(self, *arguments):
        # A thread, because the command starts an event loop and an async test already has one.
        thread = ThreadPoolExecutor(1)
        try:
            return thread.submit(self._run, arguments).result()
        finally:
            thread.shutdown(wait=False)

    async def alongside(self, *arguments):
        """The same, while the test's own event loop goes on serving."""
        return await asyncio.to_thread(self._run, arguments)

    def _run(self, arguments):
        with redirect_stdout(io.StringIO()) as stdout, redirect_stderr(io.StringIO()) as stderr:
            exit_code = main([str(argument) for argument in arguments])
        return Ran(exit_code, stdout.getvalue(), stderr.getvalue())
