"""A decision: the form in which every source hands its logic to the criteria."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from casewright.core.definedness import has_value, nonzero_divisors, total
from casewright.core.diagnostics import NOWHERE, Diagnostic, Place, SourceText, refusal
from casewright.core.evaluate import evaluate
from casewright.core.expressions import (
    Compare,
    Expr,
    Gate,
    Relation,
    conditions_in,
    conjunction,
    conjuncts,
    has_machine_operator,
    names_in,
)
from casewright.core.machine.numbers import Target
from casewright.core.machine.readings import has_machine_type, machine_reading
from casewright.core.printing import Notation, show
from casewright.core.types import Number, Type, Variable
from casewright.core.values import Inputs

NO_DIVISION_BY_ZERO = "nothing is divided by zero"
NO_NEGATIVE_ROOT = "no square root is taken of a negative number"
NO_UNDEFINED_BEHAVIOUR = "nothing has undefined behaviour"
HAS_A_VALUE = (NO_DIVISION_BY_ZERO, NO_NEGATIVE_ROOT, NO_UNDEFINED_BEHAVIOUR)
"""The texts of the assumptions that a predicate's own arithmetic makes."""
AGREEMENT = "exact and machine arithmetic agree (--arithmetic chooses one)"


@dataclass(frozen=True, slots=True)
class Assumption:
    """A fact that every case respects. `expr` has a value for all inputs."""

    text: str
    expr: Expr
    shared: bool = False
    """Whether it is a fact about the whole system, and not the scope of one requirement."""
    minor: bool = False
    """Whether it is costly, and seldom the reason why something is impossible."""
    role: Literal["fact", "exact", "machine", "agreement"] = "fact"
    """Which proofs may use it, where a decision has a `target`: all, those of one arithmetic, or
    none. Every case respects it, whatever its role."""


@dataclass(frozen=True, slots=True)
class OutputConstraint:
    """What must hold where a rule assigns a value. `expr` has a value for all inputs."""

    output: str
    expr: Expr
    problem: str
    """What is otherwise so of the value, such as "is outside `n: int 0..9`"."""
    is_error: bool = False
    is_avoided: bool = True
    """Whether cases keep to it, because no output can be expected elsewhere."""
    is_agreement: bool = False
    """Whether it says that exact and machine arithmetic agree, on which no proof may rest."""


@dataclass(frozen=True, slots=True)
class Decision:
    """A typed predicate, and the context in which it is reached.

    Wherever the assumptions hold, the predicate has a value.
    """

    subject: str
    text: str
    predicate: Expr
    variables: tuple[Variable, ...]
    assumptions: tuple[Assumption, ...] = ()
    action: str | None = None
    group: str | None = None
    attributes: Mapping[str, str] = field(default_factory=dict)
    """What else the source says of the subject, carried into reports untouched."""
    place: Place = NOWHERE
    notation: Notation = "standard"
    notes: tuple[str, ...] = ()
    """What a tester has to know about how the predicate was read."""
    is_default: bool = False
    """Whether it is the rule `otherwise`, which applies where no other of its group does."""
    target: Target | None = None
    """If the predicate may be meant exactly or as a machine calculates it: that machine."""
    outputs: Mapping[str, Expr] = field(default_factory=dict)
    """What its action assigns to each output. The variables that these read are among its own."""
    output_variables: tuple[Variable, ...] = ()
    """For a requirement: the types and units of those outputs."""
    output_constraints: tuple[OutputConstraint, ...] = ()
    prose_outputs: tuple[str, ...] = ()
    """The outputs that stand for actions in prose. Each is false where no rule asks for it."""

    def show(self, expr: Expr) -> str:
        return show(expr, self.notation)

    def has_action_of(self, other: "Decision") -> bool:
        """Whether both have an action, and the same. In prose, case and spacing do not count."""
        if self.outputs or other.outputs:
            return self.outputs == other.outputs
        return bool(self.action) and group_key(self.action) == group_key(other.action)

    def with_subject(self, diagnostic: Diagnostic) -> Diagnostic:
        """`diagnostic` with this decision's subject, and with its place if it has none."""
        place = diagnostic.place if diagnostic.place.file else self.place
        return replace(diagnostic, place=place, message=f"{self.subject}: {diagnostic.message}")

    @property
    def units(self) -> dict[str, str]:
        """The unit of each input that has one, by name."""
        return {variable.name: variable.unit for variable in self.variables if variable.unit}

    @property
    def types(self) -> dict[str, Type]:
        return {variable.name: variable.type for variable in self.variables}

    @property
    def assumed(self) -> list[str]:
        """The assumptions in words."""
        return list(dict.fromkeys(assumption.text for assumption in self.assumptions))

    @property
    def scope(self) -> Expr:
        """The conjunction of the requirement's own assumptions."""
        written = (a for a in self.assumptions if a.role in ("fact", "exact"))
        return conjunction(*(a.expr for a in written if not a.shared and a.text not in HAS_A_VALUE))

    def has_unusual_value(self, inputs: Inputs) -> bool:
        """Whether `inputs` has a value that cases avoid, such as NaN."""
        return any(inputs[v.name] not in v.with_usual_values().type for v in self.variables)

    def guessed_fractions(self, inputs: Inputs) -> list[str]:
        """The numbers that may have to be whole, and to which `inputs` gives a fraction."""
        return [v.name for v in self.variables if v.has_guessed_fraction(inputs[v.name])]

    def why_invalid(self, inputs: Inputs) -> str | None:
        """Why `inputs` is no case of this decision, or None if it is one."""
        for variable in self.variables:
            if inputs[variable.name] not in variable.type:
                return f"it is outside {variable}"
        for assumption in self.assumptions:
            if not evaluate(assumption.expr, inputs):
                return f"it breaks the assumption that {assumption.text}"
        return None


