"""The coverage of a function's paths."""

import ast
from collections.abc import Iterator
from functools import cache

from casewright.model.coverage import FunctionCoverage, PathCoverage
from casewright.model.suites import Status
from casewright.sources.python.decisions import position
from casewright.sources.python.outline import Scope, first_line, header_lines, is_silent
from casewright.sources.python.paths import (
    Block,
    Region,
    Route,
    Step,
    Way,
    digits,
    regions_in,
    routes,
    steps_in,
    uncut,
)
from casewright.sources.python.scoring.pragmas import Pragma
from casewright.sources.python.scoring.survey import Survey

_NAMES = {"loop": "the loop", "finally": "the `finally`", "block": "the block"}


def score_function(survey: Survey, scope: Scope) -> FunctionCoverage | None:
    """None for a stub, and for a function that is excluded."""
    node, body, waivers = scope.node, scope.body, survey.waivers
    if all(map(is_silent, node.body)) or waivers.excludes(*body.segments):
        return None
    steps = steps_in(*body.segments)
    loops = {step.inner: step.node for step in steps if step.inner and step.inner.kind == "loop"}
    header = range(0) if isinstance(node, ast.Module) else header_lines(node)
    every, paths = regions_in(body), list[PathCoverage]()
    for region in (each for each in every if each.counted and not waivers.excludes(*each.segments)):
        owner = loops.get(region) or region.first
        for segment, first in zip(region.segments, region.starts(), strict=True):
            if first is not region.first:
                name, opening = f"the part from line {first.lineno}", header_lines(first)
            elif region is body:
                name, opening = "", header or header_lines(first)
            else:
                name, opening = f"{_NAMES[region.kind]} at line {owner.lineno}", header_lines(owner)
            paths += _Segment(survey, scope, segment, position(first)).paths(name, opening)
    start = getattr(node, "lineno", first_line(node.body[0]))
    return FunctionCoverage(
        name=scope.name or "<module>",
        lines=range(start, (node.body[-1].end_lineno or 0) + 1),
        entered=any(map(waivers.ran, node.body)),
        paths=tuple(paths),
        uncut=_uncut(every),
    )


def _uncut(regions: list[Region]) -> int | None:
    if not any(region.kind == "block" or len(region.segments) > 1 for region in regions):
        return None
    own, *inner = (uncut(*region.segments).total for region in regions if region.kind != "block")
    return own + sum(each for each in inner if each > 1)


class _Segment:
    def __init__(self, survey: Survey, scope: Scope, block: Block, key: str) -> None:
        self._text, self._waivers, self._prover = survey.text, survey.waivers, survey.prover(scope)
        self._key, self._ran = key, survey.facts.paths.get(key, set())
        self._routes = {digits(route): route for route in routes(block)}
        self._done = [_choices(route) for path, route in self._routes.items() if path in self._ran]
        self._taken = {way for ways in self._done for way in ways}
        self._first = next((s.node for s in block if s.node and not is_silent(s.node)), None)

    def paths(self, region: str, opening: range) -> Iterator[PathCoverage]:
        counted = self._counted() if self._waivers else self._routes
        words, lines = cache(self._words), cache(self._lines)
        for distance, path in sorted((self._distance(r), path) for path, r in counted.items()):
            route = counted[path]
            status, reason = self._settle(path, route, opening)
            yield PathCoverage(
                region=region,
                segment=self._key,
                digits=path,
                text=", ".join(words(step, way) for step, way in route if way and way.digit),
                lines=(opening, *(each for step, way in route for each in lines(step, way))),
                status=status,
                distance=distance,
                reason=reason,
            )

    def _settle(self, path: str, route: Route, opening: range) -> tuple[Status, str | None]:
        if path in self._ran:
            return Status.COVERED, None
        # Where a pragma has merged paths, one stands for others that a proof does not speak of.
        stands_alone = not self._waivers or not any(
            self._waivers.excludes_step(s) for s, w in route if w and w.digit
        )
        if self._prover and stands_alone and (why := self._prover.against_path(route)):
            return Status.INFEASIBLE, why
        if self._waivers and (pragma := self._justifying(path, route, opening)):
            return Status.JUSTIFIED, self._waivers.use(pragma)
        return Status.MISSING, None

    def _distance(self, route: Route) -> int:
        """In choices, from the nearest path that ran."""
        choices = _choices(route)
        return min((len(choices ^ each) for each in self._done), default=0)

    def _counted(self) -> dict[str, Route]:
        """Paths that differ only inside excluded statements count as one."""
        alike: dict[frozenset[Way], str] = {}
        for path, route in self._routes.items():
            choices = [(step, way) for step, way in route if way and way.digit]
            kept = [(step, way) for step, way in choices if not self._waivers.excludes_step(step)]
            last = next((step for step, _ in reversed(route) if step.node), route[-1][0])
            ends_inside = (
                len(kept) < len(choices)
                and route[-1][0].halts
                and self._waivers.excludes_step(last)
            )
            if not ends_inside and not any(self._is_waived(*each) for each in kept):
                key = frozenset(way for _, way in kept)
                if key not in alike or path in self._ran:
                    alike[key] = path
        return {path: self._routes[path] for path in alike.values()}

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
