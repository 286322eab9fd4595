"""Tests of code_under_test that meet mcdc, written by casewright 0.1.0.

Each case passes its inputs by keyword, and expects the truth value of the requirement.
"""

import pytest

import code_under_test


@pytest.mark.parametrize(
    ["speed", "button", "mode", "expected"],
    [
        pytest.param(2.4, True, "other", True, id="R1-1"),
        pytest.param(2.5, True, "other", False, id="R1-2"),
        pytest.param(0.0, False, "other", False, id="R1-3"),
        pytest.param(0.0, False, "DEPOT", True, id="R1-4"),
    ],
)
def test_r1(speed, button, mode, expected):
    """R1: speed < 2.5 and (button or mode = DEPOT)"""
    outcome = code_under_test.r1(speed=speed, button=button, mode=mode)
    assert bool(outcome) is expected
