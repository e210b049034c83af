"""`toban risk`: the rules' floor for a change in the current repository."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from activities.environment import Environment
from activities.git.changes import assess_diff, read_changes
from activities.git.clone import Clone
from activities.git.runner import Git, GitError
from domain.github.repository import Repository
from domain.risk.level import Assessment
from domain.settings.repository import RepoSettings
from domain.tasks.catalogue import say
from domain.value import BadInput
from starter import output
from starter.checkout.base import find_base, resolve_commit
from starter.checkout.find import Checkout, find_checkout, run_git
from starter.checkout.risk_history import judge_history
from starter.options import ConfigOption, JsonOption
from starter.settings.file import load_settings

Revisions = Annotated[
    str | None,
    typer.Argument(
        metavar="[BASE..HEAD]",
        help="A..B, A...B (from their merge base) or one revision (from there to your files). "
        "Default: your uncommitted work, or else this branch against its base.",
    ),
]


def risk(
    revisions: Revisions = None,
    history: Annotated[
        bool, typer.Option("--history", help="Judge the last commits: 100, or as many as follow.")
    ] = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Judge the risk of a change in this repository: low, medium or high, with the reasons."""
    checkout = find_checkout(Path.cwd())
    theirs = Git(checkout.git_dir, checkout.root)
    common = Path(theirs.text("rev-parse", "--path-format=absolute", "--git-common-dir"))
    repo = _settings_of(checkout, common, config)
    written = (revisions or "").strip()
    if history:
        resolve_commit(checkout, "HEAD")
        survey = judge_history(theirs, repo, written)
        return output.report(survey, str(survey), as_json=as_json)
    if ".." in written:
        assessment = _judged(theirs, *_range(theirs, written), repo)
    else:
        base = _resolve(theirs, written) if written else checkout.head
        with tempfile.TemporaryDirectory(prefix="toban-risk-") as folder:
            scratch = _scratch_repository(Path(folder), theirs, common)
            base = base or scratch.text("mktree")
            head = _files_as_tree(checkout, scratch)
            if not written and checkout.head and head == theirs.text("rev-parse", "HEAD^{tree}"):
                base = _branch_point(checkout, scratch)
            assessment = _judged(scratch, base, head, repo)
    reasons = [say(each) for each in assessment.reasons]
    lines = [f"  {each}" for each in (*reasons, f"classes: {', '.join(assessment.classes)}")]
    document = {"risk": assessment.risk, "reasons": reasons, "classes": assessment.classes}
    return output.report(document, "\n".join([assessment.risk, *lines]), as_json=as_json)


def _judged(git: Git, base: str, head: str, repo: RepoSettings) -> Assessment:
    if not (changes := read_changes(git, base, head)):
        raise BadInput("nothing differs, so there is nothing to judge; name a range: BASE..HEAD")
    return assess_diff(git, base, head, repo, changes)


def _branch_point(checkout: Checkout, scratch: Git) -> str:
    base = find_base(checkout, "a range: BASE..HEAD")
    output.progress(f"Nothing is uncommitted, so this judges {base.name}...HEAD.")
    if (
        fetched := Clone(Environment().toban_home, str(checkout.root)).git.git_dir / "objects"
    ).exists():
        with (scratch.git_dir / "objects/info/alternates").open("ab") as alternates:
            alternates.write(b"\n" + os.fsencode(fetched))
    return base.branch_point


def _settings_of(checkout: Checkout, common: Path, config: Path | None) -> RepoSettings:
    """A linked worktree without a table of its own takes that of its main checkout."""
    settings = load_settings(config)
    own = Repository(slug=checkout.slug, path=str(checkout.root))
    main = Repository(path=str(common.parent))
    return settings.of(own if settings.narrowed_to(own).repos else main)


def _range(git: Git, written: str) -> tuple[str, str]:
    first, dots, second = written.partition("..." if "..." in written else "..")
    base, head = _resolve(git, first.strip() or "HEAD"), _resolve(git, second.strip() or "HEAD")
    if dots == "..":
        return base, head
    try:
        return git.text("merge-base", base, head), head
    except GitError:
        raise BadInput(f"{written}: the two sides have no commit in common") from None


def _resolve(git: Git, revision: str) -> str:
    with suppress(GitError):
        found = git.text("rev-parse", "--verify", "--quiet", "--end-of-options", revision)
        if git.succeeds("cat-file", "-e", f"{found}^{{tree}}"):
            return found
    raise BadInput(f"{revision!r} is not a revision of this repository")


def _scratch_repository(folder: Path, theirs: Git, common: Path) -> Git:
    """A repository that borrows the user's objects and takes all the writes."""
    scratch = Git(folder)
    object_format = theirs.text("rev-parse", "--show-object-format")
    scratch.run("init", "--quiet", "--bare", "--template=", f"--object-format={object_format}")
    (folder / "objects/info/alternates").write_bytes(os.fsencode(common / "objects"))
    return scratch


def _files_as_tree(checkout: Checkout, scratch: Git) -> str:
    """What `git add --all` would stage, with the user's own ignore rules and line endings."""
    folder = scratch.git_dir
    with suppress(FileNotFoundError):
        shutil.copy2(
            checkout.git_dir / "index", folder
        )  # with its time, which tells git what is stale
    elsewhere = {
        "GIT_INDEX_FILE": str(folder / "index"),
        "GIT_OBJECT_DIRECTORY": str(folder / "objects"),
    }
    settings = (
        *("core.splitIndex=false", "core.fsmonitor=false", "core.safecrlf=false"),
        *(f"core.hooksPath={os.devnull}", f"lfs.storage={folder / 'lfs'}"),
    )
    options = [part for setting in settings for part in ("-c", setting)]
    run_git(checkout, *options, "add", "--all", env=elsewhere)
    return run_git(checkout, *options, "write-tree", env=elsewhere).decode().strip()
