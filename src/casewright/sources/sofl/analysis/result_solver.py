"""Solves for the results that a process allows on given inputs, and judges stated results.

Outputs that an equation or a set confines are bound by a quantifier, which plain evaluation
decides. The others are *loose*: they stay variables, for the solver.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from casewright.core import expressions as exp
from casewright.core.definedness import holds
from casewright.core.domains import every_value, normalised, simplest_value
from casewright.core.operators import Unevaluable
from casewright.core.types import NIL, Type
from casewright.core.values import Inputs, SeqValue, SetValue, same
from casewright.model.processes import Process, Scenario
from casewright.runtime.counted_evaluation import try_evaluate_counted
from casewright.runtime.deadline import Deadline
from casewright.solve.smt import Inconclusive, IntegerFirstProblem, Sat, Unsat
from casewright.sources.sofl.semantics.finite_domains import confine_binders

Solution = Inputs | Unsat | Inconclusive
_LONG_DOMAINS = ("set range", "power")
"""Domains that are better left to the solver than listed."""


@dataclass(frozen=True, slots=True)
class ResultRelation:
    """A fact about some unknowns: a binder for each that it confines, and the loose ones."""

    binders: tuple[exp.Binder, ...]
    loose: Mapping[str, Type]
    fact: exp.Expr

    @classmethod
    def of(cls, fact: exp.Expr, unknowns: Mapping[str, Type]) -> "ResultRelation":
        """The relation that binds as many of the unknowns as `fact` confines to short domains."""
        fact, choices = _with_choices_bound(fact)
        loose: dict[str, Type] = {}
        while True:
            bound: dict[str, exp.Expr] = {
                name: exp.Bound(name) for name in unknowns if name not in loose
            }
            wanted = [
                exp.Binder(name, exp.substituted(among, bound)) for name, among in choices.items()
            ]
            wanted += [exp.Binder(name, type=unknowns[name]) for name in bound]
            body = exp.substituted(fact, bound)
            binders, waiting = confine_binders(wanted, body, only_true=True)
            waiting += [binder for binder in binders if _has_long_domain(binder)]
            if not (stuck := [binder.name for binder in waiting if binder.name in bound]):
                return cls((*binders,), loose, body)
            # An output that has an equation is confined once what it depends on is known.
            comparisons = (part for part in exp.conjuncts(fact) if isinstance(part, exp.Compare))
            equated = [part.left for part in comparisons if part.relation == "="]
            name = min(stuck, key=lambda name: exp.Var(name) in equated)
            loose[name] = unknowns[name]

    def _with(self, more: Sequence[exp.Expr]) -> exp.Expr:
        bound = {binder.name: exp.Bound(binder.name) for binder in self.binders}
        return exp.conjunction(self.fact, *(exp.substituted(fact, bound) for fact in more))

    def exists(self, *more: exp.Expr) -> exp.Expr:
        """That some values of the confined unknowns meet the fact and `more`. May be undefined."""
        fact = self._with(more)
        return exp.Binding("exists", self.binders, fact) if self.binders else fact

    def loose_in(self, *more: exp.Expr) -> dict[str, Type]:
        """The types of the loose unknowns that occur in the fact or in `more`."""
        names = exp.names_in(self.exists(*more))
        return {name: self.loose[name] for name in names if name in self.loose}

    def solve(self, known: Inputs, deadline: Deadline, *more: exp.Expr) -> Solution:
        """Values of the unknowns that meet the fact and `more`, given the `known` ones."""
        values = {name: simplest_value(declared) for name, declared in self.loose.items()}
        if free := self.loose_in(*more):
            constants = {name: exp.Const(value) for name, value in known.items()}
            goal = exp.substituted(self.exists(*more), constants)
            problem = IntegerFirstProblem(free, [goal])
            if not isinstance(answer := problem.solve([goal], deadline), Sat):
                return answer
            values |= problem.simplify([goal], answer, deadline.share(0.3))
        names = [binder.name for binder in self.binders]
        row = exp.Apply("seq", (*map(exp.Bound, names),))
        solutions = exp.Binding("set", self.binders, holds(self._with(more)), (row,))
        try:
            rows = try_evaluate_counted(solutions, {**known, **values})
        except Unevaluable:
            return Inconclusive()
        if not isinstance(rows, SetValue):
            return Inconclusive()
        for first in rows.items:
            assert isinstance(first, SeqValue)
            return values | dict(zip(names, first.items, strict=True))
        return Unsat()


def _has_long_domain(binder: exp.Binder) -> bool:
    """Whether a binder of an infinite type runs over a range or a power set."""
    if not (binder.domain and binder.type) or every_value(binder.type) is not None:
        return False
    domain = binder.domain.then if isinstance(binder.domain, exp.Conditional) else binder.domain
    if isinstance(domain, exp.Apply) and domain.name == "set":
        return False
    nodes = exp.walk(binder.domain)
    return any(isinstance(node, exp.Apply) and node.name in _LONG_DOMAINS for node in nodes)


def _is_get(node: exp.Expr) -> bool:
    return isinstance(node, exp.Apply) and node.name == "get" and not exp.unbound_in(node)


def _with_choices_bound(fact: exp.Expr) -> tuple[exp.Expr, dict[str, exp.Expr]]:
    """The fact with a variable for each `get`, which may pick any element, and their domains."""
    stand_ins: dict[exp.Expr, exp.Expr] = {}
    domains: dict[str, exp.Expr] = {}

    def rule(node: exp.Expr) -> exp.Expr | None:
        if isinstance(node, exp.Apply) and _is_get(node) and node not in stand_ins:
            among = exp.rewritten(node.arguments[0], rule)
            possible, name = exp.Defined(exp.with_children(node, [among])), f"get {len(domains)}"
            domains[name] = exp.Conditional(possible, among, exp.Const(SetValue([False])))
            stand_ins[node] = exp.Conditional(possible, exp.Bound(name), exp.UNDEFINED)
        return stand_ins[node] if _is_get(node) else None

    return exp.rewritten(fact, rule), domains


@dataclass(frozen=True, slots=True)
class AllowedResult:
    """One result that a process allows."""

    scenario: Scenario
    values: Inputs
    """The values of the outputs and the locals."""
    sound: bool
    """Whether it keeps the invariants."""


class ResultSolver:
    """Finds the results that a process allows, and the reason why it does not allow another."""

    def __init__(self, process: Process) -> None:
        self.process = process
        self.invariants = [invariant.expr for invariant in process.invariants]
        self.unknowns = {v.name: v.type for v in (*process.outputs, *process.locals)}
        self.relation = cache(self._relation)
        self._scenarios = {scenario.number: scenario for scenario in process.scenarios}

    def _relation(self, *numbers: int, known: Collection[str] = ()) -> ResultRelation:
        """The relation that the numbered scenarios together put on the outputs not `known`."""
        scenarios = [self._scenarios[number] for number in numbers]
        types = {**scenarios[0].types, **{local.name: local.type for local in self.process.locals}}
        typing = (
            exp.Apply("is", (exp.Var(name),), declared)
            for scenario in scenarios
            for name, declared in scenario.types.items()
            if name in known or declared != types[name]
        )
        # An element that the guard picks is the one that the definition means.
        guards = (s.guard for s in scenarios if any(map(_is_get, exp.walk(s.guard))))
        facts = (part for s in scenarios for part in (s.defines, s.constraints))
        unknowns = {name: types[name] for name in types if name not in known}
        return ResultRelation.of(exp.conjunction(*typing, *guards, *facts), unknowns)

    def applicable_scenarios(self, inputs: Inputs) -> list[Scenario]:
        """The scenarios whose guards hold for the inputs, whichever elements `get` has to pick."""
        scenarios = self.process.scenarios
        guards = ((s, ResultRelation.of(s.guard, {}).exists()) for s in scenarios)
        return [scenario for scenario, guard in guards if try_evaluate_counted(guard, inputs)]

    def allowed(
        self,
        inputs: Inputs,
        deadline: Deadline,
        *,
        first: int | None = None,
        stated: Inputs | None = None,
    ) -> AllowedResult | Unsat | Inconclusive:
        """An allowed result that agrees with `stated`.

        One that keeps the invariants is preferred, and then one of the scenario numbered `first`.
        """
        stated, inconclusive = stated or {}, None
        applicable = self.applicable_scenarios(inputs)
        scenarios = sorted(applicable, key=lambda scenario: scenario.number != first)
        for sound in (True, False) if self.invariants else (True,):
            for scenario in scenarios:
                relation = self.relation(scenario.number, known=frozenset(stated))
                required = self.invariants if sound else []
                result = relation.solve({**inputs, **stated}, deadline.share(0.5), *required)
                if isinstance(result, Inconclusive):
                    inconclusive = result
                elif not isinstance(result, Unsat):
                    return AllowedResult(scenario, {**result, **stated}, sound)
            if inconclusive:
                return inconclusive
        return Unsat()

    def outputs(self, allowed: AllowedResult) -> Inputs:
        """The outputs of a result, without the locals, each in the normal form of its type."""
        return {v.name: normalised(allowed.values[v.name], v.type) for v in self.process.outputs}

    def open_outputs(self, inputs: Inputs, allowed: AllowedResult, deadline: Deadline) -> list[str]:
        """The names of the outputs that may have other values than they have in `allowed`."""
        values = self.outputs(allowed)
        fixed, required = [*values], self.invariants if allowed.sound else []
        for scenario in self.applicable_scenarios(inputs):
            relation = self.relation(scenario.number, known=frozenset())
            while fixed:
                changes = (exp.Compare("!=", exp.Var(n), exp.Const(values[n])) for n in fixed)
                differs = exp.disjunction(*changes)
                other = relation.solve(inputs, deadline.share(0.5), differs, *required)
                if isinstance(other, Unsat):
                    break
                if isinstance(other, Inconclusive):
                    return [*values]
                fixed = [name for name in fixed if same(other[name], values[name])]
        return [name for name in values if name not in fixed]

    def oracle(self, inputs: Inputs) -> str:
        """The predicate that every allowed result of these inputs meets, as text.

        It is the `or` of the scenarios that apply. Those written as implications count as one.
        """
        scenarios = self.applicable_scenarios(inputs)
        implied = exp.conjuncts(
            exp.conjunction(*(s.defines for s in scenarios if s.origin == "implied"))
        )
        ways = [scenario.defines for scenario in scenarios if scenario.origin != "implied"]
        ways += [exp.conjunction(*parts)] if (parts := dict.fromkeys(implied)) else []
        return self.process.show(exp.disjunction(*ways))

    def objection(
        self, inputs: Inputs, stated: Inputs, deadline: Deadline
    ) -> str | Inconclusive | None:
        """Why the process forbids a result, or None if it allows it. Outputs may be left out."""
        result = self.allowed(inputs, deadline, stated=stated)
        if isinstance(result, Inconclusive):
            return result
        if isinstance(result, Unsat):
            values = {**inputs, **stated}
            applicable = self.applicable_scenarios(inputs)
            return "; ".join(self._unmet_requirement(s, values) for s in applicable)
        after = {**inputs, **result.values}
        invariants = self.process.invariants
        broken = (fact.text for fact in invariants if not try_evaluate_counted(fact.expr, after))
        return None if result.sound else f"it breaks the invariant {next(broken)}"

    def _unmet_requirement(self, scenario: Scenario, values: Inputs) -> str:
        for name, declared in scenario.types.items():
            if name in values and values[name] not in declared:
                unproduced = "nil, as its port is not produced"
                wanted = unproduced if declared == NIL else f"of type {declared}"
                return f"scenario {scenario.number} requires `{name}` to be {wanted}"
        parts = exp.conjuncts(exp.conjunction(scenario.defines, scenario.constraints))
        known = (part for part in parts if values.keys() >= {*exp.names_in(part)})
        plain = (part for part in known if not any(map(_is_get, exp.walk(part))))
        broken = next(
            (part for part in plain if not try_evaluate_counted(part, values)), scenario.defines
        )
        return f"scenario {scenario.number} requires `{self.process.show(broken)}`"
