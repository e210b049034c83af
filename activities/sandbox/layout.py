"""What a confined command may read and write, whichever program confines it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from activities.environment import Environment
from activities.git.disk import work_folder
from activities.sandbox.result import SandboxUnavailable
from activities.sandbox.toolchains import toolchain_paths
from activities.sandbox.variables import certificate_paths

# Never opened as a whole because a variable or PATH happens to name them.
_SHARED = ("/tmp", "/var/tmp", "/run", "/var/run", "/proc", "/dev")
_CREDENTIALS = ("credentials", "credentials.toml", ".condarc", "pip.conf", "etc/npmrc")


class MountMode(Enum):
    NONE = auto()
    READ = auto()
    WRITE = auto()


@dataclass(frozen=True)
class SandboxLayout:
    worktree: Path
    git_dir: Path
    cache: Path
    read_only: Sequence[str]
    downloads: Path | None = None

    def rules(self, system: Sequence[str]) -> list[tuple[Path, MountMode]]:
        """Outermost first: a rule overrides those before it. What has no rule is out of reach."""
        state = Environment().toban_home
        private = {Path.home(), Path.home().resolve(), state, work_folder(state)} - {Path("/")}
        off_limits = [*private, *map(Path, _SHARED)]
        tools = [
            path
            for found in {*toolchain_paths(), *certificate_paths()}
            if found.is_absolute() and os.access(found, os.R_OK)
            if not any(place.is_relative_to(found.resolve()) for place in off_limits)
            if not found.resolve().is_relative_to(state)
            for path in (Path(os.path.normpath(found)), found.resolve())
        ]
        logins = [tool / name for tool in tools for name in _CREDENTIALS]
        rules = {
            **dict.fromkeys([*map(Path, system), *tools], MountMode.READ),
            **dict.fromkeys([*private, *filter(os.path.isfile, logins)], MountMode.NONE),
            **dict.fromkeys(self._configured(), MountMode.READ),
            **dict.fromkeys(filter(None, (self.cache, self.downloads)), MountMode.WRITE),
            self.worktree: MountMode.WRITE,
            self.git_dir: MountMode.READ,
            self.worktree / ".git": MountMode.READ,
        }
        present = [rule for rule in rules.items() if os.access(rule[0], os.F_OK)]
        return sorted(present, key=lambda rule: rule[0].parts)

    def _configured(self) -> list[Path]:
        paths = [Path(os.path.expanduser(written.strip())) for written in self.read_only]  # noqa: PTH111
        for path in paths:
            if not path.is_absolute() or not os.access(path, os.F_OK):
                raise SandboxUnavailable(
                    f"sandbox.read_only lists {path}, which is not the full path of anything; "
                    "correct or remove it"
                )
        return paths
