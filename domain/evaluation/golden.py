"""Files of labelled pull requests, in the format of withmartian/code-review-benchmark."""

from typing import Annotated

from pydantic import StringConstraints, TypeAdapter, ValidationError, field_validator
from pydantic_core import ErrorDetails

from domain.github.repository import PullRequestRef
from domain.value import BadInput, Value

_FORMAT = 'a JSON list of {"url": …, "comments": [{"comment": …, "severity": …}]}'


class GoldenComment(Value):
    """A real problem of the pull request, which a good review finds."""

    comment: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    severity: str = ""

    @field_validator("severity", mode="before")
    @classmethod
    def _one_spelling(cls, written: object) -> object:
        return written.strip().lower() if isinstance(written, str) else written or ""


class Case(Value):
    url: str
    comments: tuple[GoldenComment, ...]

    @field_validator("url")
    @classmethod
    def _names_a_pull_request(cls, url: str) -> str:
        PullRequestRef.parse(url)
        return url.strip()

    @property
    def pull_request(self) -> PullRequestRef:
        return PullRequestRef.parse(self.url)


def read_cases(text: str, file: str) -> list[Case]:
    try:
        cases = TypeAdapter(list[Case]).validate_json(text)
    except ValidationError as error:
        raise BadInput(f"{file}: {_describe(error.errors()[0])}") from None
    if not cases:
        raise BadInput(f"{file} lists no pull request")
    seen: dict[PullRequestRef, int] = {}
    for number, case in enumerate(cases, 1):
        if (first := seen.setdefault(case.pull_request, number)) != number:
            raise BadInput(
                f"{file}: entries {first} and {number} are both {case.pull_request}; merge them"
            )
    return cases


def _describe(error: ErrorDetails) -> str:
    said = error["msg"].removeprefix("Value error, ")
    match error["loc"]:
        case (int(entry), "comments", int(comment), *keys):
            place = [f"entry {entry + 1}", f"comment {comment + 1}", *(f'"{key}"' for key in keys)]
        case (int(entry), *keys):
            place = [f"entry {entry + 1}", *(f'"{key}"' for key in keys)]
        case _:
            return f"{said}; the file must hold {_FORMAT}"
    where = ", ".join(place)
    return f"{where} is missing" if error["type"] == "missing" else f"{where}: {said}"
