import base64

from simulator.github import Symlink

SHOP = ("acme", "shop")


def test_permission_gives_the_legacy_name_and_the_role(github, repo, connect, kit, refusal):
    repo.add_collaborator("lead", "maintain")
    repo.add_collaborator("sorter", "triage")
    github.add_user("stranger")
    github.add_user("lint", bot=True)
    ask = kit.rest.repos.get_collaborator_permission_level
    logins = ("Mika", "lead", "sorter", "stranger", "lint[bot]")
    replies = [ask(*SHOP, login).parsed_data for login in logins]
    assert [reply.permission for reply in replies] == ["write", "write", "read", "none", "none"]
    assert replies[1].role_name == "maintain"
    assert refusal(ask, *SHOP, "lint")[0] == 404
    sorter = connect(github.add_token("sorter")).rest.repos
    assert refusal(sorter.get_collaborator_permission_level, *SHOP, "mika")[0] == 403
    listed = kit.rest.repos.list_collaborators(*SHOP).parsed_data
    assert [user.login for user in listed] == ["owner", "mika", "lead", "sorter"]


def test_classic_protection_and_rulesets_are_read_in_different_places(repo, pull, kit):
    repo.protect("main", required_checks=["test"])
    repo.protect("main", required_checks=["lint"], ruleset=True)
    main = kit.rest.repos.get_branch(*SHOP, "main").parsed_data
    assert main.protection.required_status_checks.contexts == ["test"]
    rules = {rule.type: rule for rule in kit.rest.repos.get_branch_rules(*SHOP, "main").parsed_data}
    required = rules["required_status_checks"].parameters.required_status_checks
    assert [check.context for check in required] == ["lint"]
    assert kit.rest.repos.get_branch(*SHOP, "fix/round").parsed_data.commit.sha == pull.head_sha
    branches = kit.rest.repos.list_branches(*SHOP).parsed_data
    assert {b.name: b.protected for b in branches} == {"fix/round": False, "main": True}


def test_commits_and_comparisons_come_from_git(repo, pull, kit, refusal):
    repos = kit.rest.repos
    tip = repo.commit("main", {"docs/a.md": "B\n"}, author="mika", message="Reword\n\nWhy.")
    commit = repos.get_commit(*SHOP, "main").parsed_data
    assert (commit.author.login, commit.commit.message) == ("mika", "Reword\n\nWhy.")
    assert commit.files[0].patch == "@@ -1 +1 @@\n-A\n+B"
    assert len(repos.get_commit(*SHOP, pull.base_sha).parsed_data.files) == 2
    assert [c.sha for c in repos.list_commits(*SHOP).parsed_data] == [tip, pull.base_sha]
    assert len(repos.list_commits(*SHOP, path="cart.py").parsed_data) == 1
    comparison = repos.compare_commits(*SHOP, "main...fix/round").parsed_data
    assert (comparison.status, comparison.ahead_by, comparison.behind_by) == ("diverged", 1, 1)
    assert [file.filename for file in comparison.files] == ["cart.py"]
    assert refusal(repos.get_commit, *SHOP, "f" * 40)[0] == 422


def test_files_of_every_kind_are_listed_as_github_lists_them(repo, kit, numbered):
    files = {
        "cart.py": None,
        "かご.py": numbered({}),
        "docs/a.md": Symlink("../かご.py"),
        "logo.png": b"\0\1",
        "my notes": "diff --git a b\n@@ -1 +1 @@",
    }
    repo.open_pull("move", files)
    listed = {file.filename: file for file in kit.rest.pulls.list_files(*SHOP, 1).parsed_data}
    assert {name: (file.status, file.additions) for name, file in listed.items()} == {
        "かご.py": ("renamed", 0),
        "docs/a.md": ("changed", 1),
        "logo.png": ("added", 0),
        "my notes": ("added", 2),
    }
    assert listed["かご.py"].previous_filename == "cart.py"
    assert not listed["logo.png"].patch


def test_contents_are_read_at_a_ref(pull, kit, refusal):
    get = kit.rest.repos.get_content
    file = get(*SHOP, "cart.py", ref="fix/round").parsed_data
    assert base64.b64decode(file.content).decode() == pull.read("cart.py")
    assert [entry.path for entry in get(*SHOP, "docs").parsed_data] == ["docs/a.md"]
    assert get(*SHOP, "docs/a.md", headers={"Accept": "application/vnd.github.raw"}).text == "A\n"
    assert refusal(get, *SHOP, "missing.py")[0] == 404
