"""Pairs the replies of a script's stubs with the calls that they are expected to get."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from casewright.formats.c_tests.assertions import single_checks
from casewright.model.c_scripts import Check, CScript, Reply, Stub, results_in
from casewright.model.c_sources import CSource


class QueuedCall(NamedTuple):
    """Some calls in a row that a test tells a stub about."""

    stub: Stub
    reply: Reply
    checks: tuple[Check, ...] | None
    """None if the calls are only allowed, in any order."""
    times: int | None = 1
    """None for all further calls."""


def stubs_of(script: CScript, source: CSource) -> dict[str, Stub]:
    """The stubs of a script by name, with an idle one for each other function without a body."""
    idle = (Stub(name, source.functions[name].type, "missing") for name in source.missing_functions)
    return {stub.name: stub for stub in (*idle, *script.stubs)}


def queued_calls(script: CScript, stubs: Mapping[str, Stub]) -> list[QueuedCall]:
    replies = {name: deque(stub.replies) for name, stub in stubs.items()}
    calls = []
    for name, arguments in script.stub_calls or ():
        reply = replies[name].popleft() if replies[name] else stubs[name].otherwise
        checks = tuple(each for check in arguments for each in single_checks(check))
        calls.append(QueuedCall(stubs[name], reply, checks))
    expected = {call.stub.name for call in calls}
    for stub in script.stubs:
        if script.stub_calls is None or (stub.kind == "library" and stub.name not in expected):
            calls += _allowed(stub)
    # By `repr`, since NaN differs from itself and 0.0 equals -0.0.
    runs = ([*run] for _, run in groupby(calls, lambda call: (call.stub.name, repr(call[1:]))))
    return [run[0]._replace(times=run[0].times and len(run)) for run in runs]


def _allowed(stub: Stub) -> Iterator[QueuedCall]:
    replies, last = [*stub.replies], repr(stub.otherwise)
    while replies and repr(replies[-1]) == last:
        replies.pop()
    yield from (QueuedCall(stub, reply, None) for reply in replies)
    if last != repr(Reply()) or stub.kind == "library":
        yield QueuedCall(stub, stub.otherwise, None, times=None)


def earliest_calls(queued: Sequence[QueuedCall]) -> Iterator[int]:
    """For each, the script's call before which it is queued: after any result that it holds."""
    earliest: dict[str | None, int] = {}
    for each in queued:
        order = each.stub.name if each.checks is None else None
        after = [call + 1 for call in results_in((each.reply, each.checks))]
        earliest[order] = max([earliest.get(order, 0), *after])
        yield earliest[order]
