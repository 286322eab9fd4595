"""However the subjects are shared, the results are those of a plain loop."""

import os
import threading
import time
from pathlib import Path

import pytest

import casewright
from casewright.runtime import process_pool
from casewright.runtime.cores import usable_cores
from casewright.runtime.process_pool import ProcessPool, processes_worth_using
from casewright.sources.base import invocation

from support import write

HERE = os.getpid()


def results(work, subjects, *, on_demand=False):
    return [*ProcessPool(work, subjects, size=2, if_lost="lost").results(on_demand=on_demand)]


def evaluated(*texts, **options):
    """The value of each Python expression. A worker need import nothing for this."""
    return results(eval, texts, **options)


PROCESS = "__import__('os').getpid()"


def test_both_processes_work_and_the_order_is_kept():
    found = evaluated(*(f"print('noise') or ({n}, {PROCESS})" for n in range(50)))
    assert [n for n, _ in found] == [*range(50)]
    assert found[0][1] == HERE != found[1][1]
    with pytest.raises(ProcessLookupError):
        os.kill(found[1][1], 0)


def test_a_short_job_starts_no_worker():
    assert evaluated(*[PROCESS] * 50, on_demand=True) == [HERE] * 50


def test_a_worker_starts_while_this_process_is_still_on_its_first_subject(folder, monkeypatch):
    monkeypatch.setattr(process_pool, "processes_worth_using", lambda *estimate: 2)
    exists, sleep = "__import__('os').path.exists", "__import__('time').sleep"
    wait = f"any({exists}('a') or {sleep}(0.01) for _ in range(6000))"
    assert evaluated(wait, "__import__('os').mkdir('a')", on_demand=True) == [True, None]


def test_a_worker_that_dies_costs_only_its_own_subjects():
    assert evaluated("1", "__import__('os')._exit(9)", "3", "4") == [1, "lost", 3, 4]


def test_what_does_not_pickle_is_done_here():
    assert results(lambda n: n + 1, [1, 2, 3]) == [2, 3, 4]
    assert results(bool, [0, threading.Lock()]) == [False, True]
    assert evaluated("0", "lambda: 7")[1]() == 7


def test_an_exception_in_a_worker_is_raised_here():
    with pytest.raises(ZeroDivisionError):
        evaluated("1", "1 / 0")


def test_an_interruption_does_not_wait_for_the_workers():
    with pytest.raises(TypeError):
        results(time.sleep, [None, 3600])


@pytest.mark.parametrize(
    ("seconds", "begun", "waiting", "processes"),
    [
        (0.9, 1, 10**6, 1),
        (1.0, 250, 750, 1),
        (1.0, 100, 900, 2),
        (9.0, 1, 2, 3),
        (6, 600, 10**4, 40),
    ],
)
def test_each_process_has_to_repay_its_start(seconds, begun, waiting, processes):
    assert processes_worth_using(seconds, begun, waiting) == processes


def test_the_users_code_runs_in_parallel_only_on_request(folder, monkeypatch):
    asked = []
    monkeypatch.setattr(invocation, "usable_cores", lambda: asked.append(1) or 1)
    write("m.sofl", "module M; process P(x: bool) y: bool post y = x end_process; end_module;")
    write("same.py", "def P(x):\n    return x\n")
    assert casewright.assess("m.sofl", against="same", jobs=None).suites
    assert casewright.generate(predicates=["a", "b"]).suites
    assert not asked
    casewright.generate(predicates=["a", "b"], jobs=None)
    assert asked


VERSION_1 = {"cpu,cpuacct/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/", {}, 8),
        ("0::/", {"cpu.max": "max 100000\n"}, 8),
        ("0::/", {"cpu.max": "50000 100000\n"}, 1),
        ("0::/a/b", {"a/b/cpu.max": "600000 100000\n", "a/cpu.max": "350000 100000\n"}, 3),
        ("2:cpu,cpuacct:/docker/1", VERSION_1 | {"cpu,cpuacct/cpu.cfs_quota_us": "200000\n"}, 2),
        ("2:cpu,cpuacct:/", VERSION_1 | {"cpu,cpuacct/cpu.cfs_quota_us": "-1\n"}, 8),
    ],
)
def test_a_containers_quota_limits_the_cores(tmp_path, monkeypatch, membership, files, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: {*range(8)}, raising=False)
    files = {Path("sys/fs/cgroup", name): text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": f"{membership}\n"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert usable_cores(tmp_path) == cores
