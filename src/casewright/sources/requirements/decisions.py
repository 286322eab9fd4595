"""Turns parsed requirements into typed decisions, each with its ranges and assumptions."""

from collections import ChainMap, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from casewright.core.components import linked_to
from casewright.core.definedness import total
from casewright.core.diagnostics import Log
from casewright.core.expressions import Expr, Var, conjuncts, names_in, walk
from casewright.core.machine.c_inference import MachineTypes, require_one_meaning
from casewright.core.machine.dialect import Dialect
from casewright.core.machine.languages import LANGUAGES
from casewright.core.machine.lowering import CLowering
from casewright.core.machine.readings import for_machine_types, with_typed_literals
from casewright.core.printing import Notation, show
from casewright.core.typecheck.checker import check
from casewright.core.typecheck.math_functions import notes_on_calls
from casewright.core.types import Number, Type, Variable
from casewright.core.units.predicates import UnitConverter
from casewright.model.decisions import Assumption, Decision, definedness_assumptions, group_key
from casewright.runtime.progress import tracked
from casewright.sources.requirements.actions import Unit, unit_of
from casewright.sources.requirements.declared_variables import DeclaredVariables
from casewright.sources.requirements.lint import PredicateLint
from casewright.sources.requirements.names import RequirementNames
from casewright.sources.requirements.outputs import RuleOutputs
from casewright.sources.requirements.parsed import Predicate, Requirement

_READ_AS_C = (
    "This is read as C, with the arithmetic of a machine, since it or a rule of its group can be "
    "nothing else. --syntax c says so for all."
)
_BEFORE_AND_AFTER = "A case sets `{}` before the rules apply, and expects its value after."
_CHOICE = "No obligation is about the choice in what {} assigns to `{}`; give each value a rule."


