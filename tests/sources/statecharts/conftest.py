import pytest


@pytest.fixture(autouse=True)
def small_bdd_cache(monkeypatch):
    """Clearing a cache of the usual size takes longer than verifying most of these machines."""
    monkeypatch.setattr("casewright.solve.bdd_nodes._CACHE", 1 << 16)
