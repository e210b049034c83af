from simulator.github import Push


def test_a_push_moves_the_pull_request_and_is_recorded(repo, pull, checkout):
    old = pull.head_sha
    new = checkout.commit_on(repo, "refs/pull/1/head")
    assert checkout.push(repo, f"{new}:refs/heads/fix/round") is None
    assert repo.pushes[-1] == Push("refs/heads/fix/round", old, new, False, "owner", True)
    assert [commit.sha for commit in pull.commits()] == [old, new]
    assert new in checkout.git("ls-remote", checkout.remote(repo), "refs/pull/1/head").stdout

    assert checkout.push(repo, f"+{old}:refs/heads/fix/round") is None
    assert repo.pushes[-1].forced
    assert "deny updating a hidden ref" in checkout.push(repo, f"{new}:refs/pull/1/head")


def test_a_commit_that_no_ref_names_can_be_fetched_by_its_id(repo, pull, checkout):
    older = pull.head_sha
    pull.push("mika", {"b.py": "b\n"})
    assert checkout.git("fetch", "--depth=1", checkout.remote(repo), older).returncode == 0
    assert "five" in checkout.git("show", f"{older}:cart.py").stdout


def test_git_needs_a_live_token_with_access(github, repo, checkout):
    def listing(url):
        return checkout.git("ls-remote", url).stderr

    assert "could not read Username" in listing(repo.clone_url)
    assert "not found" in listing(checkout.remote(repo, github.add_token("stranger")))
    refspec = f"{checkout.commit_on(repo, 'main')}:refs/heads/new"
    repo.add_collaborator("reader", "read")
    assert "denied to reader" in checkout.push(repo, refspec, github.add_token("reader"))
    assert "403" in checkout.push(repo, refspec, github.add_token("mika", {"contents": "read"}))
    github.expire_token(github.token)
    assert "Authentication failed" in listing(checkout.remote(repo))
    assert "new" not in repo.branches


def test_protection_and_hooks_decline_a_push_in_githubs_words(repo, pull, checkout):
    before = repo.branches
    repo.protect("main")
    repo.protect("fix/*", allow_pushes=True, ruleset=True)
    on_main = checkout.commit_on(repo, "main")
    complaint = checkout.push(repo, f"{on_main}:refs/heads/main")
    assert "GH006" in complaint
    assert "(protected branch hook declined)" in complaint
    assert "GH013" in checkout.push(repo, f"+{on_main}:refs/heads/fix/round")

    forward = f"{checkout.commit_on(repo, 'fix/round')}:refs/heads/fix/round"
    repo.refuse_pushes = "Commits must be signed: 署名"
    complaint = checkout.push(repo, forward)
    assert "remote: Commits must be signed: 署名" in complaint
    assert "(pre-receive hook declined)" in complaint
    assert repo.branches == before
    repo.refuse_pushes = None
    assert checkout.push(repo, forward) is None


def test_a_maintainer_may_push_only_to_the_fork_branch_that_invites_it(repo, checkout):
    fork = repo.fork("guest")
    pull = repo.open_pull("typo", {"docs/a.md": "B\n"}, author="guest", fork=fork)
    sha = checkout.commit_on(repo, "refs/pull/1/head")
    assert "(permission denied)" in checkout.push(fork, f"{sha}:refs/heads/main")
    pull.maintainer_can_modify = False
    assert "403" in checkout.push(fork, f"{sha}:refs/heads/typo")
    pull.maintainer_can_modify = True
    assert checkout.push(fork, f"{sha}:refs/heads/typo") is None
    assert pull.head_sha == sha
    assert "typo" not in repo.branches


def test_a_push_can_be_stored_and_its_reply_lost(github, repo, checkout):
    sha = checkout.commit_on(repo, "main")
    github.after("POST", "git-receive-pack$").fail(502)
    assert "502" in checkout.push(repo, f"{sha}:refs/heads/main")
    assert repo.sha("main") == sha
