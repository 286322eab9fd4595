"""Runs scripts on the builds of a unit."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property, lru_cache
from typing import Self

from casewright.coverage.items import Coverage
from casewright.model.c_scripts import CScript
from casewright.runtime.workspace import Workspace
from casewright.sources.c.building.unit import Unit
from casewright.sources.c.synthesis.running.compilation import (
    PATTERN,
    TRAPS,
    Compilers,
    Recipe,
    Unrunnable,
)
from casewright.sources.c.synthesis.running.encoding import Encoder, InvalidScript
from casewright.sources.c.synthesis.running.glue import Glue
from casewright.sources.c.synthesis.running.measurement import MeasuredText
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
_COMPARISONS = "-fsanitize-coverage=trace-cmp"
_WITH_ADDRESS = ("null-dereference", "invalid-address")


class Runner:
    """Each run starts from the program's initial state. A build is made when it is first needed.

    Raises `Unrunnable` if the unit cannot be built for this machine.
    """

    def __init__(self, unit: Unit, *, allow_side_effects: bool = False) -> None:
        self.unit, self._allow_side_effects = unit, allow_side_effects
        self._glue = Glue(unit)
        self._encoder = Encoder(self._glue, unit.preconditions)
        self._measured = MeasuredText(unit.preprocessed.text, unit.functions)
        self._text = self._glue.around(
            self._measured.text, self._measured.flag_count, self._measured.support
        )
        self._coverage = lru_cache(1 << 14)(self._read_coverage)
        self._features = lru_cache(1 << 12)(lambda field: frozenset(numbers(field)))
        self._slow: dict[bytes, bool] = {}
        """By the flags of each run that was given more steps: whether it then finished."""
        with ExitStack() as self._resources:
            self._workspace = self._resources.enter_context(Workspace())
            self._compilers = Compilers(unit, self._workspace)
            options = _COMPARISONS, *TRAPS, "-fstack-protector-strong"
            recipes = self._compilers.recipes([*options, PATTERN], options, TRAPS)
            self._quick, self._quick_recipe = self._first_to_start(self._text, recipes)
            self._resources = self._resources.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._resources.close()

    def can_stub(self, function: str) -> bool:
        """Whether a script may have a stub of this name, other than as a callback."""
        return function in self._glue.stub_numbers

    def run(self, script: CScript) -> Run:
        """A quick run. It notices most faults, but `sanitized` notices more and names them."""
        return self.run_all([script])[0]

    def run_all(self, scripts: Sequence[CScript]) -> list[Run]:
        """The same for several scripts, at less cost for each."""
        conditions = Conditions(most_steps=QUICK_STEPS)
        runs = []
        for script, (response, callbacks) in zip(
            scripts, self._answers(self._quick, scripts, conditions), strict=True
        ):
            if response.kind == b"timeout" and response.steps > QUICK_STEPS:
                response = self._with_second_chance(script, response)
            runs.append(self._read_run(self._quick, response, callbacks))
        return runs

    @property
    def has_sanitizers(self) -> bool:
        """If not, `sanitized` is only a run with more time."""
        return self._sanitized is not self._quick

    def sanitized(self, script: CScript) -> Run:
        """A run under the address and undefined-behaviour sanitizers. It reports no comparisons."""
        [answer] = self._answers(self._sanitized, [script], Conditions(most_steps=MOST_STEPS))
        return self._read_run(self._sanitized, *answer)

    @cached_property
    def _sanitized(self) -> ServerProcess:
        try:
            return self._first_to_start(self._text, self._compilers.sanitizing_recipes())[0]
        except Unrunnable:
            return self._quick

    def _first_to_start(self, text: str, recipes: Sequence[Recipe]) -> tuple[ServerProcess, Recipe]:
        problem = Unrunnable("there is no way to build it")
        for recipe in recipes:
            try:
                library = self._compilers.library(text, recipe, self._glue.stub_numbers)
                server = ServerProcess(
                    self._compilers.server(recipe),
                    library,
                    self._workspace,
                    allow_side_effects=self._allow_side_effects,
                )
            except Unrunnable as error:
                problem = error
            else:
                self._resources.callback(server.close)
                return server, recipe
        raise problem

    def _answers(
        self, server: ServerProcess, scripts: Sequence[CScript], conditions: Conditions
    ) -> list[tuple[Response, dict[int, str]]]:
        """The response to each script, with the names of its callbacks."""
        if not self._glue.is_restorable:
            conditions = conditions._replace(spoils_process=True)
        encoded: list[tuple[bytes, dict[int, str]] | InvalidScript] = []
        for script in scripts:
            try:
                encoded.append(self._encoder.script(script))
            except InvalidScript as problem:
                encoded.append(problem)
        requests = [request(conditions, each[0]) for each in encoded if isinstance(each, tuple)]
        responses = iter(server.answers(requests))
        return [
            (next(responses), each[1])
            if isinstance(each, tuple)
            else (Response(b"invalid-script", str(each).encode()), {})
            for each in encoded
        ]

    def _with_second_chance(self, script: CScript, cut_short: Response) -> Response:
        """A loop that polls may give up after a long count. So a few runs get many more steps."""
        if cut_short.flags in self._slow or len(self._slow) == _SECOND_CHANCES:
            return cut_short
        [(response, _)] = self._answers(self._quick, [script], Conditions(most_steps=MOST_STEPS))
        self._slow[cut_short.flags] = response.kind != b"timeout"
        return response

    def _read_run(self, server: ServerProcess, response: Response, names: dict[int, str]) -> Run:
        counts, stubs = numbers(response.stub_counts), self._glue.stubs
        return Run(
            self._coverage_of(response),
            self._fault(server, response),
            comparisons_in(response),
            tuple(
                (names.get(number) or stubs[number].name, count)
                for number, count in zip(counts[::2], counts[1::2], strict=True)
            ),
            compared_bytes_in(response),
            self._features(response.hits),
            self._features(response.state),
            response.steps,
        )

    def _coverage_of(self, response: Response) -> Coverage:
        values = response.flag_values if self._measured.has_tables else b""
        return self._coverage(response.flags, values)

    def _read_coverage(self, flags: bytes, values: bytes) -> Coverage:
        return self._measured.coverage(numbers(flags), numbers(values))

    def _fault(self, server: ServerProcess, response: Response) -> Fault | None:
        if not response.kind:
            return None
        kind, place = response.kind.decode(), (os.fsdecode(response.file), response.line)
        if not response.line:
            place = server.place_of(numbers(response.frames)) or place
        message = response.message.decode(errors="replace") or f"it has a {kind.replace('-', ' ')}"
        address = response.address if kind in _WITH_ADDRESS else None
        return Fault(kind, message, *place, address, response.call)
