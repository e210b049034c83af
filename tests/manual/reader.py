"""What a reader of the manual has: a clone, a commented pull request and a shell."""

import subprocess

from starter.settings.file import settings_path

AVERAGE = "def average_weight(weights):\n    return sum(weights) / len(weights)\n"


def open_pull_request(sim, project, path, reviewer):
    """acme/shop#12, with a comment that asks for a change of logic."""
    repo = sim.github.create_repo("acme/shop", project, ci="make test")
    sim.github.add_user(reviewer)
    repo.add_collaborator(reviewer, "write")
    for number in range(1, 12):
        repo.open_issue(f"Issue {number}")
    pull = repo.open_pull("average", {path: AVERAGE}, title="Show the average weight")
    pull.comment_on_line(reviewer, path, 2, "This divides by zero for an empty basket.")
    return repo, pull


def shell_in_a_clone(repo, clone):
    subprocess.run(["git", "clone", "-q", repo.git.path, clone], check=True)
    subprocess.run(["git", "remote", "set-url", "origin", repo.clone_url], cwd=clone, check=True)
    # Only the waits differ from a new user's settings. No scheduled look may come before theirs.
    settings_path(None).parent.mkdir(parents=True, exist_ok=True)
    settings_path(None).write_text(
        '[ci]\npoll = "0.2s"\nsettle = "0s"\n[queue]\ncollect_every = "30d"\n'
    )

    def run(command):
        return subprocess.run(
            command,
            shell=True,
            cwd=clone,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )

    return run
