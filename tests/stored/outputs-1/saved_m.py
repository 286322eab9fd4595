"""Tests for masking coverage, written by casewright 0.1.0.

They record what the code does today, which may not be what it should do.
Check each expected value before you rely on it.
"""

import pytest

from m import f


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        pytest.param(False, False, 0, id="a_false"),
        pytest.param(True, False, 0, id="b_false"),
        pytest.param(True, True, 1, id="b_true"),
    ],
)
def test_f(a, b, expected):
    assert f(a, b) == expected
