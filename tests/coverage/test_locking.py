"""Writers of one data file take turns, with or without a lock of the system."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from casewright.coverage import locking


@pytest.fixture
def no_system_lock(monkeypatch):
    monkeypatch.setattr(locking, "_lock_by_system", lambda folder, release: False)


@pytest.mark.parametrize("by_system", [True, False])
def test_no_update_is_lost(tmp_path, request, by_system):
    def add(letter):
        with locking.locked(file), locking.locked(file):  # As a signal handler would.
            before = file.read_text()
            time.sleep(0.005)
            file.write_text(before + letter)

    if not by_system:
        request.getfixturevalue("no_system_lock")
    (file := tmp_path / "data").touch()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, "abcdefgh"))
    assert (sorted(file.read_text()), list(tmp_path.iterdir())) == (list("abcdefgh"), [file])


def test_lock_of_a_killed_process_is_taken_over(tmp_path, monkeypatch, no_system_lock):
    monkeypatch.setattr(locking, "_STALE_SECONDS", 0.02)
    (tmp_path / "data.lock").mkdir()
    with locking.locked(tmp_path / "data"):
        pass
    assert list(tmp_path.iterdir()) == []
