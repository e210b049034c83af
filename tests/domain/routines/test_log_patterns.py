import pytest

from domain.routines.log_patterns import Patterns, pattern_of
from domain.routines.log_report import describe_logs


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("2026-01-31T23:59:59.1Z ERROR order 7", "2026-02-01T00:00:00.25Z ERROR order 81", True),
        ("Jan 31 23:59:59 web1 sshd[12]: bye", "Feb  1 00:00:01 web2 sshd[977]: bye", True),
        ("job deadbeef-aaaa-4bbb-8ccc-0123456789ab", "job 123e4567-e89b-12d3-a456-42661417", True),
        ("no mail to a@x.example from 10.0.0.1", "no mail to bo@y.example from 10.2.0.77", True),
        ("注文12が失敗しました", "注文345が失敗しました", True),
        ('"GET /a/1 HTTP/1.1" 200 512', '"GET /a/2 HTTP/1.1" 200 99', True),
        ('"GET /a/1 HTTP/1.1" 200 512', '"GET /a/1 HTTP/1.1" 500 512', False),
        ('{"t": 1, "msg": "disk full"}', '{"t": 1, "msg": "disk fine"}', False),
    ],
)
def test_lines_that_differ_only_in_values_share_a_pattern(one, other, same):
    assert (pattern_of(one) == pattern_of(other)) is same


LOG = (
    "INFO tick 1\nINFO tick 2\n  INFO tick 3\nWARN slow\n"
    "ERROR boom 1\n\tat Cart.add\n\nERROR boom 2\n\tat Cart.pay\nFATAL gone\n"
)


def grouped(match=None):
    patterns = Patterns(match)
    patterns.add("app.log", LOG)
    return patterns.ranked()


def test_the_gravest_comes_first_and_a_trace_stays_with_its_line():
    assert [(group.count, group.example) for group in grouped()] == [
        (1, "FATAL gone"),
        (2, "ERROR boom 2\n\tat Cart.pay"),
        (1, "WARN slow"),
        (3, "  INFO tick 3"),
    ]
    assert [group.count for group in grouped("Cart|^FATAL")] == [1, 2]


def test_the_report_says_what_it_leaves_out():
    text = describe_logs(grouped(), 3 * 2**20, "en", most=2)
    assert "New log entries: 7. Patterns: 4." in text
    assert "Not shown: 4 more in 2 other patterns." in text
    assert "3 MB wait for the next run" in text
    assert "WARN" not in text
