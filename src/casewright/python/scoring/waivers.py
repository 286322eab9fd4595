"""What is excluded or justified in one file; docs/python-reports.md has the rules."""

import ast
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set

from casewright.python.decisions import fixed_truth, is_main_guard, position
from casewright.python.outline import Function, first_line, header_lines, is_silent
from casewright.python.paths import Block, Step, Way, steps_in
from casewright.python.scoring.pragmas import Kind, Pragma


class Waivers:
    def __init__(
        self, module: ast.Module, pragmas: Mapping[int, list[Pragma]], ran: Set[str]
    ) -> None:
        self._pragmas, self._ran, self._used = pragmas, ran, set[Pragma]()
        self.counted: list[ast.stmt] = []
        self.excluded: set[ast.stmt] = set()
        self.blanket: dict[ast.stmt, Pragma] = {}
        """For statements in a function or a block that is justified whole."""
        self._visit(module.body, excluded=False, blanket=None)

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
        """What justifies it. Inside a test of several lines, a pragma is only for conditions."""
        test = node.test if isinstance(node, ast.If | ast.While) else None
        split = range(test.lineno, (test.end_lineno or 0) + 1) if test else range(0)
        for line in header_lines(node):
            if pragma := self.on(range(line, line + 1), "justify"):
                above = (pragma.place.line or 0) < node.lineno
                if above or len(split) == 1 or line not in split:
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

    def excludes_way(self, step: Step, way: Way) -> bool:
        return bool(way.digit) and self.excludes(*_blocks_on(step, way))

    def justifying_way(self, step: Step, way: Way) -> Pragma | None:
        """If nothing on the way ran, and all of it is justified."""
        statements = [s for s in _statements(_blocks_on(step, way)) if s not in self.excluded]
        pragmas = [None if self.ran(each) else self.justifying(each) for each in statements]
        return pragmas[0] if way.digit and pragmas and all(pragmas) else None


def _blocks_on(step: Step, way: Way) -> tuple[Block, ...]:
    looped = step.inner and step.inner.kind == "loop" and way.digit != "0"
    return (*way.blocks, *step.inner.segments) if step.inner and looped else way.blocks


def _statements(blocks: Iterable[Block]) -> list[ast.stmt]:
    return [step.node for step in steps_in(*blocks) if step.node and not is_silent(step.node)]


def _blocks(node: ast.stmt) -> Iterator[tuple[range, list[ast.stmt]]]:
    """Each block of a statement, after the lines of its `else`, `except`, `case` or `finally`."""
    fields = vars(node)
    if "body" not in fields and "cases" not in fields:
        return
    clauses = (each.body for each in (*fields.get("handlers", ()), *fields.get("cases", ())))
    start = header_lines(node).stop
    for block in (fields.get("body"), *clauses, fields.get("orelse"), fields.get("finalbody")):
        if block:
            yield range(start, first_line(block[0])), block
            start = block[-1].end_lineno + 1


def _is_dead(node: ast.stmt, block: Sequence[ast.stmt]) -> bool:
    if not isinstance(node, ast.If) or is_main_guard(node.test):
        return False
    return fixed_truth(node.test) is (block is not node.body)
