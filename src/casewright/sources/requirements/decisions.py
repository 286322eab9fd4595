"""Turns parsed requirements into typed decisions, each with its ranges and assumptions."""

from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from casewright.core.components import linked_to
from casewright.core.definedness import total
from casewright.core.diagnostics import Log, SourceText
from casewright.core.expressions import Expr, Var, conjuncts, names_in, walk, walk_into_calls
from casewright.core.machine.c_inference import MachineTypes, as_standard
from casewright.core.machine.dialect import Dialect
from casewright.core.machine.languages import LANGUAGES, PredicateLanguage
from casewright.core.machine.lowering import CLowering
from casewright.core.printing import Notation, show
from casewright.core.typecheck.checker import Declarations, check
from casewright.core.typecheck.inference import infer
from casewright.core.typecheck.math_functions import notes_on_calls
from casewright.core.types import ANY_NUMBER, Number, Type, Variable
from casewright.core.units.adoption import adopted_units, units_of_times
from casewright.core.units.predicates import UnitConverter
from casewright.formats.tables import Table
from casewright.model.decisions import Assumption, Decision, definedness_assumptions, group_key
from casewright.sources.requirements.declared_variables import DeclaredVariables
from casewright.sources.requirements.existing_tests import inference
from casewright.sources.requirements.existing_tests.constant_columns import require_declared_values
from casewright.sources.requirements.lint import PredicateLint

_READ_AS_C = (
    "This is read as C, with the arithmetic of a machine, since it or a rule of its group can be "
    "nothing else. --syntax c says so for all."
)


@dataclass(frozen=True, slots=True)
class Predicate:
    """A predicate as parsed, with the text that errors point into."""

    source: SourceText
    expr: Expr
    is_default: bool = False
    """Whether the text is `otherwise`. Its meaning is found once its group has been read."""
    language: PredicateLanguage | None = None
    """The programming language that it is written in, if it is."""


@dataclass(frozen=True, slots=True)
class Requirement:
    """A requirement as it was written: parsed, but not yet typed."""

    id: str
    predicate: Predicate
    assumptions: tuple[Predicate, ...] = ()
    action: str | None = None
    group: str | None = None
    attributes: Mapping[str, str] = field(default_factory=dict)


