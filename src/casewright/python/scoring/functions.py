"""The coverage of a function's paths."""

import ast
from collections.abc import Iterator, Set
from functools import cache

from casewright.core.coverage import FunctionCoverage, PathCoverage
from casewright.core.suites import Status
from casewright.python.decisions import position
from casewright.python.outline import Scope, first_line, header_lines, is_silent
from casewright.python.paths import (
    Block,
    Route,
    Step,
    Way,
    digits,
    regions_in,
    routes,
    steps_in,
    uncut,
)
from casewright.python.recording.facts import Facts
from casewright.python.scoring.pragmas import Pragma
from casewright.python.scoring.text import Text
from casewright.python.scoring.waivers import Waivers

_NAMES = {"loop": "the loop", "finally": "the `finally`", "block": "the block"}


def score_function(
    scope: Scope, facts: Facts, text: Text, waivers: Waivers
) -> FunctionCoverage | None:
    """None for a stub, and for a function that is excluded."""
    node, body = scope.node, scope.body
    if all(map(is_silent, node.body)) or waivers.excludes(*body.segments):
        return None
    loops = {
        s.inner: s.node for s in steps_in(*body.segments) if s.inner and s.inner.kind == "loop"
    }
    header = range(0) if isinstance(node, ast.Module) else header_lines(node)
    regions = [r for r in regions_in(body) if r.counted and not waivers.excludes(*r.segments)]
    paths: list[PathCoverage] = []
    for region in regions:
        owner = loops.get(region) or region.first
        for segment, first in zip(region.segments, region.starts(), strict=True):
            if first is not region.first:
                name, opening = f"the part from line {first.lineno}", header_lines(first)
            elif region is body:
                name, opening = "", header or header_lines(first)
            else:
                name, opening = f"{_NAMES[region.kind]} at line {owner.lineno}", header_lines(owner)
            paths += _Segment(
                segment, facts.paths.get(position(first), set()), text, waivers
            ).paths(name, opening)
    whole = sum(
        uncut(*r.segments).total
        for r in regions_in(body)
        if r.kind != "block" and (r.counted or uncut(*r.segments).total > 1)
    )
    cut = any(r.kind == "block" or len(r.segments) > 1 for r in regions)
    return FunctionCoverage(
        name=scope.name or "<module>",
        lines=range(
            getattr(node, "lineno", first_line(node.body[0])), (node.body[-1].end_lineno or 0) + 1
        ),
        entered=any(map(waivers.ran, node.body)),
        paths=tuple(paths),
        uncut=whole if cut else None,
    )


