"""Chooses the mutants of each function: those that its generated tests should detect."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from casewright.coverage.generation.mutants import CodeMutant
from casewright.coverage.generation.obligations import label
from casewright.coverage.outline import ParsedScope
from casewright.coverage.paths import ParsedStatement
from casewright.sources.c.building.unit import Unit
from casewright.sources.c.file_proofs import quoting
from casewright.sources.c.syntax.libclang import CursorKind
from casewright.sources.c.syntax.translation_unit import parsed_unit
from casewright.sources.c.syntax.tree import Function, Span, Statement
from casewright.sources.c.synthesis.mutation.operators import Mutation, mutations_of
from casewright.sources.c.synthesis.mutation.schema import schema_of
from casewright.sources.c.synthesis.running import MUTANT_SWITCH
from casewright.sources.c.synthesis.runs import statement_item
from casewright.sources.c.unit_file import UnitFile

_BOUNDARY_SHIFTS = ("{} < {}", "{} <= {}", "{} > {}", "{} >= {}")
_LONGEST_CONTEXT = 60
_SUM = re.compile(r"(0|-?[1-9]\d*) ([-+]) 1")


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class CMutant(CodeMutant):
    number: int
    """The value of `MUTANT_SWITCH` that brings it in."""
    function: Function
    mutation: Mutation


def mutants_of(file: UnitFile, scopes: Sequence[ParsedScope]) -> dict[ParsedScope, list[CMutant]]:
    """The mutants of the statements that neither a pragma nor an existing test has settled."""
    unit, by_name, finder = file.host, {scope.name: scope for scope in scopes}, _Finder(file)
    mutants: dict[ParsedScope, list[CMutant]] = {scope: [] for scope in scopes}
    text, arguments = unit.preprocessed.text, unit.clang_arguments
    with parsed_unit(text, arguments, lambda _: False, keywords=unit.keywords) as (tree, _):
        for node in tree.children_of_kind(CursorKind.FUNCTION):
            if (function := unit.functions.get(node.start)) and function.name in by_name:
                scope, mutations = by_name[function.name], mutations_of(function, node.as_origin())
                mutants[scope] += finder.mutants(scope, function, mutations)
    return mutants


class _Finder:
    def __init__(self, file: UnitFile) -> None:
        self._file, self._quote, self._numbers = file, quoting(file.host), count(1)

    def mutants(
        self, scope: ParsedScope, function: Function, mutations: Iterable[Mutation]
    ) -> Iterator[CMutant]:
        parts = self._file.numbers_in[scope].items()
        wanted = {
            n for part, n in parts if isinstance(part, ParsedStatement) and self._is_open(part)
        }
        statements = [
            (number, statement)
            for number, statement in enumerate(function.body.walk())
            if number in wanted and statement.counts and not _is_assertion(statement, function)
        ]
        for mutation in mutations:
            if owners := [number for number, s in statements if s.header.holds(mutation.span)]:
                yield self._mutant(function, mutation, owners[-1])

    def _is_open(self, statement: ParsedStatement) -> bool:
        exclusions = self._file.exclusions
        is_settled = exclusions.ran(statement) or exclusions.justifying(statement)
        return not (is_settled or statement.ruled_out or statement in exclusions.excluded)

    def _mutant(self, function: Function, mutation: Mutation, statement: int) -> CMutant:
        def quote(span: Span) -> str:
            return self._quote(function.name, span)[0]

        before, line = self._quote(function.name, mutation.span)
        after = mutation.template.format(*map(quote, mutation.operands))
        if (terms := _SUM.fullmatch(after)) and mutation.kind == "constant":
            after = str(int(terms[1]) + int(f"{terms[2]}1"))
        text, context = f"line {line}: `{before}` → `{after}`", quote(mutation.context)
        if before != context and len(context) <= _LONGEST_CONTEXT:
            text += f" in `{context}`"
        is_limit = mutation.kind == "constant" or mutation.template in _BOUNDARY_SHIFTS
        is_boundary = is_limit and any(f" {sign}" in context for sign in ("< ", "> ", "<=", ">="))
        return CMutant(
            id=f"m{(number := next(self._numbers))}",
            kind=mutation.kind,
            text=text,
            label=label(context) + "_boundary" * is_boundary,
            reached_by=frozenset([statement_item(function.name, "statement", statement)]),
            number=number,
            function=function,
            mutation=mutation,
        )


def _is_assertion(statement: Statement, function: Function) -> bool:
    """Whether it comes from the library's `assert`, whose test a build may leave out."""
    return "__assert" in function.text[slice(*statement.header)]


def text_with(unit: Unit, mutants: Sequence[CMutant]) -> str:
    """The preprocessed text of a unit, in which `MUTANT_SWITCH` chooses among some mutants."""
    text, pieces, done = unit.preprocessed.text, list[str](), 0
    own = defaultdict[Function, dict[int, Mutation]](dict)
    for mutant in mutants:
        own[mutant.function][mutant.number] = mutant.mutation
    for start, function in sorted(unit.functions.items()):
        pieces += text[done:start], schema_of(function, own[function], MUTANT_SWITCH)
        done = start + len(function.text)
    return "".join([*pieces, text[done:]])
