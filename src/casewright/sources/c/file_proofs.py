"""Puts the questions of the shared scoring to the provers of the units that compile a file."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from casewright.coverage.outline import ParsedCase, ParsedDecision, ParsedScope
from casewright.coverage.parsed_file import ParsedFile
from casewright.coverage.paths import ParsedStatement, Route
from casewright.sources.c.building.unit import Unit
from casewright.sources.c.program.instructions import StatementProbe
from casewright.sources.c.proofs import Prover
from casewright.sources.c.reporting.function_outline import Probed
from casewright.sources.c.reporting.source_map import SourceMap
from casewright.sources.c.reporting.tokens import preprocessed_tokens
from casewright.sources.c.syntax.short_circuit import EvaluationGraph
from casewright.sources.c.syntax.tree import Decision, Span

_MOST_VECTORS = 64
"""A path is not refuted by the outcome of a decision that has more."""


def prover_of(unit: Unit, seconds: float) -> Prover:
    """A unit's prover, whose reasons quote the source as it is written."""
    return Prover(unit, seconds, quote=quoting(unit))


def quoting(unit: Unit) -> Callable[[str, Span], tuple[str, int]]:
    """What gives the text and the line of a span of a function, as the source has them."""
    text_of = cache(unit.source_text)

    @cache
    def map_of(name: str) -> SourceMap | None:
        function = unit.program.procedures[name].outline
        if not function or not Path(function.file).is_file():
            return None
        return SourceMap(text_of(function.file), function, preprocessed_tokens(function.text))

    def quote(name: str, span: Span) -> tuple[str, int]:
        if name in unit.program.procedures and (source_map := map_of(name)):
            located = source_map.locate(span)
            return located.text, located.extent.line
        procedure = unit.program.procedures.get(name)
        return " ".join(procedure.text[span.start : span.end].split()) if procedure else "", 0

    return quote


def against_preconditions(unit: Unit, function: str, seconds: float) -> str | None:
    """Why no call from outside meets a function's assumptions, if none does.

    Calls from inside need not meet them, so the question is about a copy that nothing calls.
    """
    name, start = f"{function} from outside", StatementProbe("statement", 0)
    procedures = unit.program.procedures
    copy = replace(
        procedures[function], name=name, body=[start], address_taken=False, is_used_unseen=False
    )
    program = replace(unit.program, procedures=procedures | {name: copy})
    given = {**unit.preconditions, name: unit.preconditions[function]}
    prover = prover_of(replace(unit, program=program, preconditions=given), seconds)
    statements = copy.outline.body.statements if copy.outline else []
    # The function itself uses the static data, whose invariants may rule the assumptions out.
    names = [name, function] if statements and statements[0].counts else [name]
    return next(filter(None, (prover.against_statement(n, "statement", 0) for n in names)), None)


class _Probe(NamedTuple):
    """A statement, a decision or a case, in one unit."""

    engine: Prover
    function: str
    number: int


def provers_by_scope(
    file: ParsedFile,
    numbers: Mapping[ParsedScope, Mapping[Probed, int]],
    engines: Mapping[ParsedScope, Sequence[Prover]],
) -> dict[ParsedScope, "FunctionProver"]:
    """A prover for each scope that has engines: one for each unit that gives its form."""
    probes, unknown = defaultdict[str, list[_Probe]](list), set[str]()
    for scope, numbered in numbers.items():
        for part, number in numbered.items():
            probes[part.key] += (_Probe(each, scope.name, number) for each in engines[scope])
        if not engines[scope]:
            unknown.update(part.key for part in numbered)
    known = {key: found for key, found in probes.items() if key not in unknown}
    return {
        scope: FunctionProver(file, scope, [*numbered], known, engines[scope][0])
        for scope, numbered in numbers.items()
        if engines[scope]
    }


