"""What is excluded or justified in one file; docs/python-reports.md has the rules."""

import ast
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from functools import cache

from casewright.model.coverage import Extent
from casewright.sources.python.decisions import Site, fixed_truth, is_main_guard, position
from casewright.sources.python.outline import (
    Function,
    Scope,
    blocks_of,
    first_line,
    header_lines,
    is_silent,
)
from casewright.sources.python.paths import Block, Step, Way, steps_in
from casewright.sources.python.scoring.pragmas import Kind, Pragma


class Waivers:
    def __init__(
        self,
        module: ast.Module,
        scopes: Sequence[Scope],
        pragmas: Mapping[int, list[Pragma]],
        ran: Set[str],
    ) -> None:
        self._pragmas, self._ran, self._used = pragmas, ran, set[Pragma]()
        self.counted: list[ast.stmt] = []
        self.excluded: set[ast.stmt] = set()
        self._enclosed: set[ast.stmt] = set()
        """The statements in blocks that are excluded whole."""
        self.blanket: dict[ast.stmt, Pragma] = {}
        """For statements in a function or a block that is justified whole."""
        self._visit(module.body, excluded=False, blanket=None)
        self._rest: dict[Step, Block] = {}
        """The code after a statement that only one path gets through."""
        self._ways: dict[ast.expr, list[tuple[Step, Way]]] = {}
        """By the test that chooses among them."""
        for segment in (segment for scope in scopes if pragmas for segment in scope.body.segments):
            self._link(segment, [])
        self.excludes_step, self.excludes_way = (
            cache(self._excludes_step),
            cache(self._excludes_way),
        )
        self.justifying_way = cache(self._justifying_way)

    def __bool__(self) -> bool:
        return bool(self._pragmas)

    def ran(self, node: ast.stmt) -> bool:
        return position(node) in self._ran

    def on(self, lines: range, kind: Kind, path: str | None = None) -> Pragma | None:
        """The first such pragma on these lines. One that names paths is only for those."""
        found = (
            each for line in lines for each in self._pragmas.get(line, ()) if each.kind == kind
        )
        return next((p for p in found if (not p.paths if path is None else path in p.paths)), None)

    def on_statement(self, node: ast.stmt) -> Pragma | None:
        """What justifies it. Inside a decision of several lines, a pragma is for conditions."""
        for line in header_lines(node):
            pragma = self.on(range(line, line + 1), "justify")
            if pragma and (_is_above(pragma, node) or not _splits_decision(node, line)):
                return pragma
        return None

    def use(self, pragma: Pragma) -> str:
        self._used.add(pragma)
        return pragma.reason

    @property
    def idle(self) -> list[Pragma]:
        ours = (each for some in self._pragmas.values() for each in some if each.kind == "justify")
        return [each for each in ours if each not in self._used]

    def justifying(self, node: ast.stmt) -> Pragma | None:
        return self.blanket.get(node) or self.on_statement(node) if self else None

    def _visit(self, block: Sequence[ast.stmt], *, excluded: bool, blanket: Pragma | None) -> None:
        for node in (each for each in block if not is_silent(each)):
            header = header_lines(node) if self else range(0)
            marked = bool(header and self.on(header, "no cover"))
            (self.excluded.add if excluded or marked else self.counted.append)(node)
            if excluded:
                self._enclosed.add(node)
            if blanket:
                self.blanket[node] = blanket
            for opening, inner in _blocks(node):
                own = marked and (inner is getattr(node, "body", inner))
                dropped = (
                    excluded or own or _is_dead(node, inner) or bool(self.on(opening, "no cover"))
                )
                given = blanket or (self._blanket(node, opening, inner) if self else None)
                self._visit(inner, excluded=dropped, blanket=given)

    def _blanket(self, node: ast.stmt, opening: range, block: Sequence[ast.stmt]) -> Pragma | None:
        header = self.on_statement(node)
        if isinstance(node, Function | ast.ClassDef):
            return header
        if any(map(self.ran, block)):
            return None
        return self.on(opening, "justify") or (header if self.ran(node) else None)

    def excludes(self, *blocks: Block) -> bool:
        """Whether they have statements, and all are excluded."""
        statements = _statements(blocks)
        return bool(statements) and self.excluded.issuperset(statements)

    def _link(self, block: Block, after: Block) -> None:
        for at, step in enumerate(block):
            if isinstance(step.node, ast.If | ast.Match) and step.count.onward == 1:
                self._rest[step] = block[at + 1 :] or after
            if step.test:
                self._ways[step.test.node] = [(step, way) for way in step.ways]
            for way in step.ways:
                if isinstance(way.clause, ast.match_case) and way.clause.guard:
                    self._ways[way.clause.guard] = [(step, way)]
                for inside in way.blocks:
                    self._link(inside, self._rest.get(step, []))
            for inside in step.inner.segments if step.inner else ():
                self._link(inside, [])

    def _leads_to(self, step: Step, way: Way) -> list[Sequence[Block]]:
        """Each piece of code that a path cannot avoid once it goes this way."""
        if not way.digit:
            return []
        own = way.blocks if _statements(way.blocks) else [self._rest.get(step, [])]
        loop = step.inner if step.inner and step.inner.kind == "loop" and way.digit != "0" else None
        return [own, loop.segments] if loop else [own]

    def _excludes_step(self, step: Step) -> bool:
        ways = [way for way in step.ways if way.digit]
        return self.excludes([step]) or (
            bool(ways) and all(self.excludes_way(step, w) for w in ways)
        )

    def _excludes_way(self, step: Step, way: Way) -> bool:
        return any(
            self.excludes(*blocks) and _closed(blocks, self._enclosed.__contains__)
            for blocks in self._leads_to(step, way)
        )

    def _justifying_way(self, step: Step, way: Way) -> Pragma | None:
        """If it leads only to code that did not run, and all of that is justified."""
        for blocks in self._leads_to(step, way):
            statements = (each for each in _statements(blocks) if each not in self.excluded)
            pragmas = [
                None if self.ran(statement) else self.justifying(statement)
                for statement in statements
            ]
            if pragmas and all(pragmas) and _closed(blocks, self.blanket.__contains__):
                return pragmas[0]
        return None

    def counts(self, site: Site) -> bool:
        if site.statement in self.excluded or not self:
            return site.statement not in self.excluded
        node = site.setting.string or site.node
        lines = (
            header_lines(site.statement)
            if site.governs
            else range(node.lineno, (node.end_lineno or 0) + 1)
        )
        barred = any(self.excludes_way(*each) for each in self._ways.get(site.node, ()))
        return not barred and not self.on(lines, "no branch")

    def justifying_conditions(
        self, site: Site, extents: Sequence[Extent], *, evaluated: bool
    ) -> list[Pragma | None]:
        """Each needs both outcomes. So once one was seen, justifying the other will do."""
        if not self:
            return [None] * len(extents)
        own = self.on_statement(site.statement)
        ways = (self.justifying_way(*each) for each in self._ways.get(site.node, ()) if evaluated)
        shared = own if own and (site.governs or _is_above(own, site.statement)) else None
        shared = shared or self.blanket.get(site.statement) or next(filter(None, ways), None)
        return [self.on(extent.lines, "justify") or shared for extent in extents]