class _Segment:
    def __init__(self, block: Block, ran: Set[str], text: Text, waivers: Waivers) -> None:
        self._ran, self._text, self._waivers = ran, text, waivers
        self._routes = {digits(route): route for route in routes(block)}
        self._done = [_choices(route) for path, route in self._routes.items() if path in ran]
        self._taken = {way for ways in self._done for way in ways}
        self._first = next(
            (step.node for step in block if step.node and not is_silent(step.node)), None
        )
        for method in ("_words", "_lines", "_is_excluded", "_is_waived", "_excuse"):
            setattr(self, method, cache(getattr(self, method)))

    def paths(self, region: str, opening: range) -> Iterator[PathCoverage]:
        counted = self._counted() if self._waivers else self._routes
        for distance, path in sorted((self._distance(r), path) for path, r in counted.items()):
            route = counted[path]
            status, reason = Status.COVERED if path in self._ran else Status.MISSING, None
            if (
                status == Status.MISSING
                and self._waivers
                and (pragma := self._justifying(path, route, opening))
            ):
                status, reason = Status.JUSTIFIED, self._waivers.use(pragma)
            yield PathCoverage(
                region=region,
                digits=path,
                text=", ".join(self._words(step, way) for step, way in route if way and way.digit),
                lines=(
                    opening,
                    *(lines for step, way in route for lines in self._lines(step, way)),
                ),
                status=status,
                distance=distance,
                reason=reason,
            )

    def _distance(self, route: Route) -> int:
        """In choices, from the nearest path that ran."""
        choices = _choices(route)
        return min((len(choices ^ each) for each in self._done), default=0)

    def _counted(self) -> dict[str, Route]:
        """Paths that differ only inside excluded statements count as one."""
        alike: dict[frozenset[Way], str] = {}
        for path, route in self._routes.items():
            choices = [(step, way) for step, way in route if way and way.digit]
            kept = [(step, way) for step, way in choices if not self._is_excluded(step)]
            last = next((step for step, _ in reversed(route) if step.node), route[-1][0])
            ends_inside = (
                len(kept) < len(choices) and route[-1][0].halts and self._is_excluded(last)
            )
            if not ends_inside and not any(self._is_waived(*each) for each in kept):
                key = frozenset(way for _, way in kept)
                if key not in alike or path in self._ran:
                    alike[key] = path
        return {path: self._routes[path] for path in alike.values()}

    def _is_excluded(self, step: Step) -> bool:
        ways = [way for way in step.ways if way.digit]
        waivers = self._waivers
        return waivers.excludes([step]) or (
            bool(ways) and all(waivers.excludes_way(step, w) for w in ways)
        )

    def _is_waived(self, step: Step, way: Way) -> bool:
        partial = self._is_shunned(step, way) and self._waivers.on(_header(step, way), "no branch")
        return bool(partial) or self._waivers.excludes_way(step, way)

    def _is_shunned(self, step: Step, way: Way) -> bool:
        """Whether paths ran through the statement, but none by this way."""
        return way not in self._taken and not self._taken.isdisjoint(step.ways)

    def _excuse(self, step: Step, way: Way) -> Pragma | None:
        waivers, own = self._waivers, None
        if step.node and self._is_shunned(step, way):
            own = (
                waivers.on(_header(step, way), "justify")
                if way.clause
                else waivers.on_statement(step.node)
            )
        return own or waivers.justifying_way(step, way)

    def _justifying(self, path: str, route: Route, opening: range) -> Pragma | None:
        named = self._waivers.on(opening, "justify", path)
        excuses = (self._excuse(step, way) for step, way in route if way and way.digit)
        blanket = self._waivers.blanket.get(self._first) if self._first else None
        return named or blanket or next(filter(None, excuses), None)

    def _words(self, step: Step, way: Way) -> str:
        line, quote = _header(step, way).start, self._text.quote
        match way.clause, step.node:
            case ast.match_case(pattern), _:
                return f"line {line} `case {quote(pattern)}` {way.meaning}"
            case ast.ExceptHandler(kind), _:
                return (
                    f"line {line} `{f'except {quote(kind)}' if kind else 'except'}` {way.meaning}"
                )
            case _, ast.If(test):
                return f"line {line} `{quote(test)}` {way.meaning}"
        return f"line {line} {way.meaning}"

    def _lines(self, step: Step, way: Way | None) -> tuple[range, ...]:
        if not step.node or is_silent(step.node):
            return ()
        lines = [header_lines(step.node), *([_header(step, way)] if way and way.clause else ())]
        inner = step.inner
        if inner and not inner.counted and not (inner.kind == "loop" and way and way.digit == "0"):
            lines += (header_lines(each.node) for each in steps_in(*inner.segments) if each.node)
        return tuple(lines)


def _choices(route: Route) -> frozenset[Way]:
    return frozenset(way for _, way in route if way and way.digit)


def _header(step: Step, way: Way) -> range:
    """The lines at which the way is chosen."""
    match way.clause:
        case ast.match_case(pattern=start, body=body) | (ast.ExceptHandler(body=body) as start):
            return range(start.lineno, max(start.lineno + 1, first_line(body[0])))
    assert step.node
    return header_lines(step.node)