class FunctionProver:
    """Each `against_` method says why something cannot happen, or returns None.

    What several forms or units share is impossible only if it is so in each. Nothing is proved of a
    function in which a run has done what a proof rules out.
    """

    def __init__(
        self,
        file: ParsedFile,
        scope: ParsedScope,
        parts: Sequence[Probed],
        probes: Mapping[str, Sequence[_Probe]],
        engine: Prover,
    ) -> None:
        self._file, self._scope, self._parts, self._probes = file, scope, parts, probes
        self._decisions = {decision.node: decision for decision in scope.decisions}
        self.engine = engine
        self._vector, self._statement = cache(self._refute_vector), cache(self._refute_statement)

    @property
    def undecided(self) -> bool:
        probes = (probe for part in self._parts for probe in self._probes.get(part.key, ()))
        return any(probe.engine.ran_out(probe.function) for probe in probes)

    def against_vector(self, decision: Decision, vector: str) -> str | None:
        key = self._decisions[decision].key
        if vector in self._file.recorded.vectors.get(key, ()):
            return None
        return self._trusted(self._vector(key, vector))

    def against_condition(self, decision: ParsedDecision, position: int, value: bool) -> str | None:
        def ask(probe: _Probe) -> str | None:
            return probe.engine.against_condition(probe.function, probe.number, position, value)

        return self._trusted(self._in_every_unit(decision.key, ask))

    def against_statement(self, part: ParsedStatement | ParsedCase) -> str | None:
        if part.key in self._file.recorded.statements:
            return None
        return part.ruled_out or self._trusted(self._statement(part))

    def against_path(self, route: Route) -> str | None:
        """A path is refuted by one of its statements, or by the outcome of one `if`."""
        for step, branch in route:
            if not step.statement or not step.does_something:
                continue
            if why := self.against_statement(step.statement):
                return why
            is_test = branch and branch.test in self._decisions and step.node.kind == "if"
            if branch and is_test and (why := self._against_outcome(branch.test, branch.meaning)):
                return why
        return None

    def _against_outcome(self, decision: Decision, outcome: str) -> str | None:
        graph, reasons = EvaluationGraph(decision), list[str]()
        if decision.eager or not graph.successors or graph.vector_count > _MOST_VECTORS:
            return None
        for vector in graph.vectors_to(outcome == "true"):
            if not (why := self.against_vector(decision, vector)):
                return None
            reasons.append(why)
        return "; ".join(dict.fromkeys(reasons)) or None

    def _refute_vector(self, key: str, vector: str) -> str | None:
        return self._in_every_unit(
            key, lambda probe: probe.engine.against_vector(probe.function, probe.number, vector)
        )

    def _refute_statement(self, part: ParsedStatement | ParsedCase) -> str | None:
        kind = "case" if isinstance(part, ParsedCase) else "statement"
        return self._in_every_unit(
            part.key,
            lambda probe: probe.engine.against_statement(probe.function, kind, probe.number),
        )

    def _in_every_unit(self, key: str, ask: Callable[[_Probe], str | None]) -> str | None:
        why = None
        for probe in self._probes.get(key, ()):
            if not (why := ask(probe)):
                break
        return why

    def _trusted(self, why: str | None) -> str | None:
        return why if why and self._agrees_with_runs else None

    @cached_property
    def _agrees_with_runs(self) -> bool:
        if why := next(filter(None, self._against_what_ran()), None):
            name, line = self._scope.name, self._scope.lines.start
            message = f"nothing is proved of `{name}`, since a run did what cannot be: {why}"
            hint = "a test may set static data, call a static function, or have undefined behaviour"
            self._file.log.warn("unproved", message, self._file.place(line), hint)
        return not why

    def _against_what_ran(self) -> Iterator[str | None]:
        recorded = self._file.recorded
        for part in self._parts:
            if isinstance(part, ParsedDecision):
                for vector in sorted(recorded.vectors.get(part.key, ())):
                    yield self._vector(part.key, vector)
            elif part.key in recorded.statements:
                yield self._statement(part)