def definedness_assumptions(predicate: Expr, notation: Notation = "standard") -> list[Assumption]:
    """The assumptions under which a predicate has a value."""

    def text(condition: Expr) -> str:
        last = conditions_in(condition)[-1]
        is_of_root = isinstance(last, Compare) and last.relation == ">="
        return NO_NEGATIVE_ROOT if is_of_root else NO_DIVISION_BY_ZERO

    conditions = conjuncts(has_value(predicate))
    if notation == "st":
        conditions = [*dict.fromkeys((*conditions, *nonzero_divisors(predicate)))]
    if conditions and has_machine_operator(predicate):
        return [Assumption(NO_UNDEFINED_BEHAVIOUR, total(condition)) for condition in conditions]
    return [Assumption(text(condition), total(condition)) for condition in conditions]


def for_both_arithmetics(decision: Decision, target: Target) -> Decision:
    """The exact decision, with the assumptions under which a machine calculates the same.

    Raises `InputError` if a machine's result is not known.
    """
    types, source = decision.types, SourceText(decision.text, decision.place)
    if not any(map(has_machine_type, types.values())):
        return decision
    assumptions = []
    for assumption in decision.assumptions:
        machine = machine_reading(assumption.expr, replace(source, text=""), types, target)
        assumptions.append(
            assumption if machine == assumption.expr else replace(assumption, role="exact")
        )
        if machine != assumption.expr:
            assumptions.append(replace(assumption, expr=total(machine), role="machine"))
    for clause in dict.fromkeys(conditions_in(decision.predicate)):
        if (machine := machine_reading(exact := total(clause), source, types, target)) != exact:
            same = Gate("iff", (exact, total(machine)))
            assumptions.append(Assumption(AGREEMENT, same, role="agreement"))
    if (
        machine := machine_reading(decision.predicate, source, types, target)
    ) != decision.predicate:
        assumptions += [replace(a, role="machine") for a in definedness_assumptions(machine)]
    # NaN and the infinities have no exact meaning.
    variables = (v if v.prefers_whole else v.with_usual_values() for v in decision.variables)
    return replace(decision, variables=(*variables,), assumptions=(*assumptions,), target=target)


def with_agreeing_orders(decision: Decision) -> Decision:
    """The decision, with cases that order each comparison's sides alike in both arithmetics."""
    if not (target := decision.target):
        return decision
    types, source = decision.types, SourceText(decision.text, decision.place)
    clauses = conditions_in(decision.predicate)
    numeric = (c for c in clauses if isinstance(c, Compare) and _has_number(c, types))
    strict: tuple[Relation, ...] = ("<", ">")
    orders = (total(replace(c, relation=order)) for c in numeric for order in strict)
    agreements = (
        Assumption(AGREEMENT, Gate("iff", (exact, total(machine))), role="agreement")
        for exact in orders
        if (machine := machine_reading(exact, source, types, target)) != exact
    )
    return replace(decision, assumptions=(*dict.fromkeys((*decision.assumptions, *agreements)),))


def _has_number(clause: Expr, types: Mapping[str, Type]) -> bool:
    return any(isinstance(types[name], Number) for name in names_in(clause))


def group_key(group: str | None) -> str:
    """The name of a group, without what does not matter in it: letter case and spacing."""
    return " ".join((group or "").casefold().split())


def variables_of(rules: Sequence[Decision]) -> tuple[Variable, ...]:
    """The variables of a group of rules. Raises `InputError` if they disagree on a type."""
    by_name: dict[str, Variable] = {}
    for rule in rules:
        for variable in rule.variables:
            if (first := by_name.setdefault(variable.name, variable)) != variable:
                message = f"the rules of this group disagree: `{first}`, but `{variable}`"
                raise refusal("type", message, rule.place, "declare the variable")
    return tuple(by_name.values())