def _is_above(pragma: Pragma, node: ast.stmt) -> bool:
    return (pragma.place.line or 0) < node.lineno


def _splits_decision(node: ast.stmt, line: int) -> bool:
    own = (
        node
        for child in ast.iter_child_nodes(node)
        if isinstance(child, ast.expr)
        for node in ast.walk(child)
    )
    spans = (
        range(each.lineno, (each.end_lineno or 0) + 1)
        for each in own
        if isinstance(each, ast.BoolOp)
    )
    return any(line in span and len(span) > 1 for span in spans)


def _closed(blocks: Iterable[Block], is_enclosed: Callable[[ast.stmt], bool]) -> bool:
    """Whether no path gets through on tests alone, as past an `if` that has no `else`."""

    def closes(step: Step) -> bool:
        if not step.node:
            return bool(step.inner and _closed(step.inner.segments, is_enclosed))
        ways = (_closed(way.blocks, is_enclosed) for way in step.ways if way.digit is not None)
        return not is_silent(step.node) and (is_enclosed(step.node) or all(ways))

    return any(closes(step) for block in blocks for step in block)


def _statements(blocks: Iterable[Block]) -> list[ast.stmt]:
    return [step.node for step in steps_in(*blocks) if step.node and not is_silent(step.node)]


def _blocks(node: ast.stmt) -> Iterator[tuple[range, list[ast.stmt]]]:
    """Each block of a statement, after the lines of its `else`, `except`, `case` or `finally`."""
    blocks = blocks_of(node)
    start = header_lines(node).stop if blocks else 0
    for block in blocks:
        yield range(start, first_line(block[0])), block
        start = (block[-1].end_lineno or 0) + 1


def _is_dead(node: ast.stmt, block: Sequence[ast.stmt]) -> bool:
    if isinstance(node, ast.While):
        return block is node.body and fixed_truth(node.test) is False
    if not isinstance(node, ast.If) or is_main_guard(node.test):
        return False
    return fixed_truth(node.test) is (block is not node.body)
