"""Runs scripts on the builds of a unit."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Self

from casewright.coverage.items import Coverage
from casewright.model.c_scripts import CScript
from casewright.sources.c.building.unit import Unit
from casewright.sources.c.synthesis.running.answers import Answer, Client
from casewright.sources.c.synthesis.running.builds import Builds
from casewright.sources.c.synthesis.running.glue import Glue
from casewright.sources.c.synthesis.running.measurement import MeasuredText
from casewright.sources.c.synthesis.running.observations import Observer
from casewright.sources.c.synthesis.running.repetition import Repeater
from casewright.sources.c.synthesis.running.responses import (
    compared_bytes_in,
    comparisons_in,
    numbers,
    stub_counts_in,
)
from casewright.sources.c.synthesis.running.server_process import Conditions
from casewright.sources.c.synthesis.running.variant import Variant
from casewright.sources.c.synthesis.runs import Fault, Run

_QUICK = Conditions(most_steps=50_000)
_MOST_ENDLESS, _MOST_ENDLESS_ALIKE = 16, 3
"""Once so many runs have used up the steps of a test, no further quick run gets them."""


class Runner:
    """Each run starts from the program's initial state.

    Raises `Unrunnable` if the unit cannot be built for this machine.
    """

    def __init__(self, unit: Unit, *, allow_side_effects: bool = False) -> None:
        self.unit, self._glue = unit, Glue(unit)
        self._client = Client(unit, self._glue)
        self._measured = MeasuredText(unit.preprocessed.text, unit.functions)
        self._coverage = lru_cache(1 << 14)(self._read_coverage)
        self._features = lru_cache(1 << 12)(lambda field: frozenset(numbers(field)))
        self._endless = Counter[bytes]()
        """By their flags, the quick runs that did not finish when they were given more steps."""
        self._builds = Builds(
            unit, self._glue, self._measured, allow_side_effects=allow_side_effects
        )
        repeater = Repeater(self._builds, self._client, self._glue)
        self._observer = Observer(unit.program, self._glue, repeater)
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

    def run(self, script: CScript) -> Run:
        """A quick run. It notices most faults, but `sanitized` notices more and names them."""
        return self.run_all([script])[0]

    def run_all(self, scripts: Sequence[CScript]) -> list[Run]:
        """The same for several scripts, at less cost for each."""
        answers = self._client.answers(self._quick, [(script, _QUICK) for script in scripts])
        return [*map(self._read_run, map(self._with_more_steps, scripts, answers))]

    @property
    def has_sanitizers(self) -> bool:
        """If not, `sanitized` is only a run with more time."""
        return self._builds.sanitized is not self._quick

    def sanitized(self, script: CScript) -> Run:
        """A run under the address and undefined-behaviour sanitizers. It reports no comparisons."""
        return self._read_run(self._client.answer(self._builds.sanitized, script, Conditions()))

    def observed(self, script: CScript) -> CScript | Fault:
        """The script with its checks and the calls of its stubs, or why it is no test.

        It is run with other addresses, other bytes in uninitialised memory, another time and other
        random numbers, and if clang is installed by another compiler. What differs is not checked.
        """
        observation = self._observer.observation(script)
        return observation if isinstance(observation, Fault) else observation.script

    def variant(self, text: str) -> Variant:
        """A build of the unit's preprocessed text with mutants."""
        return Variant(self._builds.variant(text), self._client, self._observer)

    def _with_more_steps(self, script: CScript, answer: Answer) -> Answer:
        """A loop that polls may give up after a long count, so a cut run is made again."""
        cut, endless = answer.response, self._endless
        if cut.steps <= _QUICK.most_steps or endless[cut.flags] == _MOST_ENDLESS_ALIKE:
            return answer
        if endless.total() == _MOST_ENDLESS:
            return answer
        answer = self._client.answer(self._quick, script, Conditions())
        if answer.response.kind == b"timeout":
            endless[cut.flags] += 1
        return answer

    def _read_run(self, answer: Answer) -> Run:
        response, stubs = answer.response, self._glue.stubs
        values = response.flag_values if self._measured.has_tables else b""
        return Run(
            self._coverage(response.flags, values),
            self._client.fault(answer),
            comparisons_in(response),
            tuple(
                (answer.callbacks.get(n) or stubs[n].name, c) for n, c in stub_counts_in(response)
            ),
            compared_bytes_in(response),
            self._features(response.hits),
            self._features(response.state),
            "" if response.kind else response.message.decode(),
            response.steps,
        )

    def _read_coverage(self, flags: bytes, values: bytes) -> Coverage:
        return self._measured.coverage(numbers(flags), numbers(values))
