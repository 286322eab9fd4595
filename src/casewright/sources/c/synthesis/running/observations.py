"""Turns what the runs of a script have shown into the checks of a test."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain, groupby, repeat
from typing import NamedTuple

from casewright.model.c_scripts import CScript, Reply, Stub, StubCall
from casewright.sources.c.program.instructions import Program
from casewright.sources.c.synthesis.running import library
from casewright.sources.c.synthesis.running.checks import (
    FOR_EARLIER_CALL,
    FOR_LAST_CALL,
    Moment,
    Reading,
)
from casewright.sources.c.synthesis.running.glue import Glue, Role
from casewright.sources.c.synthesis.running.repetition import Repeater
from casewright.sources.c.synthesis.running.responses import Response, stub_counts_in
from casewright.sources.c.synthesis.running.snapshots import (
    Trace,
)
from casewright.sources.c.synthesis.running.writes import writes_of
from casewright.sources.c.synthesis.runs import Fault

_MOST_EXPECTATIONS = 24
"""For the calls of stubs, where those in a row that are alike count once."""


class Observation(NamedTuple):
    """A script with its checks, and where the value of each is found."""

    script: CScript
    ended_by: str
    after_calls: list[list[Reading]]
    at_stubs: list[tuple[int, list[Reading]]] | None
    """With the number of each stub that is called."""

    def holds_in(self, response: Response) -> bool:
        """Whether the test would pass on code that gives this response."""
        trace = Trace(response)
        if response.kind or trace.ended_by != self.ended_by:
            return False
        if len(trace.after) != len(self.after_calls):
            return False
        moments = [*zip(self.after_calls, trace.after, strict=True)]
        if self.at_stubs is not None:
            if trace.stub_order != [number for number, _ in self.at_stubs]:
                return False
            moments += zip((readings for _, readings in self.at_stubs), trace.at_stubs, strict=True)
        return all(each.holds_in(snapshot) for readings, snapshot in moments for each in readings)


class Observer:
    def __init__(self, program: Program, glue: Glue, repeater: Repeater) -> None:
        self._repeater = repeater
        self._made: dict[int, Observation] = {}
        """By the `id` of the script that each holds."""
        self._procedures, self._glue = program.procedures, glue
        self._writes = cache(writes_of)
        self._variables = {
            name: variable.type
            for name, variable in glue.variables.items()
            if not variable.is_library and not variable.type.const
        }

    def observation(self, script: CScript) -> Observation | Fault:
        if id(script) not in self._made:
            if isinstance(runs := self._repeater.runs(script), Fault):
                return runs
            made = self._agreed(script, *runs)
            self._made[id(script := made.script)] = made
        return self._made[id(script)]

    def _agreed(
        self, script: CScript, responses: Sequence[Response], callbacks: Mapping[int, str]
    ) -> Observation:
        """The checks on which some runs without a fault agree."""
        first, *_ = traces = [*map(Trace, responses)]
        calls = script.calls[: responses[0].call + 1]
        roots = {each.name: each.type for each in script.objects} | self._variables
        after_calls = [
            Moment(snapshots).after_call(
                call,
                before,
                roots,
                self._writes(self._procedures[call.function]),
                FOR_LAST_CALL if position == len(calls) - 1 else FOR_EARLIER_CALL,
            )
            for position, (call, before, *snapshots) in enumerate(
                zip(calls, first.before, *(each.after for each in traces), strict=False)
            )
        ]
        checks = chain((tuple(each.check for each in found) for found in after_calls), repeat(()))
        calls = tuple(replace(call, checks=next(checks)) for call in calls)
        script = replace(script, calls=calls, stubs=self._with_exit(script.stubs, first.ended_by))
        at_stubs = stub_calls = None
        if self._has_every_stub_call(traces, responses[0]):
            at_stubs = [*self._at_stubs(script, traces, callbacks)]
            stub_calls = tuple(
                StubCall(self._name(number, callbacks), tuple(each.check for each in readings))
                for number, readings in at_stubs
            )
            if sum(1 for _ in groupby(stub_calls)) > _MOST_EXPECTATIONS:
                at_stubs = stub_calls = None
        script = replace(script, stub_calls=stub_calls, ends_at=self._ending(responses[0]))
        return Observation(script, first.ended_by, after_calls, at_stubs)

    def _with_exit(self, stubs: tuple[Stub, ...], ended_by: str) -> tuple[Stub, ...]:
        if ended_by not in library.EXITS or any(stub.name == ended_by for stub in stubs):
            return stubs
        procedure = self._procedures[ended_by]
        return *stubs, Stub(
            ended_by, procedure.type, "library" if procedure.is_library else "missing"
        )

    def _ending(self, response: Response) -> tuple[str, int] | None:
        """The call of a stub at which the server has left an endless function."""
        number = self._glue.stub_numbers.get(name := response.message.decode(errors="replace"))
        if number is None or self._glue.stubs[number].role != Role.MISSING:
            return None
        return name, dict(stub_counts_in(response)).get(number, 0) + 1

    def _name(self, stub: int, callbacks: Mapping[int, str]) -> str:
        return callbacks.get(stub) or self._glue.stubs[stub].name

    def _has_every_stub_call(self, traces: Sequence[Trace], response: Response) -> bool:
        """Whether each call of a stub was recorded, and all the runs make them in one order."""
        order = traces[0].stub_order
        made = sum(
            count
            for number, count in stub_counts_in(response)
            if self._glue.stubs[number].role in (Role.MISSING, Role.NEVER_RETURNING)
        )
        return made == len(order) and all(each.stub_order == order for each in traces)

    def _at_stubs(
        self, script: CScript, traces: Sequence[Trace], callbacks: Mapping[int, str]
    ) -> Iterator[tuple[int, list[Reading]]]:
        replies = {stub.name: chain(stub.replies, repeat(stub.otherwise)) for stub in script.stubs}
        for snapshots in zip(*(each.at_stubs for each in traces), strict=True):
            number = snapshots[0].number
            name, type = self._name(number, callbacks), self._glue.stubs[number].type
            type = next((stub.type for stub in script.stubs if stub.name == name), type)
            declared = self._procedures[name].parameters if name in self._procedures else []
            names = [each.name for each in declared] or [""] * len(type.parameters)
            reply = next(replies[name]) if name in replies else Reply()
            yield number, Moment(snapshots).of_arguments(type, names, reply)
