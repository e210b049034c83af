"""Documentation: a page that people read, and that no program runs or refers to."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from domain.risk.comments import Reading, may_be_for_a_tool, reading_of
from domain.risk.content import code_lines
from domain.risk.lines import plain, split_lines
from domain.risk.paths import FileRole, is_well_known_page, role_of
from domain.risk.reasons import Guarded, Unproven
from domain.risk.spelling import only_respelled
from domain.tasks.reason import Code
from domain.worktree.change import FileChange

_DOCS_FOLDER = re.compile(r"(?:.*?/)??(?:docs?|documentation|website)/", re.IGNORECASE)
# A framework or an agent finds the files in these by itself, with no code that names them.
_PROGRAMS_FOLDER = re.compile(
    r"(?:^|/)(?:src|lib|app|data|config|templates?|views|resources|assets|\.(?!github/)[^/]+)/"
)
_FRONT_MATTER = re.compile(r"(---|\+\+\+)\n(.*?\n)\1\n", re.DOTALL)
_SPOKEN_KEY = re.compile(r"(?:title|description|summary|subtitle) ?[:=]")
_SHOWS_ONLY = (
    "note|tip|hint|important|warning|caution|attention|danger|admonition|seealso|deprecated"
    "|version(?:added|changed)|code|code-block|sourcecode|figure|image|(?:list-)?table|contents"
)
_FENCE = re.compile(r"(?ms)^[ \t]*(`{3,}|~{3,}|:{3,})([^\n`]*)\n.*?(?:^[ \t]*\1[ \t]*$|\Z)")
# A fence that says more than its language and title may be run.
_RUNS = re.compile(
    rf" ?(?:\{{(?!(?:{_SHOWS_ONLY})\}})|[\w+-]+[ ,{{]+(?!title=|hl_lines|linenums)\S)"
)
_CODE_SPAN = re.compile(r"(?:\{[\w:]+\})?(`+)[^`\n]+\1")
_PLAIN_TAGS = (
    "a|b|i|p|br|hr|em|strong|code|pre|kbd|su[bp]|img|div|span|details|summary|h[1-6]|[uo]l|li"
    "|table|t[rdh]|thead|tbody|picture|source"
)
# Templates, inclusions and doctests work inside a fence too.
_ACTIVE_ANYWHERE = re.compile(
    r"(?s:\{\{.{0,999}?\}\}|[{<]%.{0,999}?%[}>]|(?i:#\+begin_src.*?#\+end_src))"
    r"|(?m:^[ \t]*(?:--8<--|<<<|!include|#\+|\w+::\S*\[).*)"
    r"|(?m:^[ \t]*>>> .*(?:\n(?![ \t]*```).*\S.*)*)"
    rf"|(?m:^([ \t]*)\.\. (?:\|.*\| )?(?!(?:{_SHOWS_ONLY})::)[\w:-]+::.*(?:\n+\1[ \t]+\S.*)*)"
)
_ACTIVE_IN_TEXT = re.compile(
    r"(?is:<(script|style)\b.*?(?:</\1>|\Z))|(?i:javascript:\S.*|\s(?:on[a-z]+|(?:v-|data-|[:@])[\w-]+)=.*)"
    rf"|<(?!(?:{_PLAIN_TAGS})[\s/>])[A-Za-z][\w.:-]*(?:\s[^<>]*=[^<>]*|\s*/)>"
    r"|\{!.*!\}|!\[\[.*|(?m:^(?:@\S+|/[a-z]+ .*|:[\w-]+: .*|::: ?\w+\.\S+)$)"
)
_COMMENT = re.compile(r"(?s)<!--((?:(?!<!--).)*?)-->")
_MDX_CODE = re.compile(r"(?m)^(?:import|export) .*(?:\n.+)*|\{[^}]*\}?|<[^\s>][^>]*>?")
_ONE_ITEM = re.compile(r"[!-~]*[A-Za-z0-9]|[A-Z]\w*(?: [A-Z]\w*)+|[\w ]+[:=] ?\w+")
_QUOTE = "[\"'`]"
_ADDRESS = re.compile(r"https?://\S+")
# These list pages, in order to build a site or to leave the pages out.
_LISTS_PAGES = re.compile(
    r"(?i)(?:^|/)(?:mkdocs[^/]*|sidebars?\.\w+|conf\.py|codeowners|\.\w*(?:ignore|attributes))$"
)
_READS_A_FILE = (
    r"(?:\b(?:cat|grep|sed|awk|head|tail|python\d?|node|ruby|npx|pytest|runme) |< ?)(?:(?!&&).)*"
)
_DATA_FILE = re.compile(r"\.(?:json|ya?ml|toml|xml|html|lock|svg)$")


def compare_prose(change: FileChange) -> None:
    """Raise Unproven if a program may read what changed."""
    path = change.path
    if not (is_well_known_page(path) or _DOCS_FOLDER.match(path)) and _PROGRAMS_FOLDER.search(path):
        raise Guarded(Code.PAGE_AMONG_CODE)
    old, new = (list(_active(path, plain(text))) for text in (change.old_text, change.new_text))
    if old != new:
        first = min(set(old) ^ set(new), default=new[0] if new else "").strip().split("\n")[0]
        raise Unproven(Code.ACTIVE_PART_CHANGES, detail=first[:40])
    if path.lower().endswith(".txt") and not is_well_known_page(path):
        lines = [line.strip() for line in change.lines.both() if line.strip()]
        is_prose = _DOCS_FOLDER.match(path) and all(
            reading_of(each) is Reading.PROSE for each in lines
        )
        is_respelled = only_respelled(*("\n".join(side.values()) for side in change.lines))
        if any(map(_ONE_ITEM.fullmatch, lines)) or not (is_prose or is_respelled):
            raise Guarded(Code.LINE_MAY_BE_DATA)


def _active(path: str, text: str) -> Iterator[str]:
    """The parts of a page that are more than text to show."""
    settings = found[2] if (found := _FRONT_MATTER.match(text)) else ""
    yield from (line for line in settings.splitlines() if not _SPOKEN_KEY.match(line))
    is_a_notebook = "kernelspec" in settings
    yield from (fence[0] for fence in _FENCE.finditer(text) if is_a_notebook or _is_run(fence))
    yield from (each[0] for each in _ACTIVE_ANYWHERE.finditer(text))
    outside = _FENCE.sub(
        lambda fence: fence[0] if re.match(r":|\W+ ?\{", fence[1] + fence[2]) else "", text
    )
    outside = _CODE_SPAN.sub("", outside)
    yield from (each[0] for each in _ACTIVE_IN_TEXT.finditer(outside))
    for comment in _COMMENT.finditer(outside):
        if reading_of(" ".join(comment[1].split())) is not Reading.PROSE:
            yield comment[0]
    if path.lower().endswith(".mdx"):
        yield from _MDX_CODE.findall(outside)


def _is_run(fence: re.Match[str]) -> bool:
    if fence[1][0] == ":" and "{" not in fence[2]:
        return False  # An admonition with a title.
    inner = _FENCE.finditer(fence[0].partition("\n")[2]) if "{" in fence[2] else ()
    return bool(_RUNS.match(fence[2])) or any(map(_is_run, inner))


def ways_to_name(page: str) -> set[str]:
    """Any file that refers to the page holds one of these."""
    file = PurePosixPath(page)
    kinds = {f"*{file.suffix}", f"}}{file.suffix}"} if file.suffix else set()
    return {file.name, file.stem, *file.parts[:1], *file.parent.parts[-1:], *kinds}


def refers_to(path: str, text: str, page: str) -> bool:
    """Whether the file at `path` may have a program or an agent read the page."""
    role, file = role_of(path), PurePosixPath(page)
    name = re.escape(file.name)
    if role is FileRole.PROSE:  # An agent's instructions can import one page through another.
        return path != page and bool(re.search(rf"(?<!\S)@(?:\S*/)?{name}", text))
    is_program = role in (FileRole.CODE, FileRole.TEST)
    is_data = bool(_DATA_FILE.search(path))
    site = _DOCS_FOLDER.match(page)
    builds_the_site = bool(site and path.startswith(site[0]))
    if role is not FileRole.AGENT and (_LISTS_PAGES.search(path) or (builds_the_site and is_data)):
        return False
    # Every package and image names its README. There, only a command reads it.
    is_packed = is_well_known_page(page) and not is_program and role is not FileRole.AGENT
    ways = [rf"{_READS_A_FILE * is_packed}(?<![\w.-]){name}(?![\w-])"]
    if role is FileRole.AGENT and file.parent.name:
        ways.append(rf"(?<![\w-]){re.escape(str(file.parent))}/(?![\w.])")
    if is_program and not builds_the_site and not (is_data and (site or is_well_known_page(page))):
        ways += _ways_of_a_program(file)
    pattern = re.compile("|".join(ways), re.MULTILINE)
    if not pattern.search(text):
        return False
    code = text if role is FileRole.AGENT else _without_prose(path, text)
    return bool(pattern.search(_ADDRESS.sub("", code)))


def _without_prose(path: str, text: str) -> str:
    lines = zip(split_lines(text), code_lines(path, text), strict=False)
    return "\n".join(code or whole * may_be_for_a_tool(whole) for whole, code in lines)


def _ways_of_a_program(file: PurePosixPath) -> Iterator[str]:
    """It can read all the files of a kind or of a folder, or add the suffix itself."""
    if file.suffix:
        yield rf"{_QUOTE}(?:\*\*/)?(?:\*|\$?\{{\w*\}}){re.escape(file.suffix)}{_QUOTE}"
    if is_well_known_page(str(file)):
        return
    # One word alone is too common among a site's many folders and pages.
    is_on_a_site = bool(_DOCS_FOLDER.match(str(file)))
    folder = r"\W{1,5}".join(map(re.escape, file.parent.parts[-1 - is_on_a_site :]))
    lead = f"{folder}/" if is_on_a_site else f"(?:{_QUOTE}|/)"
    yield f"{lead}{re.escape(file.stem)}{_QUOTE}"
    if folder:
        yield rf"(?:{_QUOTE}|[\w.}}]/|embed ){folder}/?(?:{_QUOTE}|$)|\b{folder}/[*{{$%#]"
        top = re.escape(file.parts[0])
        yield rf"\b{top}/\*\*|[(/=] ?{_QUOTE}(?:\./)?{top}/?{_QUOTE}"
