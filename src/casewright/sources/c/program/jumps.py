"""Knows where each jump of a function goes, and which `cleanup` functions run on the way."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.emitter import Emitter
from casewright.sources.c.program.instructions import Label, Procedure, Variable
from casewright.sources.c.program.nodes import Unsupported
from casewright.sources.c.syntax.libclang import CursorKind, Node


class _Cleanup(NamedTuple):
    variable: Variable
    function: Procedure
    scope: range
    """The offsets of the text in which the variable lives."""


class _Target(NamedTuple):
    label: Label
    offset: int


class Jumps:
    def __init__(self, out: Emitter) -> None:
        self._out, self.end = out, Label()
        self.labels = defaultdict[int, Label](Label)
        """By where each starts."""
        self._targets: dict[int, _Target | None] = {CursorKind.RETURN: _Target(self.end, -1)}
        """Those of `break`, `continue` and `return`."""
        self._cleanups: list[_Cleanup] = []
        self._scope_ends: list[int] = []

    @contextmanager
    def scope(self, node: Node) -> Iterator[None]:
        outer = len(self._cleanups)
        self._scope_ends.append(node.end)
        try:
            yield
            for cleanup in reversed(self._cleanups[outer:]):
                self._run(cleanup)
        finally:
            del self._cleanups[outer:], self._scope_ends[-1]

    def add_cleanup(self, declaration: Node, variable: Variable, function: Procedure) -> None:
        scope = range(declaration.end, self._scope_ends[-1])
        self._cleanups.append(_Cleanup(variable, function, scope))

    def _run(self, cleanup: _Cleanup) -> None:
        out, (variable, function, _) = self._out, cleanup
        address = out.address_of(out.whole(variable), out.types.pointer_to(variable.type))
        out.call(out.address_of_named(function), [address], function.type.result, ir.NO_SPAN)

    @contextmanager
    def inside(self, body: Node, end: Label, next_turn: Label | None = None) -> Iterator[None]:
        """Let `break`, and in a loop `continue`, leave a body."""
        labels = {CursorKind.BREAK: end, CursorKind.CONTINUE: next_turn}
        with self._with({kind: _Target(to, body.start) for kind, to in labels.items() if to}):
            yield

    @contextmanager
    def in_loop_header(self) -> Iterator[None]:
        """Refuse `break` and `continue`, since gcc and clang take them for different loops."""
        with self._with({CursorKind.BREAK: None, CursorKind.CONTINUE: None}):
            yield

    @contextmanager
    def _with(self, targets: dict[int, _Target | None]) -> Iterator[None]:
        outer, self._targets = self._targets, self._targets | targets
        try:
            yield
        finally:
            self._targets = outer

    def leave(self, jump: Node) -> None:
        """Lower the jump of a `break`, a `continue` or a `return`."""
        if not (target := self._targets.get(jump.kind)):
            raise Unsupported("a jump out of the header of a loop")
        self._jump(target)

    def go_to(self, label_start: int) -> None:
        self._jump(_Target(self.labels[label_start], label_start))

    def go_to_any(self, label_starts: list[int]) -> None:
        """Jump to any one of some labels, or go on."""
        for start in label_starts:
            self._out.emit(ir.Jump(other := Label(), ir.Unknown(self._out.types.int)))
            self.go_to(start)
            self._out.emit(other)

    def _jump(self, target: _Target) -> None:
        for cleanup in reversed(self._cleanups):
            if target.offset not in cleanup.scope:
                self._run(cleanup)
        self._out.emit(ir.Jump(target.label))
