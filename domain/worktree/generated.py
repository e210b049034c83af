"""Which files a program writes. An edit to one is lost when the program next runs."""

import re
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from domain.review.classify import generated_paths
from domain.settings.repository import RepoSettings

# A licence often comes before the generator's notice.
_HEADER_LINES = 50
_COMMENT = re.compile(r"""\ufeff?(?:\s*(?:#|//|/?\*|<!--|<auto-)|--|[;%']|\{-|\(\*|"{3}|\.\. )""")
_NOTICE = re.compile(
    r"@generated\b|\b(?:auto-?|automatically |machine[- ])generated\b"
    r"|\b(?:file|code) (?:is |was |has been )?generated\b|^\W*generated (?:by|from|with)\b"
    r"|\b(?:do not|don't) (?:edit|modify)\b|自動生成|編集しないで",
    re.IGNORECASE,
)


def has_generators_notice(text: str) -> bool:
    """Generous, since a mistake only asks the owner."""
    header = text[:10_000].split("\n")[:_HEADER_LINES]
    return any(_COMMENT.match(line) and _NOTICE.search(line) for line in header)


def attribute_files(paths: Iterable[str]) -> set[str]:
    """Every .gitattributes that has a say about one of the paths."""
    return {str(up / ".gitattributes") for path in paths for up in PurePosixPath(path).parents}


def named_as_generated(
    paths: Iterable[str], attributes: Mapping[str, str], repo: RepoSettings
) -> set[str]:
    """By a well-known name, the settings, or `attributes`, which are such files' texts by path."""
    configured = (*repo.review.generated, *repo.regenerate)
    by_folder = {
        file.removesuffix(".gitattributes"): generated_paths((), text)
        for file, text in attributes.items()
    }
    by_folder[""] = generated_paths(configured, attributes.get(".gitattributes", ""))
    return {
        path
        for path in paths
        for folder, names in by_folder.items()
        if path.startswith(folder) and names.match_file(path.removeprefix(folder))
    }
