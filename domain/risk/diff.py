"""The floor for a diff."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from domain.change import FileChange
from domain.risk.level import Assessment, Risk
from domain.risk.paths import Role, role_of
from domain.risk.reasons import because
from domain.risk.topics import sensitive_path_causes
from domain.settings.repository import RepoSettings


@dataclass(frozen=True)
class Examination:
    assessment: Assessment
    new_names: tuple[str, ...] = ()
    old_spellings: tuple[str, ...] = ()


def examine(changes: Sequence[FileChange], repo: RepoSettings) -> Examination:
    paths = [path for change in changes for path in change.paths]
    if high := [f"{p}: {cause}" for p in paths for cause in sensitive_path_causes(p, repo)]:
        return Examination(because(Risk.HIGH, high))
    medium = [f"{p}: is {role_of(p)}" for p in paths if role_of(p) is not Role.PROSE]
    return Examination(because(Risk.MEDIUM if medium else Risk.LOW, medium))


def conclude(
    examination: Examination, *, before: Mapping[str, str], after: Mapping[str, str]
) -> Assessment:
    return examination.assessment
