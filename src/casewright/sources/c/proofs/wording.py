"""Puts the parts of a proof into words."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from casewright.core.values import listed
from casewright.model.c_types import IntegerType
from casewright.sources.c.building.unit import Precondition
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.proofs.conflicts import Conjunction, Either, Outcome
from casewright.sources.c.proofs.events import (
    Defined,
    Inductive,
    LoopBound,
    LoopSite,
    Operands,
    Premise,
    Scope,
)
from casewright.sources.c.symbolic.trace import Site
from casewright.sources.c.syntax.tree import Span

Quote = Callable[[str, Span], tuple[str, int]]
"""The source text and the line of a span of the function with this name."""
_MOST_INVARIANTS = 8


class Wording:
    def __init__(self, quote: Quote | None) -> None:
        self._quote = quote

    def _located(self, site: Site) -> tuple[str, int]:
        procedure, span = site
        if not procedure.outline:
            return " ".join(procedure.text[span.start : span.end].split()), 0
        if self._quote:
            return self._quote(procedure.name, span)
        lines = procedure.text[span.start : span.end].splitlines()
        text = " ".join(" ".join(line for line in lines if not line.startswith("#")).split())
        number = procedure.outline.line
        for line in procedure.text[: span.start].split("\n")[:-1]:
            marker = re.match(r"#\s*(?:line )?(\d+)", line)
            number = int(marker[1]) if marker else number + 1
        return text, number

    def _place(self, site: Site) -> str:
        line = self._located(site)[1]
        return f"line {line}" if line else f"in `{site.procedure.name}`"

    def code(self, site: Site) -> str:
        return f"`{self._located(site)[0]}` ({self._place(site)})"

    def outcome(self, outcome: Outcome) -> str:
        words = ("not matching", "matching") if outcome.is_label else ("false", "true")
        site = outcome.site
        return f"`{self._located(site)[0]}` {words[outcome.value]} ({self._place(site)})"

    def _part(self, part: Outcome | Either) -> str:
        if isinstance(part, Outcome):
            return self.outcome(part)
        if len(part.options) == 1:
            sites = dict.fromkeys(
                each.site for each in part.options[0] if isinstance(each, Outcome)
            )
            return f"each way past {listed([*map(self.code, sites)])}"
        options = (listed([*map(self._part, each)]) for each in part.options)
        return f"(either {', or '.join(options)})"

    def conflict(self, parts: Conjunction, operands: Sequence[Operands] = ()) -> str:
        """`operands` are those of a single outcome, if constants and ranges always settle it."""
        if not parts:
            return "no run gets there"
        *others, last = parts
        if others:
            others.sort(key=lambda part: isinstance(part, Either))
            return f"{self._part(last)} conflicts with {listed([*map(self._part, others)])}"
        if isinstance(last, Either):
            return f"it needs {self._part(last)}, which the values there rule out"
        never = f"is never {str(last.value).lower()}"
        if last.is_label:
            never = "never matches" if last.value else "always matches"
        ranges = [*self._ranges(last.site, operands)]
        why = f", as {listed(ranges)}" if ranges else " with the values that reach it"
        return f"{self.code(last.site)} {never}{why}"

    def _ranges(self, site: Site, operands: Sequence[Operands]) -> Iterator[str]:
        if not operands:
            return
        left, right = (
            (min(each.low for each in side), max(each.high for each in side))
            for side in zip(*((each.left, each.right) for each in operands), strict=True)
        )
        if left[1] <= right[0] or right[1] <= left[0]:
            comparison = operands[0].comparison
            yield from self._range(site, "left", comparison.left, *left)
            yield from self._range(site, "right", comparison.right, *right)

    def _range(
        self, site: Site, side: str, value: ir.Expression, low: int, high: int
    ) -> Iterator[str]:
        while isinstance(value, ir.Convert) and _keeps_value(value):
            value = value.operand
        if isinstance(value, ir.Constant):
            return
        span = getattr(value, "span", ir.NO_SPAN)
        is_quoted = span != ir.NO_SPAN and not isinstance(value, ir.Convert)
        name = (
            f"`{self._located(site._replace(span=span))[0]}`" if is_quoted else f"its {side} side"
        )
        if low == high:
            yield f"{name} is {low} there"
        elif _range_of_type(value) == (low, high):
            yield f"the type of {name} holds only {low} to {high}"
        else:
            yield f"{name} is from {low} to {high} there"

    def _loop(self, site: LoopSite) -> str:
        place = self._place(Site(site.procedure, site.loop.start.span))
        return f"the loop {'on ' * place.startswith('line')}{place}"

    def bound(self, bound: LoopBound) -> str:
        return f"{self._loop(bound.site)} ends within {bound.turns} turns"

    def invariants(self, premises: Iterable[Premise]) -> Iterator[str]:
        scopes: dict[Scope, list[str]] = {}
        for each in premises:
            if isinstance(each, Inductive):
                scopes.setdefault(each.scope, []).append(
                    f"`{' || '.join(map(str, each.invariant))}`"
                )
        for scope, texts in scopes.items():
            if more := texts[_MOST_INVARIANTS:]:
                texts[_MOST_INVARIANTS:] = [f"{len(more)} more"]
            if scope:
                yield f"each turn of {self._loop(scope)} leaves {listed(texts)}"
            else:
                yield f"the program starts with {listed(texts)}, which each call from outside keeps"

    def assumptions(self, premises: Iterable[Premise]) -> Iterator[str]:
        for each in premises:
            if isinstance(each, Precondition):
                yield f"`{each.text}` holds at each call from outside"
            elif isinstance(each, Defined):
                verb, _, rest = each.failure.partition(" ")
                never = {"is": "is never", "does": "always"}.get(verb, f"never {verb}")
                rest = rest.replace("not fit", "fits") if verb == "does" else rest
                yield f"{self.code(each.site)} {never} {rest}".rstrip()


def _range_of_type(value: ir.Expression) -> tuple[int, int] | None:
    if not isinstance(value.type, IntegerType):
        return None
    machine = value.type.machine
    if isinstance(value, ir.Load) and value.bits:
        machine = replace(machine, bits=value.bits.width)
    return machine.low, machine.high


def _keeps_value(conversion: ir.Convert) -> bool:
    old, new = _range_of_type(conversion.operand), _range_of_type(conversion)
    return bool(old and new and new[0] <= old[0] and old[1] <= new[1])
