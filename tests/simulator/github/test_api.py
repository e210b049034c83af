import base64
import json
import time

import pytest
from githubkit.exception import PrimaryRateLimitExceeded

SHOP = ("acme", "shop")


def test_what_a_token_may_not_see_does_not_exist(github, repo, connect, refusal):
    assert connect().rest.users.get_authenticated().parsed_data.login == "owner"
    assert refusal(connect("ghp_wrong").rest.repos.get, *SHOP)[0] == 401
    assert refusal(connect(None).rest.repos.get, *SHOP)[0] == 404
    assert refusal(connect(github.add_token("stranger")).rest.repos.get, *SHOP)[0] == 404
    repo.private = False
    assert connect(None).rest.repos.get(*SHOP).parsed_data.clone_url == repo.clone_url


def test_a_fine_grained_token_is_held_to_its_permissions(github, pull, connect, refusal):
    kit = connect(github.add_token("mika", {"pull_requests": "read"}))
    assert kit.rest.pulls.get(*SHOP, 1).status_code == 200
    assert refusal(kit.rest.issues.create_comment, *SHOP, 1, body="Hi")[0] == 403
    status, text = refusal(kit.rest.checks.list_for_ref, *SHOP, "main")
    assert status == 403
    assert "not accessible by personal access token" in text


@pytest.mark.parametrize("root", ["", "/api/v3"])
def test_lists_come_in_pages_of_30_and_at_most_100(github, repo, connect, root):
    issue, kit = repo.open_issue("Busy"), connect(root=root)
    for n in range(130):
        issue.comment("mika", str(n))
    first = kit.rest.issues.list_comments(*SHOP, 1)
    assert len(first.parsed_data) == 30
    links = first.raw_response.links
    assert links["last"]["url"] == f"{github.url}{root}/repos/acme/shop/issues/1/comments?page=5"
    assert len(kit.rest.issues.list_comments(*SHOP, 1, per_page=500).json()) == 100
    everything = kit.rest.paginate(
        kit.rest.issues.list_comments, owner="acme", repo="shop", issue_number=1
    )
    assert [comment.body for comment in everything] == [str(n) for n in range(130)]
    assert kit.graphql("{viewer {login}}") == {"viewer": {"login": "owner"}}


def test_an_unchanged_reply_is_a_304_that_costs_nothing(github, repo, connect):
    issue, kit = repo.open_issue("Old"), connect(cache=True)
    kit.rest.issues.get(*SHOP, 1)
    kit.rest.issues.get(*SHOP, 1)
    issue.title = "New"
    assert kit.rest.issues.get(*SHOP, 1).parsed_data.title == "New"
    assert [call.status for call in github.requests] == [200, 304, 200]
    assert kit.rest.rate_limit.get().parsed_data.resources.core.used == 2


def test_a_spent_rate_limit_refuses_until_it_resets(github, kit):
    github.limit_rate(1, resets_in=100)
    assert kit.rest.users.get_authenticated().headers["X-RateLimit-Remaining"] == "0"
    with pytest.raises(PrimaryRateLimitExceeded) as caught:
        kit.rest.users.get_authenticated()
    assert 0 < caught.value.retry_after.total_seconds() <= 101
    github.limit_rate(0, resource="graphql")
    with pytest.raises(PrimaryRateLimitExceeded):
        kit.graphql("{viewer {login}}")
    github.limit_rate(0, resets_in=0)
    assert kit.rest.users.get_authenticated().headers["X-RateLimit-Remaining"] == "4999"


def jwt(issuer, lasts):
    now = int(time.time())
    parts = ({"alg": "RS256"}, {"iss": issuer, "iat": now - 60, "exp": now + lasts})
    encoded = (base64.urlsafe_b64encode(json.dumps(part).encode()) for part in parts)
    return ".".join(part.decode().rstrip("=") for part in encoded) + ".c2ln"


def test_an_app_trades_its_jwt_for_a_token_that_expires(github, pull, connect, refusal):
    app = github.add_app("toban")

    def exchange(credential):
        return connect(credential).rest.apps.create_installation_access_token(app.installation_id)

    for wrong in (github.token, jwt(app.id, -1), jwt(app.id, 3600)):
        assert refusal(exchange, wrong)[0] == 401
    token = exchange(jwt(app.id, 300)).parsed_data.token
    kit = connect(token)
    author = kit.rest.issues.create_comment(*SHOP, 1, body="Hi").parsed_data.user
    assert (author.login, author.type) == ("toban[bot]", "Bot")
    assert refusal(kit.rest.users.get_authenticated)[0] == 403
    github.expire_token(token)
    assert refusal(kit.rest.repos.get, *SHOP)[0] == 401


def test_a_malformed_body_is_refused(pull, kit, refusal):
    path = "/repos/acme/shop/issues/1/comments"
    assert refusal(kit.request, "POST", path, content="{")[0] == 400
    for body in ({}, {"body": 1}, {"body": " "}, {"body": "x" * 65_537}):
        assert refusal(kit.request, "POST", path, json=body)[0] == 422
    assert kit.request("POST", path, json={"body": "あ" * 65_536}).status_code == 201
    assert len(pull.comments) == 1
