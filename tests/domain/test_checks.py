import pytest

from domain.worktree.checks import CheckOutcome, CheckRun, Execution, blame, why_unverified

OLD = "FAILED tests/test_a.py::test_old - assert 0x7f01 == 2\n= 1 failed, 9 passed in 0.31s ="


@pytest.mark.parametrize(
    ("before", "after", "outcome"),
    [
        ((0, ""), (1, OLD), "failed"),
        (
            (1, OLD),
            (1, OLD.replace("9 passed in 0.31", "10 passed in 2.5").replace("7f01", "7fee")),
            "failed_before",
        ),
        ((1, OLD), (1, f"FAILED tests/test_a.py::test_new\n{OLD}"), "failed"),
        ((1, OLD), (1, OLD.replace("test_old", "test_other")), "failed"),
        ((1, OLD), (1, f"test_error_path PASSED\n{OLD}"), "failed_before"),
        ((1, "a.py:3:1: F401 unused"), (1, "a.py:9:1: F401 unused"), "failed_before"),
        (
            (1, "a.py:3:1: F401 unused"),
            (1, "a.py:3:1: F401 unused\na.py:4:1: F401 unused"),
            "failed",
        ),
        ((1, "would reformat a.py"), (1, "would reformat a.py\nwould reformat b.py"), "failed"),
        ((1, OLD), (139, OLD), "failed"),
        ((127, "sh: tsc: not found"), (127, "sh: tsc: not found"), "could_not_run"),
        (
            (1, "python: No module named pytest"),
            (1, "python: No module named pytest"),
            "could_not_run",
        ),
        ((None, ""), (None, ""), "could_not_run"),
        (
            (1, f"E x: No module named y\n{OLD}"),
            (1, f"E x: No module named y\nFAILED new\n{OLD}"),
            "failed",
        ),
        ((0, ""), (None, ""), "failed"),
        ((1, "2 failed, 3 passed"), (1, "3 failed, 2 passed"), "failed"),
        ((1, "2 failed, 3 passed"), (1, "1 failed, 4 passed"), "failed_before"),
        ((1, "1 failed, 3 passed"), (1, "1 failed, 3 passed, 2 errors"), "failed"),
        ((1, "FAILED (failures=1)"), (1, "FAILED (failures=2)"), "failed"),
        ((1, "Tests run: 5, Failures: 1"), (1, "Tests run: 5, Failures: 3"), "failed"),
        ((1, "# pass 4\n# fail 1"), (1, "# pass 4\n# fail 2"), "failed"),
        ((1, "5 examples, 1 failure"), (1, "5 examples, 2 failures"), "failed"),
        ((1, "\x1b[31m1 failing"), (1, "\x1b[31m2 failing"), "failed"),
        ((1, OLD), (1, f"FAILED test_b - expected 0 errors\n{OLD}"), "failed"),
        ((1, OLD), (1, f"FAILED test_b - state is not PASSED\n{OLD}"), "failed"),
        ((1, f"E {'x' * 600} a"), (1, f"E {'x' * 600} b"), "failed"),
        ((1, ""), (1, ""), "unclear"),
        ((1, OLD), (1, OLD.replace("9 passed", "2 passed")), "unclear"),
        ((1, OLD), (1, OLD.replace("== 2", "== 7")), "unclear"),
        ((1, "FAILED test_a[1]"), (1, "FAILED test_a[2]"), "unclear"),
        ((1, "● total\n Received: 3"), (1, "● total\n Received: null"), "unclear"),
        ((1, "失敗 1 件"), (1, "失敗 4 件"), "unclear"),
        ((1, f"stopping after 1 failures\n{OLD}"),) * 2 + ("unclear",),
        (
            (1, f'collected 10 items\nt.py .F  [ 20%]\nFile "t.py", line 3\n{OLD}'),
            (1, f'collected 11 items\nt.py ..F [ 27%]\nFile "t.py", line 8\n{OLD}'),
            "failed_before",
        ),
        ((0, ""), (2, "1 error during collection"), "failed"),
    ],
)
def test_a_failed_check_is_blamed_on_the_change_only_for_what_is_new(before, after, outcome):
    runs = [Execution(exit_code=code, output=output) for code, output in (after, before)]
    assert blame(*runs) == outcome


@pytest.mark.parametrize(
    ("runs", "verified"),
    [
        ({}, False),
        ({"lint_fix": "passed"}, False),
        ({"types": "passed", "unit": "could_not_run"}, False),
        ({"types": "passed", "unit": "unclear"}, False),
        ({"unit": "passed"}, True),
        ({"unit": "failed_before"}, False),
        ({"types": "failed_before", "unit": "passed"}, True),
    ],
)
def test_a_change_is_verified_only_by_checks_that_ran(runs, verified):
    checks = [
        CheckRun(name=name, command="x", outcome=CheckOutcome(how)) for name, how in runs.items()
    ]
    assert (why_unverified(checks) is None) is verified


@pytest.mark.parametrize(
    ("output", "verified"),
    [
        (OLD, True),
        ("Ran 12 tests in 0.1s\nFAILED (failures=1)", True),
        ("ok  \tshop/cart\t0.1s\nFAIL\tshop/tax", True),
        ("Cannot connect to the Docker daemon", False),
        ("FAIL\tshop [setup failed]", False),
        ("Ran 0 tests\n0 passed, no tests ran", False),
    ],
)
def test_an_old_failure_verifies_only_beside_tests_that_passed(output, verified):
    partly = Execution(exit_code=1, output=output).passed_in_part
    run = CheckRun(name="unit", command="x", outcome="failed_before", passed_in_part=partly)
    assert (why_unverified([run]) is None) is verified


@pytest.mark.parametrize(
    ("command", "outcome"),
    [
        ("cd api && pytest", "failed_before"),
        ("pytest && npm test", "unclear"),
        ("mocha --bail", "unclear"),
    ],
)
def test_an_old_failure_says_nothing_of_what_it_kept_from_running(command, outcome):
    run = Execution(exit_code=1, output=OLD)
    assert blame(run, run, command) == outcome
