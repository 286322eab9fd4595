"""Splits a post-condition into functional scenarios, in the order in which they are written.

After S. Liu, "Agile-SOFL" (2024), section 7.2. Unlike there, nothing is merged, and a disjunction
of guards, or of definitions, is left whole.
"""

import itertools
import operator
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, replace
from typing import Literal, Self

from casewright.core import expressions as exp
from casewright.core import limits
from casewright.core.diagnostics import refusal
from casewright.sources.sofl.semantics.finite_domains import negated

_ORIGINS = ("written", "implied", "derived", "others")
"""A conjunction of two scenarios has the later of their origins."""


@dataclass(frozen=True, slots=True)
class DraftScenario:
    """A scenario while it is being split off, as lists of conjuncts. `&` conjoins two."""

    guards: tuple[exp.Expr, ...] = ()
    defines: tuple[exp.Expr, ...] = ()
    constraints: tuple[exp.Expr, ...] = ()
    origin: Literal["written", "implied", "others", "derived"] = "written"
    disjunctions: frozenset[tuple[exp.Expr, bool]] = frozenset()

    @property
    def parts(self) -> tuple[tuple[exp.Expr, ...], ...]:
        return self.guards, self.defines, self.constraints

    def __and__(self, other: Self) -> "DraftScenario":
        guards, defines, constraints = map(operator.add, self.parts, other.parts)
        origin = max(self.origin, other.origin, key=_ORIGINS.index)
        disjunctions = self.disjunctions | other.disjunctions
        return DraftScenario(guards, defines, constraints, origin, disjunctions)

    def substituted(self, values: Mapping[str, exp.Expr]) -> Self:
        parts = (tuple(exp.substituted(expr, values) for expr in part) for part in self.parts)
        guards, defines, constraints = parts
        return replace(self, guards=guards, defines=defines, constraints=constraints)


def split_post_condition(post: exp.Expr, results: Set[str]) -> list[DraftScenario]:
    """The scenarios of a post-condition. `results` are the variables that no guard can have."""
    splitter = _ScenarioSplitter(results)
    ways = post.operands if isinstance(post, exp.Gate) and post.kind == "or" else ()
    if ways and splitter.has_guard(post):
        return _within_limit(draft for way in ways for draft in split_post_condition(way, results))
    return splitter.split(post)


def _within_limit(drafts: Iterable[DraftScenario]) -> list[DraftScenario]:
    """The drafts as a list. Raises `InputError` if there are more than the limit."""
    first = [*itertools.islice(drafts, limits.SCENARIOS + 1)]
    if len(first) > limits.SCENARIOS:
        message = f"the post-condition has more than {limits.SCENARIOS} scenarios"
        hint = "split the process, or move choices into functions"
        raise refusal("too-large", message, hint=hint)
    return first


