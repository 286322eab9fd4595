"""Splits a post-condition into functional scenarios, in the order in which they are written.

After S. Liu, "Agile-SOFL" (2024), section 7.2. Unlike there, nothing is merged, and a disjunction
of guards, or of definitions, is left whole.
"""

import itertools
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, replace
from typing import Literal

from casewright.core import limits
from casewright.core.diagnostics import refusal
from casewright.core.expressions import (
    FALSE,
    UNDEFINED,
    Conditional,
    Expr,
    Gate,
    Not,
    children,
    conjunction,
    conjuncts,
    disjunction,
    names_in,
    substituted,
)
from casewright.sources.sofl.finite_domains import negated


@dataclass(frozen=True, slots=True)
class Branch:
    guards: tuple[Expr, ...] = ()
    defines: tuple[Expr, ...] = ()
    besides: tuple[Expr, ...] = ()
    origin: Literal["written", "implied", "others", "derived"] = "written"
    choices: frozenset[tuple[Expr, bool]] = frozenset()

    def __and__(self, other: "Branch") -> "Branch":
        origin = max(
            self.origin, other.origin, key=["written", "implied", "derived", "others"].index
        )
        parts = (
            self.guards + other.guards,
            self.defines + other.defines,
            self.besides + other.besides,
        )
        return Branch(*parts, origin, self.choices | other.choices)

    def substituted(self, values: Mapping[str, Expr]) -> "Branch":
        parts = (self.guards, self.defines, self.besides)
        guards, defines, besides = (
            (*(substituted(expr, values) for expr in part),) for part in parts
        )
        return replace(self, guards=guards, defines=defines, besides=besides)


def branches(post: Expr, results: Set[str]) -> list[Branch]:
    """`results` are the variables that a guard cannot have."""
    splitter = _Splitter(results)
    ways = post.operands if isinstance(post, Gate) and post.kind == "or" else ()
    if ways and splitter.has_guard(post):
        return _few(draft for way in ways for draft in branches(way, results))
    return splitter.split(post)


def _few(every: Iterable[Branch]) -> list[Branch]:
    first = [*itertools.islice(every, limits.SCENARIOS + 1)]
    if len(first) > limits.SCENARIOS:
        message = f"the post-condition has more than {limits.SCENARIOS} scenarios"
        raise refusal(
            "too-large", message, hint="split the process, or move choices into functions"
        )
    return first


class _Splitter:
    def __init__(self, results: Set[str], *, defined_anyway: bool = False) -> None:
        """Where a conjunct beside it defines something, an implication leaves no gap."""
        self._results, self._defined_anyway = results, defined_anyway

    def _is_guard(self, expr: Expr) -> bool:
        return self._results.isdisjoint(names_in(expr))

    def has_guard(self, expr: Expr) -> bool:
        if isinstance(expr, Conditional):
            return self._is_guard(expr.test)
        connects = isinstance(expr, Not) or (isinstance(expr, Gate) and expr.kind != "iff")
        return self._is_guard(expr) or (connects and any(map(self.has_guard, children(expr))))

    def split(self, expr: Expr) -> list[Branch]:
        if self._is_guard(expr):
            return [Branch(guards=(*conjuncts(expr),))]
        match expr if self.has_guard(expr) else None:
            case Gate("or", operands):
                ways = (draft for operand in operands for draft in self.split(operand))
                return _few(
                    way & Branch(choices=frozenset([(expr, bool(way.guards))])) for way in ways
                )
            case Gate("and" | "implies"):
                return self._conjunction(conjuncts(expr))
            case Conditional(test, then, otherwise):
                return [*self._under(test, then), *self._under(negated(test), otherwise)]
            case Not(Gate("and" | "or" as kind, operands)):
                return self.split(
                    Gate("or" if kind == "and" else "and", (*map(negated, operands),))
                )
        return [Branch(defines=(expr,))]

    def _under(self, test: Expr, expr: Expr) -> list[Branch]:
        own = [] if expr in (FALSE, UNDEFINED) else self.split(expr)
        return [Branch(guards=(*conjuncts(test),)) & draft for draft in own]

    def _as_rule(self, expr: Expr) -> Expr:
        """`G or D`, and `not (G and D)`, are implications."""
        match expr if not self._is_guard(expr) else None:
            case Not(Gate("and", operands)):
                return self._as_rule(Gate("or", (*map(negated, operands),)))
            case Gate("or", operands) if guards := [*filter(self._is_guard, operands)]:
                rest = disjunction(*(operand for operand in operands if operand not in guards))
                return Gate("implies", (conjunction(*map(negated, guards)), rest))
        return expr

    def _is_rule(self, expr: Expr) -> bool:
        implies = isinstance(expr, Gate) and expr.kind == "implies"
        return implies and self._is_guard(children(expr)[0]) and not self._is_guard(expr)

    def _conjunction(self, parts: list[Expr]) -> list[Branch]:
        parts = [*map(self._as_rule, parts)]
        rules = [part for part in parts if self._is_rule(part)]
        rest = [part for part in parts if part not in rules]

        def beside(own: Expr | None) -> _Splitter:
            defines = any(not self._is_guard(part) for part in rest if part is not own)
            return _Splitter(self._results, defined_anyway=self._defined_anyway or defines)

        factors = [
            [Branch(defines=(part,))]
            if self._is_odd_implication(part)
            else beside(part).split(part)
            for part in rest
        ]
        factors += [beside(None)._rules(rules)] if rules else []
        combined = sum(len(factor) > 1 for factor in factors) > 1
        found = [Branch(origin="derived" if combined else "written")]
        for factor in factors:
            found = _few(first & second for first in found for second in factor)
        return found

    def _is_odd_implication(self, expr: Expr) -> bool:
        """One whose premise is about a result."""
        return isinstance(expr, Gate) and expr.kind == "implies" and not self._is_guard(expr)

    def _rules(self, rules: list[Expr]) -> list[Branch]:
        """Each of `(G1 => D1) and (G2 => D2)` is a scenario, in which the others hold too."""
        found = []
        for rule in rules:
            others = Branch(
                besides=(*(other for other in rules if other is not rule),), origin="implied"
            )
            found += [draft & others for draft in self._under(*children(rule))]
        none = negated(disjunction(*(children(rule)[0] for rule in rules)))
        return found + [Branch(guards=(none,), origin="derived")] * self._defined_anyway


def others(earlier: Iterable[Branch], defines: Expr) -> Branch:
    guard = negated(disjunction(*(conjunction(*draft.guards) for draft in earlier)))
    return Branch((*conjuncts(guard),), (defines,), origin="others")
