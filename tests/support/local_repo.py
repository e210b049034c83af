"""A user's own repository on disk."""

import subprocess


def git(repo, *arguments):
    identity = ("-c", "user.name=Mika", "-c", "user.email=mika@example.test")
    ran = subprocess.run(["git", *identity, *arguments], cwd=repo, check=True, capture_output=True)
    return ran.stdout.decode().strip()


def make_repo(root, files, links=None):
    """With one commit on main. Its blobs are the bytes given, whatever .gitattributes says."""
    root.mkdir(parents=True)
    git(root, "init", "-q", "-b", "main", "--template=")
    (root / ".git/info").mkdir()
    (root / ".git/info/attributes").write_text("* -text\n")
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    for name, target in (links or {}).items():
        (root / name).symlink_to(target)
    git(root, "add", "-A")
    git(root, "commit", "-q", "-m", "Begin")
    return root
