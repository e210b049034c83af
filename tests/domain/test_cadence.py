from datetime import timedelta

import pytest

from domain.timing.cadence import catches_up, format_cadence, jitter_for, parse_cadence, rounded_up
from domain.value import BadInput


@pytest.mark.parametrize(
    ("written", "kept", "jitter", "catch_up"),
    [
        ("30s", "1m", 0, False),
        ("62s", "1m2s", 2, False),
        (" 5 Minutes ", "5m", 30, False),
        ("２ｈ", "2h", 720, False),
        ("23h", "23h", 900, False),
        ("1d", "1d", 900, True),
        ("* * * * *", "* * * * *", 0, False),
        ("*/7 * * * *", "*/7 * * * *", 24, False),
        ("0 9,17 * * *", "0 9,17 * * *", 900, False),
        ("0  9 * *\u3000MON-Fri", "0 9 * * mon-fri", 900, True),
        ("0 0 29 feb *", "0 0 29 feb *", 900, True),
        ("@Weekly", "0 0 * * 0", 900, True),
    ],
)
def test_the_cadence_decides_the_defaults(written, kept, jitter, catch_up):
    cadence = rounded_up(parse_cadence(written))
    assert format_cadence(cadence) == kept
    assert (jitter_for(cadence), catches_up(cadence)) == (timedelta(seconds=jitter), catch_up)


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("", "not a cadence"),
        ("5", "not a cadence"),
        ("-5m", "not a cadence"),
        ("0s", "longer than zero"),
        ("0 9 * *", "4 fields"),
        ("0 0 9 * * *", "6 fields"),
        ("60 * * * *", "bad minute"),
        ("*/0 * * * *", "bad minute"),
        ("0 0 30 feb *", "bad day-of-month"),
        ("0 0 * * fri-mon", "bad day-of-week"),
        ("0 0 L * *", "not supported"),
        ("0 0 * * 5#2", "not supported"),
        ("@reboot", "not a cron expression"),
    ],
)
def test_a_wrong_cadence_is_refused_with_its_cause(written, cause):
    with pytest.raises(BadInput, match=cause):
        parse_cadence(written)