class _ScenarioSplitter:
    def __init__(self, results: Set[str], *, defined_anyway: bool = False) -> None:
        """`defined_anyway`: another conjunct defines a result, so an implication leaves no gap."""
        self._results, self._defined_anyway = results, defined_anyway

    def _is_guard(self, expr: exp.Expr) -> bool:
        return self._results.isdisjoint(exp.names_in(expr))

    def has_guard(self, expr: exp.Expr) -> bool:
        """Whether some operand or test of the expression is free of results."""
        if isinstance(expr, exp.Conditional):
            return self._is_guard(expr.test)
        connects = isinstance(expr, exp.Not) or (isinstance(expr, exp.Gate) and expr.kind != "iff")
        return self._is_guard(expr) or (connects and any(map(self.has_guard, exp.children(expr))))

    def split(self, expr: exp.Expr) -> list[DraftScenario]:
        if self._is_guard(expr):
            return [DraftScenario(guards=(*exp.conjuncts(expr),))]
        match expr if self.has_guard(expr) else None:
            case exp.Gate("or", operands):
                ways = (draft for operand in operands for draft in self.split(operand))
                return _within_limit(
                    way & DraftScenario(disjunctions=frozenset([(expr, bool(way.guards))]))
                    for way in ways
                )
            case exp.Gate("and" | "implies"):
                return self._conjunction(exp.conjuncts(expr))
            case exp.Conditional(test, then, otherwise):
                return [*self._under(test, then), *self._under(negated(test), otherwise)]
            case exp.Not(exp.Gate("and" | "or" as kind, operands)):
                negations = tuple(map(negated, operands))
                return self.split(exp.Gate("or" if kind == "and" else "and", negations))
        return [DraftScenario(defines=(expr,))]

    def _under(self, test: exp.Expr, expr: exp.Expr) -> list[DraftScenario]:
        """The scenarios of an expression, each with `test` added to its guards."""
        drafts = [] if expr in (exp.FALSE, exp.UNDEFINED) else self.split(expr)
        return [DraftScenario(guards=(*exp.conjuncts(test),)) & draft for draft in drafts]

    def _as_implication(self, expr: exp.Expr) -> exp.Expr:
        """`G or D`, or `not (G and D)`, as an implication; any other expression as it is."""
        match expr if not self._is_guard(expr) else None:
            case exp.Not(exp.Gate("and", operands)):
                return self._as_implication(exp.Gate("or", (*map(negated, operands),)))
            case exp.Gate("or", operands) if guards := [*filter(self._is_guard, operands)]:
                rest = exp.disjunction(*(operand for operand in operands if operand not in guards))
                return exp.Gate("implies", (exp.conjunction(*map(negated, guards)), rest))
        return expr

    def _is_guarded_implication(self, expr: exp.Expr) -> bool:
        implies = isinstance(expr, exp.Gate) and expr.kind == "implies"
        return implies and self._is_guard(exp.children(expr)[0]) and not self._is_guard(expr)

    def _conjunction(self, parts: list[exp.Expr]) -> list[DraftScenario]:
        parts = [*map(self._as_implication, parts)]
        rules = [part for part in parts if self._is_guarded_implication(part)]
        rest = [part for part in parts if part not in rules]

        def beside(excluded: exp.Expr | None) -> _ScenarioSplitter:
            defines = any(not self._is_guard(part) for part in rest if part is not excluded)
            return _ScenarioSplitter(self._results, defined_anyway=self._defined_anyway or defines)

        factors = [
            [DraftScenario(defines=(part,))]
            if self._is_result_implication(part)
            else beside(part).split(part)
            for part in rest
        ]
        factors += [beside(None)._implications(rules)] if rules else []
        combined = sum(len(factor) > 1 for factor in factors) > 1
        drafts = [DraftScenario(origin="derived" if combined else "written")]
        for factor in factors:
            drafts = _within_limit(first & second for first in drafts for second in factor)
        return drafts

    def _is_result_implication(self, expr: exp.Expr) -> bool:
        """Whether it is an implication that mentions a result."""
        return isinstance(expr, exp.Gate) and expr.kind == "implies" and not self._is_guard(expr)

    def _implications(self, rules: list[exp.Expr]) -> list[DraftScenario]:
        """A scenario for each of `(G1 => D1) and (G2 => D2)`, in which the others hold too."""
        drafts = []
        for rule in rules:
            others = tuple(other for other in rules if other is not rule)
            rest = DraftScenario(constraints=others, origin="implied")
            drafts += [draft & rest for draft in self._under(*exp.children(rule))]
        none = negated(exp.disjunction(*(exp.children(rule)[0] for rule in rules)))
        return drafts + [DraftScenario(guards=(none,), origin="derived")] * self._defined_anyway


def others_scenario(earlier: Iterable[DraftScenario], defines: exp.Expr) -> DraftScenario:
    """The `others` scenario, whose guard is that no earlier one holds."""
    guard = negated(exp.disjunction(*(exp.conjunction(*draft.guards) for draft in earlier)))
    return DraftScenario((*exp.conjuncts(guard),), (defines,), origin="others")
