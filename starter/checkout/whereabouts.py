"""Which repository a command means, and where its work starts."""

from pathlib import Path

from activities.contracts.base import Needs
from activities.environment import Environment
from activities.git.disk import disk_id
from domain.github.repository import Repository
from starter.checkout.base import complete_clone, resolve_commit
from starter.checkout.find import Checkout, find_checkout, run_git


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
    # A partial clone cannot hand on the files that it lacks.
    if "promisor=true" in run_git(checkout, "config", "--local", "--list").decode(errors="replace"):
        complete_clone(checkout)
    disk = disk_id(Environment().toban_home)
    return Repository(slug=checkout.slug, path=str(checkout.root), disk=disk)
