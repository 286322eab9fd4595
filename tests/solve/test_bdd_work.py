"""Work on decision diagrams is counted, so a limit ends it at the same step every time."""

import gc

import pytest

from casewright.runtime.deadline import Deadline, StageTimer
from casewright.runtime.work import counted_apart
from casewright.solve import bdd, bdd_nodes


def equal_words(space, bits, shift=0):
    """A diagram of about 2**bits nodes, since one word stands wholly above the other."""
    left, right = space.digits("a")[:bits], space.digits("b")[shift:]
    result = space.true
    for a, b in zip(left, right, strict=False):
        result &= a.equiv(b)
        space.check_deadline()
    return result


def two_words(deadline, wide=()):
    return bdd.BddSpace([{"a": 1 << 30}, {"b": 1 << 30}], deadline, wide)


def test_few_operations_on_large_diagrams_use_up_a_limit():
    space = two_words(Deadline(0.01))
    equal_words(space, 8)
    with pytest.raises(bdd.ResourcesExhausted):
        equal_words(space, 16)


def test_work_does_not_depend_on_when_python_collects_garbage(monkeypatch):
    monkeypatch.setattr(bdd_nodes, "_MOST_NODES", 100_000)

    def work(collects):
        with counted_apart() as counter:
            space = two_words(Deadline(10), "ab")
            for shift in range(8):
                cycle = [equal_words(space, 12, shift)]
                cycle.append(cycle)
                del cycle
                if collects and shift % 3 == 0:
                    gc.collect()
            return counter.microseconds, counter.clock_struck

    assert work(True) == work(False) == (work(False)[0], False)


def test_the_thread_with_the_deep_stack_spends_its_callers_work():
    timer = StageTimer(10)
    with counted_apart() as counter:
        bdd.with_deep_stack(lambda: equal_words(two_words(timer.restart()), 12), timer.stop)
    assert counter.microseconds > 1000


def test_stopping_a_timer_ends_a_share_of_its_stage():
    timer = StageTimer(10)
    space = two_words(timer.restart())
    with space.time_share(0.5), pytest.raises(bdd.ResourcesExhausted):
        timer.stop()
        space.check_deadline()
