"""Runs scripts on the builds of a unit."""

import os
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple, Self

from casewright.coverage.items import Coverage
from casewright.model.c_scripts import CScript
from casewright.sources.c.building.unit import Unit
from casewright.sources.c.synthesis.running.builds import Builds
from casewright.sources.c.synthesis.running.encoding import Encoder, InvalidScript
from casewright.sources.c.synthesis.running.glue import Glue
from casewright.sources.c.synthesis.running.measurement import MeasuredText
from casewright.sources.c.synthesis.running.observations import Observation, Observer
from casewright.sources.c.synthesis.running.responses import (
    Response,
    compared_bytes_in,
    comparisons_in,
    numbers,
)
from casewright.sources.c.synthesis.running.server_process import Conditions, ServerProcess, request
from casewright.sources.c.synthesis.runs import Fault, Run

QUICK_STEPS, MOST_STEPS = 50_000, 5_000_000
"""How much work a run may take during a search, and as a test."""
_SECOND_CHANCES = 12
_OBSERVED = Conditions(is_observed=True, most_steps=MOST_STEPS)
_OTHER_FILL = 0x01
"""It differs from the usual one in every bit."""
_MUTANT_SLOWDOWN, _STEPS_OF_ANY_MUTANT = 50, 100_000
_WITH_ADDRESS = ("null-dereference", "invalid-address")


class _Answer(NamedTuple):
    server: ServerProcess
    response: Response
    callbacks: dict[int, str]
    """The script's name for each of the glue's callbacks that it uses."""


