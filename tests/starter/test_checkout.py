import subprocess

import pytest

from domain.value import BadInput
from starter.checkout.find import find_checkout


def git(folder, *arguments):
    command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", *arguments]
    return subprocess.check_output(command, cwd=folder, text=True).strip()


@pytest.fixture
def root(tmp_path):
    git(tmp_path, "init", "-q", "-b", "trunk", "請求 b")
    return tmp_path.resolve() / "請求 b"


def test_a_checkout_is_found_from_any_folder_in_it(root, monkeypatch):
    assert (find_checkout(root).head, find_checkout(root).branch) == (None, "trunk")
    git(root, "commit", "-q", "--allow-empty", "-m", "first")
    head = git(root, "rev-parse", "HEAD")
    (root / "deep").mkdir()
    monkeypatch.setenv("GIT_DIR", "/elsewhere")
    found = find_checkout(root / "deep")
    assert (found.root, found.git_dir, found.head, found.slug) == (root, root / ".git", head, None)


def test_a_linked_worktree_has_a_head_of_its_own(root):
    git(root, "commit", "-q", "--allow-empty", "-m", "first")
    git(root, "worktree", "add", "-q", "--detach", "../linked")
    found = find_checkout(root.parent / "linked")
    assert (found.git_dir, found.branch) == (root / ".git/worktrees/linked", None)


@pytest.mark.parametrize(
    ("origin", "slug"),
    [
        ("https://github.com/Acme/Shop.git", "acme/shop"),
        ("https://user:secret@github.com/acme/shop/", "acme/shop"),
        ("git@github.com:acme/shop.js.git", "acme/shop.js"),
        ("git@github.com-work:acme/shop.git", "acme/shop"),
        ("ssh://git@ssh.github.com:443/acme/shop.git", "acme/shop"),
        ("https://git.example.com/acme/shop", "acme/shop"),
        ("https://gitlab.com/acme/shop.git", None),
        ("acme/shop", None),
    ],
)
def test_only_an_origin_on_github_gives_a_slug(root, monkeypatch, origin, slug):
    monkeypatch.setenv("GITHUB_API_URL", "https://git.example.com/api/v3")
    git(root, "remote", "add", "origin", origin)
    assert find_checkout(root).slug == slug


@pytest.mark.parametrize(("name", "said"), [(".", "not in a git checkout"), ("x", "not a folder")])
def test_anything_else_is_refused(tmp_path, name, said):
    with pytest.raises(BadInput, match=said):
        find_checkout(tmp_path / name)
