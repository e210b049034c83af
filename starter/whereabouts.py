"""Which repository a command means, and where its work starts."""

from pathlib import Path

from activities.contracts.base import Needs
from activities.environment import Environment
from activities.git.disk import disk_id
from activities.git.runner import Git, GitError
from domain.repository import Repository
from domain.value import BadInput
from starter.checkout import Checkout, find_checkout


def choose_repository(
    named: str | None, base: str | None, here: Path, *, local: bool
) -> tuple[Repository, str | None]:
    """With the base: a branch on GitHub, or a commit of a local repository."""
    folder = here / Path(named or ".").expanduser()
    if named and not local and not folder.is_dir() and not named.startswith(("/", ".", "~")):
        return Repository.parse(named), base
    checkout = find_checkout(folder)
    if checkout.slug and not local and Needs.GITHUB in Environment().held():
        return Repository(slug=checkout.slug), base
    return local_repository(checkout), resolve_commit(checkout, base or "HEAD")


def local_repository(checkout: Checkout) -> Repository:
    disk = disk_id(Environment().toban_home)
    return Repository(slug=checkout.slug, path=str(checkout.root), disk=disk)


def resolve_commit(checkout: Checkout, revision: str) -> str:
    if checkout.head is None:
        raise BadInput(f"{checkout.root} has no commit yet")
    try:
        return Git(checkout.git_dir).text(
            "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}"
        )
    except GitError:
        raise BadInput(f"{checkout.root} has no branch or commit {revision!r}") from None
