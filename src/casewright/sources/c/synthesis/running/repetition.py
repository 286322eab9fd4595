"""Runs a script again under other conditions, to learn whether a test of it could be relied on."""

from collections.abc import Iterator
from typing import NamedTuple

from casewright.model.c_scripts import CScript, Expected
from casewright.model.c_types import FloatType, IntegerType, PointerType
from casewright.sources.c.synthesis.running.answers import Client
from casewright.sources.c.synthesis.running.builds import Builds
from casewright.sources.c.synthesis.running.glue import Glue
from casewright.sources.c.synthesis.running.responses import Response, comparisons_in
from casewright.sources.c.synthesis.running.server_process import Conditions
from casewright.sources.c.synthesis.running.snapshots import (
    Place,
    Snapshot,
    Trace,
    Unreadable,
    are_same,
)
from casewright.sources.c.synthesis.runs import Fault

OBSERVED = Conditions(is_observed=True)
_OTHER_FILL = 0x01
"""It differs from the usual one in every bit."""
_LOWEST_ADDRESS, _FARTHEST_MOVE = 1 << 24, 1 << 20
_OFFSET_OF_SITE = 0xFFFFFF
"""The other bits number the cases of a `switch`."""


class RepeatedRuns(NamedTuple):
    """Observed runs of one script that all take the same course. The first is the usual one."""

    responses: list[Response]
    callbacks: dict[int, str]


class Repeater:
    def __init__(self, builds: Builds, client: Client, glue: Glue) -> None:
        self._builds, self._client, self._glue = builds, client, glue

    def runs(self, script: CScript) -> RepeatedRuns | Fault:
        builds, answer = self._builds, self._client.answer
        sanitized = answer(builds.sanitized, script, OBSERVED)
        if fault := self._client.fault(sanitized):
            return fault
        usual = answer(builds.quick, script, OBSERVED)
        if fault := self._client.fault(usual):
            return fault
        refilled = answer(builds.without_pattern, script, OBSERVED._replace(fill=_OTHER_FILL))
        if fault := self._use_of_uninitialised(script, usual.response, refilled.response):
            return self._omission(script, Trace(usual.response)) or fault
        responses = [usual.response, refilled.response, sanitized.response]
        if usual.response.has_read_environment:
            responses.append(
                answer(builds.quick, script, OBSERVED._replace(environment=1)).response
            )
            if _course_of(responses[-1]) != _course_of(usual.response):
                reason = "what it does depends on the time, on chance or on an environment variable"
                return Fault("unrepeatable", reason)
        if sanitized.response.flags != usual.response.flags:
            reason = "what it does depends on addresses, or on the order in which C evaluates"
            return Fault("unrepeatable", reason)
        if not usual.response.snapshots:
            return Fault("memory-limit", "it has too much memory to be checked")
        return RepeatedRuns(responses, usual.callbacks)

    def _use_of_uninitialised(
        self, script: CScript, usual: Response, refilled: Response
    ) -> Fault | None:
        """A fault if two runs differ, for which only uninitialised memory was different."""
        if _course_of(usual) != _course_of(refilled):
            message = "it uses a value that was never initialised"
            return Fault("uninitialised-value", message, *self._first_difference(script))
        for place, one, other in self._passed_values(script, Trace(usual), Trace(refilled)):
            is_number = isinstance(place.type, IntegerType | FloatType)
            if is_number and not _are_alike(one.read(place), other.read(place), place.type.size):
                return Fault("uninitialised-value", f"{place.expression} was never initialised")
        return None

    def _omission(self, script: CScript, trace: Trace) -> Fault | None:
        """What the script may have failed to supply, so that the code is not to blame."""
        if any(call.type.is_variadic for call in script.calls):
            return Fault("invalid-script", "it may read more arguments than it is given")
        for snapshot in trace.at_stubs:
            stub = self._glue.stubs[snapshot.number]
            for at, type in enumerate(stub.type.parameters):
                if isinstance(type, PointerType) and not type.target.const:
                    output = snapshot.memory_at(Place("", type, at).target())
                    if OBSERVED.fill in output[: type.target.size or 1]:
                        name = stub.name or "a callback"
                        return Fault("invalid-script", f"it reads what {name} may have to write")
        return None

    def _passed_values(
        self, script: CScript, one: Trace, other: Trace
    ) -> Iterator[tuple[Place, Snapshot, Snapshot]]:
        """Each result and each argument of a stub, with its snapshot in both runs."""
        for call, first, second in zip(script.calls, one.after, other.after, strict=False):
            yield Place(f"the result of {call.function}", call.type.result, 0), first, second
        for first, second in zip(one.at_stubs, other.at_stubs, strict=False):
            stub = self._glue.stubs[first.number]
            for at, type in enumerate(
                stub.type.parameters if first.number == second.number else ()
            ):
                text = f"argument {at + 1} of {stub.name or 'a callback'}"
                yield Place(text, type, at), first, second

    def _first_difference(self, script: CScript) -> tuple[str, int]:
        """The place of the first comparison whose operands depend on uninitialised memory."""
        builds, answer = self._builds, self._client.answer
        usual = answer(builds.quick, script, Conditions()).response
        refilled = answer(builds.without_pattern, script, Conditions(fill=_OTHER_FILL)).response
        pairs = zip(comparisons_in(usual), comparisons_in(refilled), strict=False)
        sites = [one.site for one, other in pairs if one[1:] != other[1:]]
        return self._client.place_of(builds.quick, [(s & _OFFSET_OF_SITE) - 1 for s in sites[:1]])


def _are_alike(left: Expected | Unreadable, right: Expected | Unreadable, size: int) -> bool:
    """Whether two numbers are the same, or seem to be the address of one object in two builds."""
    if not (isinstance(left, int) and isinstance(right, int)):
        return are_same(left, right)
    is_high = left % (1 << 8 * size) >= _LOWEST_ADDRESS
    return left == right or (
        is_high and abs(left - right) < _FARTHEST_MOVE and left % 4 == right % 4
    )


def _course_of(response: Response) -> tuple[object, ...]:
    """What is the same in two runs if each has tested the same values."""
    return response.kind, response.flags, response.flag_values, response.operand_digest