class DecisionBuilder:
    """Types each requirement, and gives it the assumptions that concern its variables."""

    def __init__(self, names: RequirementNames, declared: DeclaredVariables, log: Log) -> None:
        self._names, self._declared, self._log = names, declared, log
        self._inferred, self._unread = names.inferred_types(), names.unread()
        self._lint = PredicateLint(declared, self._inferred, log)
        self._on_machine = _with_machine_arithmetic(names.requirements, declared.dialect)
        """The notation of each requirement that is read in machine arithmetic, by its id."""
        programs = (expr for pair in names.statements for expr in self._programs(*pair))
        self._machine_types = MachineTypes(programs, declared.dialect.target)
        self._assigned = defaultdict[Unit, set[str]](set)
        for rule in names.requirements:
            self._assigned[unit_of(rule)].update(a.output for a in rule.assignments)
        self._applied: set[int] = set()
        """The positions of the shared assumptions that concern some requirement."""

    def decisions(self) -> list[Decision]:
        """The decisions of the requirements that are well typed."""
        decisions = []
        statements = tracked(self._names.statements, "checking types", "requirements")
        for (rule, written), inferred in zip(statements, self._inferred, strict=True):
            with self._names.catching(rule):
                decisions.append(self._build(rule, written, inferred))
        message = "the assumption shares no variable with any requirement, and has no effect"
        for index, statement in enumerate(self._names.shared):
            if decisions and index not in self._applied:
                self._log.warn("unused", message, statement.source.place)
        return decisions

    def _build(
        self, rule: Requirement, written: Sequence[Predicate], inferred: dict[str, Type]
    ) -> Decision:
        """The decision of a rule. `written` is its predicate, all assumptions and equations."""
        declared, notation = self._declared, self._on_machine.get(rule.id)
        types, guessed = self._types(names_in(*self._programs(rule, written)), inferred)
        units = UnitConverter(self._names.units, types)
        own, shared = 1 + len(rule.assumptions), len(written) - len(rule.assignments)
        converted = [
            s.with_expr(units.convert(s.expr, s.source, is_code=bool(s.language)))
            for s in written[:shared]
        ]
        typed = [s.with_expr(self._typed(s, types, notation)) for s in converted]
        for statement in (*converted, *written[shared:]):
            self._lint.check_names(statement.expr, statement.source, inferred)
        self._lint.check_types(written[0].expr, written[0].source, inferred)

        outputs = RuleOutputs(declared, types, guessed, units, notation)
        for equation in written[shared:]:
            outputs.assign(equation, self._names.read_by_predicates, self._log)
        prose, values = outputs.add_prose(rule.prose), [*outputs.values.values()]
        stated, facts = [s.expr for s in typed[:own]], self._facts(typed[:own], typed[own:], values)
        names = names_in(*stated, *map(Var, self._unread), *facts, *values)
        facts += filter(None, map(declared.limits.get, names))
        inputs = [Variable(n, types[n], n in guessed, units.unit_of(n)) for n in names]
        if notation in LANGUAGES:
            inputs = [replace(v, may_be_nan=v.inferred and _is_open(v.type)) for v in inputs]
        decision = _decision(rule, stated, facts, inputs, notation or "standard")
        notes = (
            *([_READ_AS_C] if notation and declared.dialect.arithmetic == "both" else []),
            *decision.notes,
            *declared.notes_on_values(*(s.expr for s in written[:own]), *facts),
            *filter(None, map(declared.readings.get, names)),
            *units.notes_on(names),
            *(_BEFORE_AND_AFTER.format(n) for n in names if n in self._assigned[unit_of(rule)]),
            *(_CHOICE.format(rule.id, n) for n in outputs.values if outputs.has_choice(n)),
        )
        return replace(
            decision,
            notes=notes,
            outputs=outputs.values,
            output_variables=tuple(outputs.variables),
            output_constraints=tuple(outputs.constraints),
            prose_outputs=tuple(prose),
        )

    def _programs(self, rule: Requirement, written: Sequence[Predicate]) -> list[Expr]:
        """Those of a rule's statements that are read in machine arithmetic."""
        return [s.expr for s in written if s.language or rule.id in self._on_machine]

    def _types(
        self, in_programs: Sequence[str], inferred: dict[str, Type]
    ) -> tuple[Mapping[str, Type], set[str]]:
        """The type of each name in a rule, and the names whose types are guesses."""
        if not (inferred or in_programs):
            return self._declared.types, set()
        types = ChainMap(inferred, self._declared.types)
        guessed = {*inferred, *self._machine_types.guessed(in_programs, types, inferred)}
        return types.new_child(self._machine_types.of(in_programs, types, inferred)), guessed

    def _typed(
        self, written: Predicate, types: Mapping[str, Type], notation: Notation | None
    ) -> Expr:
        """The well-typed predicate, in machine arithmetic if it has a language or a `notation`."""
        source, target = written.source, self._declared.dialect.target
        if language := written.language:
            if language.notation == "c":
                require_one_meaning(written.expr, source, types, target)
            return language.lowering(source, types, target).truth(written.expr)
        expr = check(written.expr, source, types)
        if notation:
            return CLowering(source, types, target).truth(with_typed_literals(expr, source, target))
        return for_machine_types(expr, source, types, target)

    def _facts(
        self, stated: Sequence[Predicate], shared: Sequence[Predicate], values: Sequence[Expr]
    ) -> list[Expr]:
        """The parts of the shared assumptions that concern a rule. None may read an output."""
        if not (shared or self._declared.outputs):
            return []
        linked = _linked_conjuncts(
            [*(s.expr for s in stated), *values, *map(Var, self._unread)], shared
        )
        self._applied |= {index for index, _ in linked}
        for statement in (*stated, *(fact for _, fact in linked)):
            _require_inputs(statement, self._declared)
        return [fact.expr for _, fact in linked]


def _with_machine_arithmetic(
    requirements: Sequence[Requirement], dialect: Dialect
) -> dict[str, Notation]:
    """The notation of each requirement that has it. One rule in C brings it to its whole group."""
    if dialect.arithmetic == "machine":
        language = LANGUAGES.get(dialect.syntax)
        return {rule.id: language.notation if language else "standard" for rule in requirements}
    in_c = [
        rule
        for rule in requirements
        if any(s.language for s in (rule.predicate, *rule.assumptions))
        or any(assignment.equation.language for assignment in rule.assignments)
    ]
    ids, groups = {rule.id for rule in in_c}, {group_key(rule.group) for rule in in_c if rule.group}
    return {
        rule.id: "c" for rule in requirements if rule.id in ids or group_key(rule.group) in groups
    }


def _is_open(guess: Type) -> bool:
    """Whether it is a number of which nothing says how a program holds it."""
    return isinstance(guess, Number) and not guess.machine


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
    stated: Sequence[Expr], shared: Sequence[Predicate]
) -> list[tuple[int, Predicate]]:
    """The conjuncts of `shared`, with their positions, that variables link to `stated`."""
    parts = [
        (index, replace(statement, expr=part))
        for index, statement in enumerate(shared)
        for part in conjuncts(statement.expr)
    ]
    names = names_in(*stated) if parts else []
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
