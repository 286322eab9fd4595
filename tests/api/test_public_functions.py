"""The public functions, as a program calls them."""

import pytest

import casewright


def test_progress_is_reported():
    calls = []
    casewright.generate(predicates=["a", "b"], progress=lambda *counts: calls.append(counts))
    assert calls == [(0, 2), (1, 2), (2, 2)]


def test_every_public_name_exists():
    assert all(getattr(casewright, name) for name in casewright.__all__)
    with pytest.raises(ValueError, match="did you mean 'racc'"):
        casewright.generate(predicates="a", criterion="raccc")
