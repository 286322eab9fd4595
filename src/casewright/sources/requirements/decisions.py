"""Types the requirements, and gives each its context of ranges and assumptions."""

from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from casewright.core.components import linked_to
from casewright.core.definedness import total
from casewright.core.diagnostics import Log, Source
from casewright.core.expressions import Expr, Var, conjuncts, names_in, walk, walk_into_calls
from casewright.core.printing import show
from casewright.core.typecheck.checker import Declarations, check
from casewright.core.typecheck.functions import notes_on_calls
from casewright.core.typecheck.inference import infer
from casewright.core.typecheck.units import require_like_units
from casewright.core.types import ANY_NUMBER, Number, Type, Variable
from casewright.formats.tables import Table
from casewright.model.decisions import Assumption, Decision, needs_of
from casewright.sources.requirements import columns
from casewright.sources.requirements.doubts import Doubts
from casewright.sources.requirements.variables import Declared


@dataclass(frozen=True, slots=True)
class Statement:
    """A predicate as parsed, with the text that errors point into."""

    source: Source
    expr: Expr
    is_default: bool = False
    """Whether the text is `otherwise`. Its meaning is found once its group has been read."""


@dataclass(frozen=True, slots=True)
class Requirement:
    id: str
    predicate: Statement
    assumptions: tuple[Statement, ...] = ()
    action: str | None = None
    group: str | None = None
    attributes: Mapping[str, str] = field(default_factory=dict)


class Resolved:
    """Requirements whose names are spelt as declared, and whose other types are yet to be found."""

    def __init__(
        self,
        requirements: Sequence[Requirement],
        shared: Sequence[Statement],
        declared: Declared,
        log: Log,
    ) -> None:
        """`shared` are assumed of all the requirements."""
        self._shared, self._declared, self._log = shared, declared, log
        self._units: Mapping[str, str] = declared.units
        self._shown: Mapping[str, Type] = {}
        """The undeclared names that only a column of the tests shows to be variables."""
        self._statements = list(self._resolved(requirements))

    def _resolved(
        self, requirements: Sequence[Requirement]
    ) -> Iterator[tuple[Requirement, list[Statement]]]:
        """Each requirement with its predicate, its own assumptions and the shared ones."""
        names = Declarations({**self._shown, **self._declared.types})
        for requirement in requirements:
            with self._log.catching():
                written = [requirement.predicate, *requirement.assumptions, *self._shared]
                _require_declarations(requirement, written, self._declared)
                yield (
                    requirement,
                    [replace(s, expr=names.resolve(s.expr, s.source)) for s in written],
                )

    def read_tests(self, paths: Sequence[Path], encoding: str | None) -> dict[Path, list[Table]]:
        """The tables of tests, from whose columns `decisions` then learns. Raises `InputError`."""
        if not (paths and self._statements):
            return {}
        exprs = [statement.expr for _, own in self._statements for statement in own]
        names = {name for inferred in self._inferred() for name in inferred}
        names |= self._declared.types.keys() & names_in(*exprs)
        requirements = [requirement for requirement, _ in self._statements]
        written = [s.expr for r in requirements for s in (r.predicate, *r.assumptions)]
        wanted = {*names, *(call.name for call in columns.evaluated_calls(written))}
        found = {
            path: columns.read_test_tables(path, wanted, encoding, self._log) for path in paths
        }
        tables = [table for own in found.values() for table in own]
        self._shown = columns.variables_shown(tables, exprs, names, self._declared.types)
        if calls := columns.calls_shown(tables, written):
            self._shown = {**self._shown, **calls}
            self._statements = list(self._resolved(requirements))
        self._units = columns.units_in_headings(tables, {*names, *self._shown}, self._units)
        return found

    def _inferred(self) -> list[dict[str, Type]]:
        """For each requirement, the types of its undeclared variables."""
        groups = [[statement.expr for statement in own] for _, own in self._statements]
        guesses = infer(groups, {**self._shown, **self._declared.types})
        return [
            {name: ANY_NUMBER if guess == Number() else guess for name, guess in types.items()}
            for types in ({**self._shown, **own} for own in guesses)
        ]

    def decisions(self) -> list[Decision]:
        """The decisions of the requirements that are well typed."""
        log, guesses = self._log, self._inferred()
        doubts, decisions = Doubts(self._declared, guesses, log), []
        applied: set[int] = set()
        for (requirement, statements), inferred in zip(self._statements, guesses, strict=True):
            with log.catching():
                types = ChainMap(inferred, self._declared.types)
                typed = [replace(s, expr=check(s.expr, s.source, types)) for s in statements]
                for statement in statements:
                    doubts.question_names(statement.expr, statement.source, inferred)
                doubts.question_guesses(statements[0].expr, statements[0].source, inferred)
                own = typed[: len(typed) - len(self._shared)]
                shared = _connected(own, typed[len(own) :])
                applied |= {at for at, _ in shared}
                facts = [fact for _, fact in shared]
                for statement in (*own, *facts):
                    _require_inputs(statement, self._declared)
                    require_like_units(statement.expr, statement.source, self._units)
                names = names_in(*(statement.expr for statement in (*own, *facts)))
                variables = [
                    Variable(
                        name, types[name], name in inferred, self._declared.units.get(name, "")
                    )
                    for name in names
                ]
                decisions.append(_decision(requirement, own, facts, variables))
        for at, statement in enumerate(self._shared):
            if decisions and at not in applied:
                message = (
                    "the assumption shares no variable with any requirement, and has no effect"
                )
                log.warn("unused", message, statement.source.place)
        return decisions