class DecisionBuilder:
    """Spells the names of requirements as declared, then infers types and builds decisions."""

    def __init__(
        self,
        requirements: Sequence[Requirement],
        shared: Sequence[Predicate],
        declared: DeclaredVariables,
        log: Log,
    ) -> None:
        """`shared` are the assumptions that hold for all the requirements."""
        self._shared, self._declared, self._log = shared, declared, log
        self._column_types: Mapping[str, Type] = {}
        """The undeclared names that only a column of the tests shows to be variables."""
        for rule in requirements:
            declared.declare_elements(s.expr for s in (rule.predicate, *rule.assumptions, *shared))
        self._statements = list(self._resolved(requirements))
        exprs = (s.expr for _, group in self._statements for s in group if not s.language)
        self._units = declared.units | units_of_times(declared.types)
        self._units |= adopted_units(exprs, self._units, declared.types)
        self._on_machine = _with_machine_arithmetic(requirements, declared.dialect)
        """The notation of each requirement that is read in machine arithmetic, by its id."""

    def _resolved(
        self, requirements: Sequence[Requirement]
    ) -> Iterator[tuple[Requirement, list[Predicate]]]:
        """Each requirement with its predicate, its own assumptions and the shared ones."""
        names = Declarations(
            {**self._column_types, **self._declared.types}, self._declared.constants
        )

        def resolved(written: Predicate) -> Predicate:
            if not written.language:
                return replace(written, expr=names.resolve(written.expr, written.source))
            expr = names.value_names.resolve(written.expr, written.source, is_global=True)
            return replace(written, expr=expr)

        for requirement in requirements:
            with self._log.catching():
                written = [requirement.predicate, *requirement.assumptions, *self._shared]
                _require_declarations(requirement.id, written, self._declared)
                yield requirement, [*map(resolved, written)]

    def read_tests(self, paths: Sequence[Path], encoding: str | None) -> dict[Path, list[Table]]:
        """The tables of tests, from whose columns `decisions` then learns. Raises `InputError`."""
        if not (paths and self._statements):
            return {}
        exprs = [statement.expr for _, statements in self._statements for statement in statements]
        names = {name for inferred in self._inferred_types() for name in inferred}
        names |= self._declared.types.keys() & names_in(*exprs)
        requirements = [requirement for requirement, _ in self._statements]
        written = [s.expr for rule in requirements for s in (rule.predicate, *rule.assumptions)]
        wanted = {*names, *(call.name for call in inference.evaluated_calls(written))}
        files = {path: inference.read_tests(path, wanted, encoding, self._log) for path in paths}
        tables = [*chain(*files.values())]
        require_declared_values(tables, exprs, self._declared.constants, names)
        self._column_types = inference.infer_variables(tables, exprs, names, self._declared.types)
        if calls := inference.infer_calls(tables, written):
            self._column_types = {**self._column_types, **calls}
            self._statements = list(self._resolved(requirements))
        self._units = inference.infer_units(tables, {*names, *self._column_types}, self._units)
        return files

    def _inferred_types(self) -> list[dict[str, Type]]:
        """For each requirement, the types of its undeclared variables."""
        groups = [
            [as_standard(s.expr) if s.language else s.expr for s in group]
            for _, group in self._statements
        ]
        known, language = self._column_types, LANGUAGES.get(self._declared.dialect.syntax)
        if language and language.implied_types:
            exprs = [s.expr for _, group in self._statements for s in group]
            known = {**known, **language.implied_types(exprs, self._declared.types)}
        guesses = infer(groups, {**known, **self._declared.types})
        return [
            {name: ANY_NUMBER if guess == Number() else guess for name, guess in types.items()}
            for types in ({**known, **inferred} for inferred in guesses)
        ]

    def decisions(self) -> list[Decision]:
        """The decisions of the requirements that are well typed."""
        log, guesses = self._log, self._inferred_types()
        lint, decisions = PredicateLint(self._declared, guesses, log), []
        programs = (
            statement.expr
            for requirement, statements in self._statements
            for statement in statements
            if statement.language or requirement.id in self._on_machine
        )
        machine_types, applied = MachineTypes(programs, self._declared.dialect.target), set[int]()
        for (requirement, written), inferred in zip(self._statements, guesses, strict=True):
            with log.catching():
                types = ChainMap(inferred, self._declared.types)
                guessed, notation = {*inferred}, self._on_machine.get(requirement.id)
                in_programs = names_in(*(s.expr for s in written if notation or s.language))
                if in_programs:
                    guessed |= machine_types.guessed(in_programs, types, inferred)
                    types = types.new_child(machine_types.of(in_programs, types, inferred))
                units = UnitConverter(self._units, types)
                statements = [
                    replace(s, expr=units.convert(s.expr, s.source, is_code=bool(s.language)))
                    for s in written
                ]
                typed = [self._typed(s, types, is_lowered=bool(notation)) for s in statements]
                for statement in statements:
                    lint.check_names(statement.expr, statement.source, inferred)
                lint.check_types(written[0].expr, written[0].source, inferred)
                stated = typed[: len(typed) - len(self._shared)]
                shared = _linked_conjuncts(stated, typed[len(stated) :])
                applied |= {index for index, _ in shared}
                facts = [fact for _, fact in shared]
                for statement in (*stated, *facts):
                    _require_inputs(statement, self._declared)
                exprs, fact_exprs = [s.expr for s in stated], [fact.expr for fact in facts]
                names = names_in(*exprs, *fact_exprs)
                fact_exprs += [limit for n in names if (limit := self._declared.limits.get(n))]
                inputs = [Variable(n, types[n], n in guessed, units.unit_of(n)) for n in names]
                decision = _decision(requirement, exprs, fact_exprs, inputs, notation or "standard")
                if notation and self._declared.dialect.arithmetic == "both":
                    decision = replace(decision, notes=(_READ_AS_C, *decision.notes))
                own = [s.expr for s in written[: len(stated)]]
                values = self._declared.notes_on_values(*own, *fact_exprs)
                notes = (*decision.notes, *values, *units.notes_on(names))
                decisions.append(replace(decision, notes=notes))
        message = "the assumption shares no variable with any requirement, and has no effect"
        for index, statement in enumerate(self._shared):
            if decisions and index not in applied:
                log.warn("unused", message, statement.source.place)
        return decisions

    def _typed(
        self, written: Predicate, types: Mapping[str, Type], *, is_lowered: bool
    ) -> Predicate:
        """The well-typed predicate, in machine arithmetic if its language has that or if asked."""
        source, target = written.source, self._declared.dialect.target
        if language := written.language:
            return replace(
                written, expr=language.lowering(source, types, target).truth(written.expr)
            )
        expr = check(written.expr, source, types)
        return replace(
            written, expr=CLowering(source, types, target).truth(expr) if is_lowered else expr
        )


