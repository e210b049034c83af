import time

SHOP = ("acme", "shop")


def test_a_pull_request_is_created_once_and_found_by_its_head(repo, pull, kit, refusal):
    pulls = kit.rest.pulls
    repo.commit("new", {"b.py": "b\n"})
    created = pulls.create(*SHOP, title="New", head="new", base="main").parsed_data
    assert (created.number, created.additions, created.html_url) == (2, 1, repo.pulls[1].url)
    for head, problem in {"new": "already exists", "main": "No commits", "no": "invalid"}.items():
        status, text = refusal(pulls.create, *SHOP, title="New", head=head, base="main")
        assert status == 422
        assert problem in text

    def numbers(**filters):
        return [item.number for item in pulls.list(*SHOP, **filters).parsed_data]

    assert numbers(head="acme:new") == [2]
    assert numbers(head="new") == [2, 1]
    pulls.update(*SHOP, 1, state="closed")
    assert numbers() == [2]
    assert numbers(state="all", sort="updated", direction="desc") == [1, 2]


def test_mergeable_is_null_until_computed_and_sees_real_conflicts(repo, pull, kit, numbered):
    def twice():
        replies = [kit.rest.pulls.get(*SHOP, 1).parsed_data for _ in range(2)]
        return [(reply.mergeable, reply.mergeable_state) for reply in replies]

    repo.commit("main", {"cart.py": numbered({5: "cinq"})})
    assert twice() == [(None, "unknown"), (False, "dirty")]
    repo.commit("main", {"cart.py": numbered({18: "eighteen"})})
    assert twice() == [(None, "unknown"), (True, "clean")]
    pull.merge()
    assert repo.read("main", "cart.py") == numbered({5: "five", 18: "eighteen", 30: "thirty"})
    assert kit.rest.pulls.get(*SHOP, 1).parsed_data.merged
    assert len(kit.rest.pulls.list_commits(*SHOP, 1).parsed_data) == 1


def test_a_reply_needs_the_top_level_comment(pull, kit, refusal):
    thread = pull.comment_on_line("mika", "cart.py", 5, "Why?")
    first, reply = thread.comments[0].id, kit.rest.pulls.create_reply_for_review_comment
    answer = reply(*SHOP, 1, first, body="Because.").parsed_data
    assert answer.in_reply_to_id == first
    assert answer.diff_hunk.endswith("\n 4\n-5\n+five")
    assert refusal(reply, *SHOP, 1, answer.id, body="More.")[0] == 422
    assert refusal(reply, *SHOP, 1, 7, body="More.")[0] == 404
    assert [(c.author, c.body) for c in thread.replies] == [("owner", "Because.")]
    assert len(kit.rest.pulls.list_review_comments(*SHOP, 1).parsed_data) == 2
    reviews = kit.rest.pulls.list_reviews(*SHOP, 1).parsed_data
    assert [(r.user.login, r.body) for r in reviews] == [("mika", ""), ("owner", "")]


def test_one_inline_comment_off_the_diff_fails_the_whole_review(pull, kit, refusal):
    good = {"path": "cart.py", "line": 8, "start_line": 2, "body": "Hm."}

    def review(*comments, **options):
        return kit.rest.pulls.create_review(
            *SHOP, 1, event="COMMENT", body="See", comments=[good, *comments], **options
        )

    for bad in ({"line": 9}, {"line": 30}, {"line": 2}, {"path": "docs/a.md"}, {"body": ""}):
        assert refusal(review, good | bad)[0] == 422
    assert refusal(review, commit_id=pull.base_sha)[0] == 422
    assert (pull.reviews, pull.threads) == ([], [])
    reviewed = pull.head_sha
    pull.push("owner", {"b.py": "b\n"})
    assert review(good | {"side": "LEFT"}, commit_id=reviewed).parsed_data.commit_id == reviewed
    assert review().parsed_data.commit_id == pull.head_sha


def test_authors_cannot_judge_their_own_work(pull, kit, refusal):
    for event in ("APPROVE", "REQUEST_CHANGES"):
        status, text = refusal(kit.rest.pulls.create_review, *SHOP, 1, event=event, body="x")
        assert status == 422
        assert "your own pull request" in text


def test_a_pending_review_is_private_and_blocks_another(github, pull, connect, kit, refusal):
    mika = connect(github.add_token("mika")).rest.pulls
    pending = mika.create_review(*SHOP, 1, body="Thinking").parsed_data
    assert pending.state == "PENDING"
    assert kit.rest.pulls.list_reviews(*SHOP, 1).json() == []
    assert "one pending review" in refusal(mika.create_review, *SHOP, 1, event="APPROVE")[1]
    mika.submit_review(*SHOP, 1, pending.id, event="APPROVE")
    assert [r.state for r in kit.rest.pulls.list_reviews(*SHOP, 1).parsed_data] == ["APPROVED"]


def test_one_reviewer_who_cannot_be_asked_fails_the_request(github, pull, kit, refusal):
    ask = kit.rest.pulls.request_reviewers
    github.add_user("lint", bot=True)
    github.add_team("acme/core")
    for other in ("owner", "stranger", "lint[bot]", "core"):
        assert refusal(ask, *SHOP, 1, reviewers=["mika", other])[0] == 422
    assert pull.requested_reviewers == []
    asked = ask(*SHOP, 1, reviewers=["mika"], team_reviewers=["core"]).parsed_data
    assert [user.login for user in asked.requested_reviewers] == ["mika"]
    pull.review("mika", "APPROVE")
    left = kit.rest.pulls.list_requested_reviewers(*SHOP, 1).parsed_data
    assert (left.users, [team.slug for team in left.teams]) == ([], ["core"])


def test_the_head_can_trail_a_push(github, pull, kit):
    old, github.lag.head_reads = pull.head_sha, 2
    new = pull.push("mika", {"b.py": "b\n"})
    assert [kit.rest.pulls.get(*SHOP, 1).json()["head"]["sha"] for _ in range(3)] == [old, old, new]
    github.lag.head_reads, github.lag.head_seconds = 0, 3600
    pull.push("mika", {"b.py": "c\n"})
    assert kit.rest.pulls.list(*SHOP).json()[0]["head"]["sha"] == new


def test_lists_can_trail_a_write(github, repo, pull, kit):
    github.lag.list_seconds = 3600
    comment = kit.rest.issues.create_comment(*SHOP, 1, body="Late").parsed_data
    pull.comment_on_line("mika", "cart.py", 5, "Late")
    repo.open_pull("late", {"b.py": "b\n"})
    assert kit.rest.pulls.list_review_comments(*SHOP, 1).json() == []
    assert kit.rest.pulls.list_reviews(*SHOP, 1).json() == []
    assert len(kit.rest.pulls.list(*SHOP).json()) == 1
    assert kit.rest.issues.update_comment(*SHOP, comment.id, body="New").parsed_data.body == "New"
    github.lag.list_seconds = 0.02
    pull.comment("mika", "Soon")
    time.sleep(0.03)
    assert [c.body for c in kit.rest.issues.list_comments(*SHOP, 1).parsed_data] == ["Soon"]
