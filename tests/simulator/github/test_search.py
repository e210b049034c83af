from datetime import UTC, datetime


def test_search_narrows_by_each_qualifier(github, repo, pull, kit, refusal):
    theirs = repo.open_pull("b", {"b": "b"}, author="mika", title="Add tax", labels=["needs work"])
    theirs.request_review("owner")
    repo.open_issue("Crash", labels=["bug", "P1"])
    pull.merge()
    pull.merged_at = pull.updated_at = datetime(2020, 3, 4, 12, tzinfo=UTC)
    search = kit.rest.search.issues_and_pull_requests
    expected = {
        "is:pr": [2, 1],
        "is:pr is:open": [2],
        "is:pr author:@me repo:acme/shop": [1],
        "is:pr repo:acme/shop repo:acme/other": [],
        "is:pr -author:@me": [2],
        "is:pr review-requested:@me": [2],
        'is:pr label:"needs work"': [2],
        "is:issue label:p0,p1": [3],
        "is:pr tax": [2],
        "is:pr is:merged merged:2020-03-04": [1],
        "is:pr merged:2020-03-01..2020-03-04": [1],
        "is:pr merged:>2020-03-04": [],
        "is:pr merged:>=2020-03-04T20:00:00+09:00": [1],
        "is:pr updated:2021-01-01..*": [2],
        "is:pr sort:created-asc": [1, 2],
    }
    assert {q: [hit.number for hit in search(q=q).parsed_data.items] for q in expected} == expected
    for query in ("author:@me", "is:pr repo:acme/missing", "is:pr merged:yesterday"):
        assert refusal(search, q=query)[0] == 422


def test_the_list_of_issues_holds_pull_requests_too(repo, pull, kit):
    repo.open_issue("Crash", labels=["bug", "P1"])
    repo.open_issue("Typo", labels=["bug"])
    listing = kit.rest.issues.list_for_repo
    everything = listing("acme", "shop").parsed_data
    assert [bool(item.pull_request) for item in everything] == [False, False, True]
    assert [i.title for i in listing("acme", "shop", labels="bug,p1").parsed_data] == ["Crash"]
