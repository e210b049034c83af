"""Real `toban worker` processes that can die at a chosen instant."""

import multiprocessing
import os
import random
import signal
import sys
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from temporalio import activity, client, worker

# Forked from a process that has imported Toban, a worker starts in a fraction of a second.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(["worker", "starter.commands.service", __name__])


@dataclass(frozen=True)
class KillPlan:
    """When workers kill themselves. Each kill leaves a file in `record`."""

    record: Path
    every_activity: bool = False
    """Once just before, and once just after, the first run of each activity."""
    only: tuple[str, ...] = ()
    """The same, for these activities alone."""
    chance: float = 0.0
    seed: int = 0

    def kills(self):
        return sorted(file.name for file in self.record.iterdir())


class _Killer(client.Interceptor, worker.Interceptor):
    def __init__(self, plan, life):
        self.plan, self.life = plan, life
        self.random = random.Random(f"{plan.seed}/{life}")

    def intercept_activity(self, following):
        return _Around(following, self)

    def reach(self, instant):
        name = activity.info().activity_type
        if self.plan.every_activity or name in self.plan.only:
            self._die_once(f"{name} {instant}")
        if self.random.random() < self.plan.chance:
            self._die_once(f"{name} {instant} {self.life}")

    def _die_once(self, name):
        try:
            (self.plan.record / name).touch(exist_ok=False)
        except FileExistsError:
            return
        os.kill(os.getpid(), signal.SIGKILL)


class _Around(worker.ActivityInboundInterceptor):
    def __init__(self, following, killer):
        super().__init__(following)
        self.killer = killer

    async def execute_activity(self, given):
        self.killer.reach("before")
        result = await self.next.execute_activity(given)
        self.killer.reach("after")  # The effect stands, and Temporal never hears of it.
        return result


def _work(environment, log, plan, life):
    from starter.cli import main

    os.environ.clear()
    os.environ.update(environment)
    output = os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    os.dup2(output, 1)
    os.dup2(output, 2)
    connect = client.Client.connect

    async def connect_with_killer(*arguments, **options):
        return await connect(*arguments, **options, interceptors=[_Killer(plan, life)])

    with patch.object(client.Client, "connect", connect_with_killer):
        sys.exit(main(["worker"]))


class Host:
    """A disk, and the worker that is started on it again whenever it has died."""

    def __init__(self, folder, plan, **variables):
        self.home, self.log = folder / "toban", folder / "worker.log"
        self.home.mkdir(parents=True)
        self.plan, self.variables = plan, variables
        self.lives = 0
        self._process = None

    def keep_alive(self):
        if self._process is None or not self._process.is_alive():
            self.lives += 1
            environment = os.environ | {"TOBAN_HOME": str(self.home)} | self.variables
            life = f"{self.home.parent.name}-{self.lives}"
            self._process = _PROCESSES.Process(
                target=_work, args=(environment, self.log, self.plan, life)
            )
            self._process.start()

    def kill(self):
        if self._process:
            self._process.kill()
            self._process.join()

    def stop(self):
        if self._process:
            self._process.terminate()
            self._process.join(60)
            self.kill()
