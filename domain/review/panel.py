"""Who sits on the panel, and how their requests are laid out to share a cached prefix."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from domain.agent.turns import Material, Part, Prompt
from domain.review.options import Profile, ReviewOptions
from domain.review.outside_reviewer import Preset, Program, preset_command
from domain.review.result import FileClass
from domain.risk.level import Assessment, ChangeClass, Risk
from domain.settings.review import BUILT_IN_REVIEWERS, ReviewerSettings, ReviewSettings
from domain.settings.tasks import Effort
from domain.stored import Stored
from domain.value import Value

_BACKEND, _FRONTEND, _TEST, _CONFIG, _DOCS = FileClass
_FILES = {
    "code": (_BACKEND, _FRONTEND, _CONFIG),
    "security": (_BACKEND, _FRONTEND, _CONFIG),
    "tests": (_BACKEND, _FRONTEND, _TEST),
    "ddd": (_BACKEND,),
    "readability": (_BACKEND, _FRONTEND, _TEST, _DOCS),
}
_SMALL, _MEDIUM, _LARGE = 20, 80, 200
_IN_CI = ("code", "security", "tests")
_PRESET_KEYS: dict[Preset, str] = {"codex": "CODEX_API_KEY", "copilot": "COPILOT_GITHUB_TOKEN"}
# The API allows four, and one follows the conversation as it grows.
_BREAKPOINTS = 3


@dataclass(frozen=True)
class Reviewer:
    name: str
    focus: tuple[Part, ...]
    files: frozenset[FileClass]
    model: str
    program: Program | None

    def knowing(self, measures: str) -> "Reviewer":
        if self.name != "readability" or not measures:
            return self
        return replace(self, focus=(Material(tag="measures", content=measures), *self.focus))


@dataclass(frozen=True)
class Seat:
    """One reviewer's request for one portion of the change."""

    reviewer: Reviewer
    brief: tuple[Part, ...]
    follows: str | None = None
    """The reviewer whose request writes the cache. It comes earlier among the seats."""


class Size(Value):
    """What a round's seats are chosen by."""

    lines: int = 0
    source_lines: int = 0
    new_source_files: int = 0
    judged: Assessment = Assessment(risk=Risk.MEDIUM)
    has_long_functions: bool = False
    kinds: frozenset[FileClass] = frozenset()


def profile_of(settings: ReviewSettings, options: ReviewOptions) -> Profile:
    return options.profile or Profile(settings.profile)


def left_out_by_size(
    reviewers: Sequence[Reviewer], size: Size, *, has_intent: bool
) -> dict[str, str]:
    """For the profile `auto`: who is not needed, and why. Logic and security always are."""
    if size.judged.risk is Risk.HIGH:
        return {}
    behaves = {ChangeClass.LOGIC, ChangeClass.GUARDED} & set(size.judged.classes)
    small = f"only {size.source_lines} source line{'s' * (size.source_lines != 1)} changed"
    causes = {
        "tests": size.lines == size.source_lines and (size.lines < _SMALL or not behaves) and small,
        "ddd": size.source_lines < _LARGE
        and not size.new_source_files
        and f"{small}, in no new file",
        "readability": 0 < size.source_lines < _MEDIUM and not size.has_long_functions and small,
        "spec": (
            "nothing says what it is meant to do"
            if not has_intent
            else size.source_lines < _MEDIUM and small
        ),
    }
    names = {each.name for each in reviewers}
    left_out = {name: why for name, why in causes.items() if why and name in names}
    # Every file must still have a reader.
    read = {kind for each in reviewers if each.name not in left_out for kind in each.files}
    for each in reviewers:
        if each.name in left_out and (each.files & size.kinds) - read:
            read |= each.files
            del left_out[each.name]
    return left_out


def effort_for(size: Size, most: Effort) -> Effort:
    if size.judged.risk is Risk.HIGH or size.source_lines >= _MEDIUM or most == "low":
        return most
    return (
        "medium"
        if ChangeClass.LOGIC in size.judged.classes or ChangeClass.GUARDED in size.judged.classes
        else "low"
    )


def choose_reviewers(
    settings: ReviewSettings, options: ReviewOptions, default_model: str
) -> list[Reviewer]:
    configured = dict.fromkeys(BUILT_IN_REVIEWERS, ReviewerSettings()) | settings.reviewers
    chosen = {
        name: each
        for name, each in configured.items()
        if each.enabled
        and "claude" in options.agents
        and (profile_of(settings, options) is not Profile.CI or name in _IN_CI)
    }
    for agent in options.agents:
        if agent != "claude":
            own = {name: each for name, each in configured.items() if each.preset == agent}
            chosen |= own or {agent: ReviewerSettings(preset=agent)}
    return [_reviewer(name, each, default_model) for name, each in chosen.items()]


def _reviewer(name: str, settings: ReviewerSettings, default_model: str) -> Reviewer:
    focus: tuple[Part, ...]
    if settings.prompt:
        focus = (Material(tag="focus", content=settings.prompt), Prompt(name="review/added"))
    else:
        focus = (Prompt(name=f"review/{name if name in BUILT_IN_REVIEWERS else 'general'}"),)
    command, variables = settings.command, settings.variables
    if settings.preset:
        command = preset_command(settings.preset, settings.model)
        variables = variables or (_PRESET_KEYS[settings.preset],)
    program = Program(command=command, variables=variables, network=settings.network)
    return Reviewer(
        name=name,
        focus=focus,
        files=frozenset(settings.files or _FILES.get(name, tuple(FileClass))),
        model=settings.model or default_model,
        program=program if command else None,
    )


def seat(
    reviewers: Sequence[Reviewer], shared: Sequence[Material], diffs: Mapping[FileClass, Stored]
) -> list[Seat]:
    """What all read comes first, then a diff per class in one order, and a reviewer's focus last."""
    groups: dict[str, dict[str, list[Material]]] = {}
    for each in reviewers:
        own = [diffs[kind] for kind in FileClass if kind in each.files and kind in diffs]
        if own:
            group = groups.setdefault(f"program {each.name}" if each.program else each.model, {})
            group[each.name] = [*shared, *(Material(tag="diff", content=diff) for diff in own)]
    by_name = {each.name: each for each in reviewers}
    return [each for group in groups.values() for each in _share_a_cache(by_name, group)]


def _share_a_cache(
    reviewers: Mapping[str, Reviewer], reads: Mapping[str, list[Material]]
) -> list[Seat]:
    """All follow one leader: a chain would share a little more, and make its last link wait."""

    def common_with(leader: str) -> dict[str, int]:
        return {name: _common(reads[leader], reads[name]) for name in reads if name != leader}

    def size(name: str, length: int) -> int:
        contents = (material.content for material in reads[name][:length])
        return sum(len(each) if isinstance(each, str) else each.size for each in contents)

    leader = max(reads, key=lambda name: sum(size(name, n) for n in common_with(name).values()))
    common = common_with(leader)
    savings = {n: count * size(leader, n) for n, count in Counter(common.values()).items()}
    marks = [length for length, _ in Counter(savings).most_common(_BREAKPOINTS)]

    def brief(name: str, lengths: Sequence[int]) -> tuple[Part, ...]:
        marked = (
            material.model_copy(update={"cache": length in lengths})
            for length, material in enumerate(reads[name], 1)
        )
        return (*marked, *reviewers[name].focus)

    return [Seat(reviewers[leader], brief(leader, marks))] + [
        Seat(reviewers[name], brief(name, [mark for mark in marks if mark <= length]), leader)
        for name, length in common.items()
    ]


def _common(first: Sequence[Material], second: Sequence[Material]) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))))
