"""What a process allows as the result for some inputs.

Outputs that an equation or a set confines are bound by a quantifier, which plain evaluation
decides. The others are *loose*: they stay variables, for the solver.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from casewright.core.definedness import holds
from casewright.core.domains import every_value, normal, plainest
from casewright.core.evaluate import attempt
from casewright.core.expressions import (
    UNDEFINED,
    Binder,
    Binding,
    Bound,
    Compare,
    Conditional,
    Const,
    Defined,
    Expr,
    Operation,
    Var,
    conjunction,
    conjuncts,
    disjunction,
    names_in,
    rewritten,
    substituted,
    unbound_in,
    walk,
    with_children,
)
from casewright.core.operators import Unevaluable
from casewright.core.types import NIL, Type
from casewright.core.values import Inputs, SeqValue, SetValue, Value, same
from casewright.model.processes import Process, Scenario
from casewright.runtime.deadline import Deadline
from casewright.solve.smt import Found, Impossible, Unsettled, WholeFirstProblem
from casewright.sources.sofl.finite_domains import confined

_LONG = ("set range", "power")
"""Domains that are better left to the solver than listed."""


@dataclass(frozen=True, slots=True)
class Relation:
    """A fact about some unknowns, ready to be quantified."""

    binders: tuple[Binder, ...]
    loose: Mapping[str, Type]
    fact: Expr

    @classmethod
    def of(cls, fact: Expr, unknowns: Mapping[str, Type]) -> "Relation":
        fact, choices = _lifted(fact)
        loose: dict[str, Type] = {}
        while True:
            bound: dict[str, Expr] = {name: Bound(name) for name in unknowns if name not in loose}
            wanted = [Binder(name, substituted(among, bound)) for name, among in choices.items()]
            wanted += [Binder(name, type=unknowns[name]) for name in bound]
            binders, waiting = confined(wanted, body := substituted(fact, bound), only_true=True)
            waiting += [binder for binder in binders if _is_long(binder)]
            if not (stuck := [binder.name for binder in waiting if binder.name in bound]):
                return cls((*binders,), loose, body)
            # An output that has an equation is confined once what it depends on is known.
            equated = [
                conjunct.left
                for conjunct in conjuncts(fact)
                if isinstance(conjunct, Compare) and conjunct.relation == "="
            ]
            name = min(stuck, key=lambda name: Var(name) in equated)
            loose[name] = unknowns[name]

    def _with(self, more: Sequence[Expr]) -> Expr:
        bound = {binder.name: Bound(binder.name) for binder in self.binders}
        return conjunction(self.fact, *(substituted(fact, bound) for fact in more))

    def some(self, *more: Expr) -> Expr:
        """That the confined unknowns can meet the fact and `more`. It may be undefined."""
        return (
            Binding("exists", self.binders, self._with(more)) if self.binders else self._with(more)
        )

    def free_in(self, *more: Expr) -> dict[str, Type]:
        """The loose unknowns that matter."""
        return {name: self.loose[name] for name in names_in(self.some(*more)) if name in self.loose}

    def solve(
        self, known: Inputs, deadline: Deadline, *more: Expr
    ) -> Inputs | Impossible | Unsettled:
        """Values of the unknowns."""
        values: dict[str, Value] = {
            name: plainest(declared) for name, declared in self.loose.items()
        }
        if free := self.free_in(*more):
            goal = substituted(
                self.some(*more), {name: Const(value) for name, value in known.items()}
            )
            problem = WholeFirstProblem(free, [goal])
            if not isinstance(found := problem.solve([goal], deadline), Found):
                return found
            values |= problem.tidy([goal], found, deadline.share(0.3))
        names = [binder.name for binder in self.binders]
        row = Operation("seq", (*map(Bound, names),))
        try:
            rows = attempt(
                Binding("set", self.binders, holds(self._with(more)), (row,)), {**known, **values}
            )
        except Unevaluable:
            return Unsettled()
        if not isinstance(rows, SetValue):
            return Unsettled()
        for first in rows.items:
            assert isinstance(first, SeqValue)
            return values | dict(zip(names, first.items, strict=True))
        return Impossible()


def _is_long(binder: Binder) -> bool:
    listed = binder.domain and binder.type and every_value(binder.type) is None
    nodes = walk(binder.domain) if listed and binder.domain else ()
    return any(
        isinstance(node, Operation) and node.name in _LONG for node in nodes
    ) and not _is_one(binder.domain)


def _is_one(domain: Expr | None) -> bool:
    inner = domain.then if isinstance(domain, Conditional) else domain
    return isinstance(inner, Operation) and inner.name == "set"


def _is_choice(node: Expr) -> bool:
    return isinstance(node, Operation) and node.name == "get" and not unbound_in(node)


def _lifted(fact: Expr) -> tuple[Expr, dict[str, Expr]]:
    """`get` may pick any element, so each becomes a variable. Also gives their domains."""
    stand_ins: dict[Expr, Expr] = {}
    domains: dict[str, Expr] = {}

    def rule(node: Expr) -> Expr | None:
        if isinstance(node, Operation) and _is_choice(node) and node not in stand_ins:
            among = rewritten(node.arguments[0], rule)
            possible, name = Defined(with_children(node, [among])), f"get {len(domains)}"
            domains[name] = Conditional(possible, among, Const(SetValue([False])))
            stand_ins[node] = Conditional(possible, Bound(name), UNDEFINED)
        return stand_ins[node] if _is_choice(node) else None

    return rewritten(fact, rule), domains


@dataclass(frozen=True, slots=True)
class Allowed:
    """One result that a process allows."""

    scenario: Scenario
    values: Inputs
    """Of the outputs and the locals."""
    sound: bool
    """Whether it keeps the invariants."""


class Results:
    def __init__(self, process: Process) -> None:
        self.process = process
        self.invariants = [invariant.expr for invariant in process.invariants]
        self.unknowns = {
            unknown.name: unknown.type for unknown in (*process.outputs, *process.locals)
        }
        self.relation = cache(self._relation)
        self._scenarios = {scenario.number: scenario for scenario in process.scenarios}

    def _relation(self, *numbers: int, known: Collection[str] = ()) -> Relation:
        """What all of some scenarios allow, for the outputs that are not `known`."""
        scenarios = [self._scenarios[number] for number in numbers]
        types = {**scenarios[0].types, **{local.name: local.type for local in self.process.locals}}
        typing = (
            Operation("is", (Var(name),), declared)
            for scenario in scenarios
            for name, declared in scenario.types.items()
            if name in known or declared != types[name]
        )
        # An element that the guard picks is the one that the definition means.
        guards = (
            scenario.guard for scenario in scenarios if any(map(_is_choice, walk(scenario.guard)))
        )
        facts = (part for scenario in scenarios for part in (scenario.defines, scenario.besides))
        unknowns = {name: unknown_type for name, unknown_type in types.items() if name not in known}
        return Relation.of(conjunction(*typing, *guards, *facts), unknowns)

    def applying(self, inputs: Inputs) -> list[Scenario]:
        def applies(guard: Expr) -> bool:
            return bool(attempt(Relation.of(guard, {}).some(), inputs))

        return [scenario for scenario in self.process.scenarios if applies(scenario.guard)]

    def allowed(
        self,
        inputs: Inputs,
        deadline: Deadline,
        *,
        first: int | None = None,
        stated: Inputs | None = None,
    ) -> Allowed | Impossible | Unsettled:
        """A result that agrees with `stated`. One that is sound, and then by `first`, is best."""
        stated, doubt = stated or {}, None
        scenarios = sorted(self.applying(inputs), key=lambda scenario: scenario.number != first)
        for sound in (True, False) if self.invariants else (True,):
            for scenario in scenarios:
                relation = self.relation(scenario.number, known=frozenset(stated))
                found = relation.solve(
                    {**inputs, **stated}, deadline.share(0.5), *self.invariants * sound
                )
                if isinstance(found, Unsettled):
                    doubt = found
                elif not isinstance(found, Impossible):
                    return Allowed(scenario, {**found, **stated}, sound)
            if doubt:
                return doubt
        return Impossible()

    def outputs(self, allowed: Allowed) -> Inputs:
        return {
            output.name: normal(allowed.values[output.name], output.type)
            for output in self.process.outputs
        }

    def open(self, inputs: Inputs, allowed: Allowed, deadline: Deadline) -> list[str]:
        """The outputs that are not proved to have just the one value."""
        values = self.outputs(allowed)
        fixed = [*values]
        for scenario in self.applying(inputs):
            relation = self.relation(scenario.number, known=frozenset())
            while fixed:
                differs = disjunction(
                    *(Compare("!=", Var(name), Const(values[name])) for name in fixed)
                )
                other = relation.solve(
                    inputs, deadline.share(0.5), differs, *self.invariants * allowed.sound
                )
                if isinstance(other, Impossible):
                    break
                fixed = (
                    []
                    if isinstance(other, Unsettled)
                    else [name for name in fixed if same(other[name], values[name])]
                )
        return [name for name in values if name not in fixed]

    def oracle(self, inputs: Inputs) -> str:
        """Implications all have to hold; of other scenarios, one will do."""
        applying = self.applying(inputs)
        implied = (
            part
            for scenario in applying
            if scenario.origin == "implied"
            for part in conjuncts(scenario.defines)
        )
        ways = [scenario.defines for scenario in applying if scenario.origin != "implied"]
        ways += [conjunction(*parts)] if (parts := dict.fromkeys(implied)) else []
        return self.process.show(disjunction(*ways))

    def objection(
        self, inputs: Inputs, stated: Inputs, deadline: Deadline
    ) -> str | Unsettled | None:
        """Why the process does not allow a result, of which some outputs may be left out."""
        found = self.allowed(inputs, deadline, stated=stated)
        if isinstance(found, Unsettled):
            return found
        if isinstance(found, Impossible):
            return "; ".join(
                self._broken(scenario, {**inputs, **stated}) for scenario in self.applying(inputs)
            )
        after = {**inputs, **found.values}
        broken = (
            invariant.text
            for invariant in self.process.invariants
            if not attempt(invariant.expr, after)
        )
        return None if found.sound else f"it breaks the invariant {next(broken)}"

    def _broken(self, scenario: Scenario, values: Inputs) -> str:
        for name, declared in scenario.types.items():
            if name in values and values[name] not in declared:
                wanted = (
                    "nil, as its port is not produced" if declared == NIL else f"of type {declared}"
                )
                return f"scenario {scenario.number} requires `{name}` to be {wanted}"
        parts = conjuncts(conjunction(scenario.defines, scenario.besides))
        plain = (
            part
            for part in parts
            if values.keys() >= {*names_in(part)} and not any(map(_is_choice, walk(part)))
        )
        broken = next((part for part in plain if not attempt(part, values)), scenario.defines)
        return f"scenario {scenario.number} requires `{self.process.show(broken)}`"