def _require_declarations(
    requirement: Requirement, statements: Sequence[Statement], declared: Declared
) -> None:
    """A guess must not stand in for a declaration that could not be read."""
    for statement in statements if declared.broken else ():
        for node in walk_into_calls(statement.expr):
            if isinstance(node, Var) and node.name.casefold() in declared.broken:
                message = (
                    f"{requirement.id} is left out: the declaration of '{node.name}' has an error"
                )
                raise statement.source.error(node.span, "declaration", message)


def _require_inputs(statement: Statement, declared: Declared) -> None:
    for node in walk(statement.expr) if declared.outputs else ():
        if isinstance(node, Var) and node.name in declared.outputs:
            message = f"'{node.name}' is listed as an output, so a test cannot set it"
            hint = (
                "write the condition as the predicate, and the output under 'action'; "
                "or if its earlier value is read, list it as 'inout'"
            )
            raise statement.source.error(node.span, "output", message, hint)


def _connected(
    own: Sequence[Statement], shared: Sequence[Statement]
) -> list[tuple[int, Statement]]:
    """The conjuncts of `shared`, with their positions, that variables link to `own`."""
    parts = [
        (index, replace(statement, expr=part))
        for index, statement in enumerate(shared)
        for part in conjuncts(statement.expr)
    ]
    names = names_in(*(statement.expr for statement in own))
    return linked_to(names, parts, lambda part: names_in(part[1].expr))


def _decision(
    requirement: Requirement,
    own: Sequence[Statement],
    shared: Sequence[Statement],
    variables: Sequence[Variable],
) -> Decision:
    """`own` is the typed predicate, and then the requirement's own assumptions."""
    predicate, *assumed = (statement.expr for statement in own)
    facts = [statement.expr for statement in shared]
    parts = dict.fromkeys(part for expr in (*assumed, *facts) for part in conjuncts(expr))
    assumptions = [Assumption(f"`{show(part)}`", total(part), part in facts) for part in parts]
    return Decision(
        subject=requirement.id,
        text=requirement.predicate.source.text,
        predicate=predicate,
        variables=tuple(variables),
        assumptions=(*assumptions, *needs_of(predicate)),
        action=requirement.action,
        group=requirement.group,
        attributes=requirement.attributes,
        place=requirement.predicate.source.place,
        notes=tuple(notes_on_calls([predicate, *parts])),
        is_default=requirement.predicate.is_default,
    )
