"""Reading labelled pull requests, and the arithmetic of scores."""

import json

import pytest

from domain.evaluation.golden import read_cases
from domain.evaluation.score import score, total
from domain.value import BadInput

URL = "https://example.test/Acme/Shop/pull/7"


@pytest.mark.parametrize(
    ("findings", "golden", "matches", "expected"),
    [
        ("abcd", 5, [("a", 1), ("b", 2), ("c", 3)], (3 / 4, 3 / 5, 2 / 3)),
        ("ab", 2, [("a", 1), ("a", 2)], (1 / 2, 1, 2 / 3)),
        ("ab", 4, [("a", 1), ("b", 1), ("b", 1)], (1, 1 / 4, 2 / 5)),
        ("a", 2, [("a", 1), ("dropped", 2)], (1, 1 / 2, 2 / 3)),
        ("ab", 1, [], (0, 0, 0)),
        ("", 2, [], (None, 0, 0)),
        ("a", 0, [], (0, None, 0)),
        ("", 0, [], (None, None, None)),
    ],
)
def test_precision_counts_findings_and_recall_golden_comments(findings, golden, matches, expected):
    scored = score(list(findings), golden, matches, 0)
    assert (scored.precision, scored.recall, scored.f1) == pytest.approx(expected)


def test_a_total_adds_counts_rather_than_averaging_shares():
    both = total([score(["a"], 1, [("a", 1)], 0.25), score(list("bcd"), 4, [], 0.5)])
    assert (both.precision, both.recall, both.cost) == (1 / 4, 1 / 5, 0.75)


def test_other_keys_are_ignored_and_severities_have_one_spelling():
    comments = [{"comment": " Off by one.", "severity": "High ", "category": "bug"}]
    entry = {"pr_title": "T", "url": f" {URL}/files ", "original_url": None, "comments": comments}
    [case] = read_cases(json.dumps([entry]), "g.json")
    assert str(case.pull_request) == "acme/shop#7"
    assert [(each.comment, each.severity) for each in case.comments] == [("Off by one.", "high")]


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ("[{", "Invalid JSON"),
        ({"url": URL}, "must hold a JSON list"),
        ([], "lists no pull request"),
        ([{"url": URL}], 'entry 1, "comments" is missing'),
        ([{"url": URL, "comments": [{"comment": " "}]}], 'entry 1, comment 1, "comment"'),
        ([{"url": "https://example.test/a/b/commit/1f", "comments": []}], "not a pull request"),
        ([{"url": url, "comments": []} for url in (URL, "acme/shop#7")], "entries 1 and 2"),
    ],
)
def test_a_bad_file_gets_one_line_that_names_the_place(document, message):
    with pytest.raises(BadInput, match=message) as raised:
        read_cases(document if isinstance(document, str) else json.dumps(document), "g.json")
    assert "\n" not in str(raised.value)