def _with_machine_arithmetic(
    requirements: Sequence[Requirement], dialect: Dialect
) -> dict[str, Notation]:
    """The notation of each requirement that has it. One rule in C brings it to its whole group."""
    if dialect.arithmetic == "machine":
        language = LANGUAGES.get(dialect.syntax)
        return {rule.id: language.notation if language else "standard" for rule in requirements}
    in_c = [r for r in requirements if any(s.language for s in (r.predicate, *r.assumptions))]
    ids, groups = {rule.id for rule in in_c}, {group_key(rule.group) for rule in in_c if rule.group}
    return {
        rule.id: "c" for rule in requirements if rule.id in ids or group_key(rule.group) in groups
    }


def _require_declarations(
    id: str, statements: Sequence[Predicate], declared: DeclaredVariables
) -> None:
    """Refuses a variable whose declaration could not be read: no guess may stand in for it."""
    for statement in statements if declared.broken else ():
        for node in walk_into_calls(statement.expr):
            if isinstance(node, Var) and node.name.casefold() in declared.broken:
                message = f"{id} is left out: the declaration of '{node.name}' has an error"
                raise statement.source.error(node.span, "declaration", message)


def _require_inputs(statement: Predicate, declared: DeclaredVariables) -> None:
    for node in walk(statement.expr) if declared.outputs else ():
        if isinstance(node, Var) and node.name in declared.outputs:
            message = f"'{node.name}' is listed as an output, so a test cannot set it"
            hint = (
                "write the condition as the predicate, and the output under 'action'; "
                "or if its earlier value is read, list it as 'inout'"
            )
            raise statement.source.error(node.span, "output", message, hint)


def _linked_conjuncts(
    stated: Sequence[Predicate], shared: Sequence[Predicate]
) -> list[tuple[int, Predicate]]:
    """The conjuncts of `shared`, with their positions, that variables link to `stated`."""
    parts = [
        (index, replace(statement, expr=part))
        for index, statement in enumerate(shared)
        for part in conjuncts(statement.expr)
    ]
    names = names_in(*(statement.expr for statement in stated))
    return linked_to(names, parts, lambda part: names_in(part[1].expr))


def _decision(
    requirement: Requirement,
    stated: Sequence[Expr],
    facts: Sequence[Expr],
    inputs: list[Variable],
    notation: Notation,
) -> Decision:
    """A requirement's decision, from its typed predicate and assumptions, and the shared facts."""
    predicate, *assumed = stated
    parts = dict.fromkeys(part for expr in (*assumed, *facts) for part in conjuncts(expr))
    assumptions = [
        Assumption(f"`{show(part, notation)}`", total(part), part in facts) for part in parts
    ]
    return Decision(
        subject=requirement.id,
        text=requirement.predicate.source.text,
        predicate=predicate,
        variables=tuple(inputs),
        assumptions=(*assumptions, *definedness_assumptions(predicate, notation)),
        action=requirement.action,
        group=requirement.group,
        attributes=requirement.attributes,
        place=requirement.predicate.source.place,
        notation=notation,
        notes=tuple(notes_on_calls([predicate, *parts])),
        is_default=requirement.predicate.is_default,
    )