class Runner:
    """Each run starts from the program's initial state.

    Raises `Unrunnable` if the unit cannot be built for this machine.
    """

    def __init__(self, unit: Unit, *, allow_side_effects: bool = False) -> None:
        self.unit, self._glue = unit, Glue(unit)
        self._encoder = Encoder(self._glue, unit.preconditions)
        self._observer = Observer(unit.program, self._glue)
        self._measured = MeasuredText(unit.preprocessed.text, unit.functions)
        self._coverage = lru_cache(1 << 14)(self._read_coverage)
        self._features = lru_cache(1 << 12)(lambda field: frozenset(numbers(field)))
        self._given_more_steps: set[bytes] = set()
        """The flags of each run that was."""
        self._observations: dict[int, Observation] = {}
        """By the `id` of the script that each holds."""
        self._builds = Builds(
            unit, self._glue, self._measured, allow_side_effects=allow_side_effects
        )
        try:
            self._quick = self._builds.quick
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._builds.close()

    def can_stub(self, function: str) -> bool:
        """Whether a script may have a stub of this name, other than as a callback."""
        return function in self._glue.stub_numbers

    def run(self, script: CScript) -> Run:
        """A quick run. It notices most faults, but `sanitized` notices more and names them."""
        return self.run_all([script])[0]

    def run_all(self, scripts: Sequence[CScript]) -> list[Run]:
        """The same for several scripts, at less cost for each."""
        conditions = Conditions(most_steps=QUICK_STEPS)
        answers = self._answers(self._quick, [(script, conditions) for script in scripts])
        return [*map(self._read_run, map(self._with_second_chance, scripts, answers))]

    @property
    def has_sanitizers(self) -> bool:
        """If not, `sanitized` is only a run with more time."""
        return self._builds.sanitized is not self._quick

    def sanitized(self, script: CScript) -> Run:
        """A run under the address and undefined-behaviour sanitizers. It reports no comparisons."""
        conditions = Conditions(most_steps=MOST_STEPS)
        return self._read_run(self._answer(self._builds.sanitized, script, conditions))

    def observed(self, script: CScript) -> CScript | Fault:
        """The script with its checks and the calls of its stubs, or why it is no test.

        It is run with other addresses, other bytes in uninitialised memory, another time and other
        random numbers, and if clang is installed by another compiler. What differs is not checked.
        """
        observation = self._observation(script)
        return observation if isinstance(observation, Fault) else observation.script

    def variant(self, text: str) -> "Variant":
        """A build of the unit's preprocessed text with mutants, which `MUTANT_SWITCH` chooses."""
        return Variant(self, self._builds.variant(text))

    def _observation(self, script: CScript) -> Observation | Fault:
        if known := self._observations.get(id(script)):
            return known
        sanitized = self._answer(self._builds.sanitized, script, _OBSERVED)
        if fault := self._fault(sanitized):
            return fault
        usual = self._answer(self._quick, script, _OBSERVED)
        if fault := self._fault(usual):
            return fault
        refilled = self._answer(
            self._builds.without_pattern, script, _OBSERVED._replace(fill=_OTHER_FILL)
        ).response
        if fault := self._use_of_uninitialised(script, usual.response, refilled):
            return fault
        responses = [usual.response, refilled, sanitized.response]
        if usual.response.has_read_environment:
            later = self._answer(self._quick, script, _OBSERVED._replace(environment=1)).response
            if _course_of(later) != _course_of(usual.response):
                return Fault("unrepeatable", "what it does depends on the time, or on chance")
            responses.append(later)
        if sanitized.response.flags != usual.response.flags:
            reason = "what it does depends on addresses, or on the order in which C evaluates"
            return Fault("unrepeatable", reason)
        observation = self._observer.observation(script, responses, usual.callbacks)
        self._observations[id(observation.script)] = observation
        return observation

    def _use_of_uninitialised(
        self, script: CScript, usual: Response, refilled: Response
    ) -> Fault | None:
        """A fault if two runs differ that differ only in what uninitialised memory holds."""
        if _course_of(usual) != _course_of(refilled):
            message = "it tests a value that was never initialised"
            return Fault("uninitialised-value", message, *self._first_difference(script))
        if number := self._observer.differing_number(script, usual, refilled):
            return Fault("uninitialised-value", f"{number} comes from uninitialised memory")
        return None

    def _first_difference(self, script: CScript) -> tuple[str, int]:
        """The place of the first comparison whose operands depend on uninitialised memory."""
        conditions = Conditions(most_steps=MOST_STEPS)
        usual = self._answer(self._quick, script, conditions)
        refilled = self._answer(
            self._builds.without_pattern, script, conditions._replace(fill=_OTHER_FILL)
        )
        pairs = zip(comparisons_in(usual.response), comparisons_in(refilled.response), strict=False)
        calls = [(one.site & 0xFFFFFF) - 1 for one, other in pairs if one[1:] != other[1:]]
        return self._quick.place_of(calls[:1]) or ("", 0)

    def _answer(self, server: ServerProcess, script: CScript, conditions: Conditions) -> _Answer:
        return self._answers(server, [(script, conditions)])[0]

    def _answers(
        self, server: ServerProcess, runs: Iterable[tuple[CScript, Conditions]]
    ) -> list[_Answer]:
        requests, known = list[bytes](), list[tuple[Response | None, dict[int, str]]]()
        for script, conditions in runs:
            try:
                encoded, callbacks = self._encoder.script(script)
            except InvalidScript as problem:
                known.append((Response(b"invalid-script", str(problem).encode()), {}))
            else:
                requests.append(
                    request(conditions, encoded, is_restorable=self._glue.is_restorable)
                )
                known.append((None, callbacks))
        responses = iter(server.answers(requests))
        return [_Answer(server, refusal or next(responses), names) for refusal, names in known]

    def _with_second_chance(self, script: CScript, answer: _Answer) -> _Answer:
        """A loop that polls may give up after a long count. So a few runs get many more steps."""
        response, given = answer.response, self._given_more_steps
        if (
            response.steps <= QUICK_STEPS
            or response.flags in given
            or len(given) == _SECOND_CHANCES
        ):
            return answer
        given.add(response.flags)
        return self._answer(self._quick, script, Conditions(most_steps=MOST_STEPS))

    def _read_run(self, answer: _Answer) -> Run:
        response, stubs = answer.response, self._glue.stubs
        counts = numbers(response.stub_counts)
        values = response.flag_values if self._measured.has_tables else b""
        return Run(
            self._coverage(response.flags, values),
            self._fault(answer),
            comparisons_in(response),
            tuple(
                (answer.callbacks.get(number) or stubs[number].name, count)
                for number, count in zip(counts[::2], counts[1::2], strict=True)
            ),
            compared_bytes_in(response),
            self._features(response.hits),
            self._features(response.state),
            "" if response.kind else response.message.decode(),
            response.steps,
        )

    def _read_coverage(self, flags: bytes, values: bytes) -> Coverage:
        return self._measured.coverage(numbers(flags), numbers(values))

    def _fault(self, answer: _Answer) -> Fault | None:
        server, response, _ = answer
        if not response.kind:
            return None
        kind, place = response.kind.decode(), (os.fsdecode(response.file), response.line)
        if not response.line:
            place = server.place_of(numbers(response.frames)) or place
        message = response.message.decode(errors="replace") or f"it has a {kind.replace('-', ' ')}"
        address = response.address if kind in _WITH_ADDRESS else None
        return Fault(kind, message, *place, address, response.call)


class Variant:
    """A build of a unit with mutants."""

    def __init__(self, runner: Runner, server: ServerProcess) -> None:
        self._runner, self._server = runner, server

    def killed(self, script: CScript, mutants: Iterable[int]) -> list[int]:
        """Those of some mutants on which the test of a script fails, crashes or does not finish.

        It is quickest for a script that `observed` has returned.
        """
        runner, mutants = self._runner, [*mutants]
        observation = runner._observation(script)
        if isinstance(observation, Fault):
            return []
        original = runner._answer(self._server, observation.script, _OBSERVED).response
        if not observation.holds_in(original):
            return []
        most_steps = _STEPS_OF_ANY_MUTANT + _MUTANT_SLOWDOWN * original.steps
        conditions = _OBSERVED._replace(most_steps=most_steps)
        runs = [(observation.script, conditions._replace(mutant=each)) for each in mutants]
        return [
            mutant
            for mutant, (_, response, _) in zip(
                mutants, runner._answers(self._server, runs), strict=True
            )
            if response.kind
            or (response.snapshots != original.snapshots and not observation.holds_in(response))
        ]


def _course_of(response: Response) -> tuple[object, ...]:
    """What is the same in two runs if each has tested the same values."""
    return response.kind, response.flags, response.flag_values, response.operand_digest
