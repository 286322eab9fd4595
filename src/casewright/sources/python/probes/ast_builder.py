"""The few pieces of syntax that probes are made of."""

import ast
from typing import Any, Literal, NamedTuple

from casewright.sources.python.recording.hit_table import temporary

_LOAD, _STORE, _ADD = ast.Load(), ast.Store(), ast.Add()
_NOWHERE = {"lineno": -1, "col_offset": -1, "end_lineno": -1, "end_col_offset": -1}
"""Code with no position adds no line to what tracers and debuggers see."""


class Counter(NamedTuple):
    """A number that the running code keeps: in a local variable, or out of the program's sight."""

    name: str
    home: Literal["local", "frame", "module"]


class AstBuilder:
    """Writes nodes at one position. The loader swaps two placeholders for the objects they name."""

    def __init__(self, table: str, module: str, at: dict[str, Any] = _NOWHERE) -> None:
        self._table, self._module, self.at = table, module, at

    def on_line(self, line: int) -> "AstBuilder":
        position = _NOWHERE | {"lineno": line, "end_lineno": line}
        return AstBuilder(self._table, self._module, position)

    def constant(self, value: Any) -> ast.expr:
        return ast.Constant(value, **self.at)

    def attribute(self, name: str, of: ast.expr | None = None) -> ast.expr:
        """An attribute of the hit table, unless another object is given."""
        return ast.Attribute(of or self.constant(self._table), name, _LOAD, **self.at)

    def call(self, method: str, *arguments: ast.expr, of: ast.expr | None = None) -> ast.expr:
        assert self.at is not _NOWHERE, "Python 3.13.0 miscompiles a call that has no line"
        return ast.Call(self.attribute(method, of), list(arguments), [], **self.at)

    def call_statement(self, method: str, *arguments: ast.expr) -> ast.stmt:
        return ast.Expr(self.call(method, *arguments), **self.at)

    def plus(self, number: ast.expr, more: int | ast.expr) -> ast.expr:
        if isinstance(more, int):
            return self.plus(number, self.constant(more)) if more else number
        return ast.BinOp(number, _ADD, more, **self.at)

    def store(self, key: ast.expr) -> ast.stmt:
        """A statement that records a number in the hit table."""
        target = ast.Subscript(self.attribute("hits"), key, _STORE, **self.at)
        return ast.Assign([target], self.constant(1), **self.at)

    def mark(self, key: ast.expr) -> ast.expr:
        """An expression that records a number in the hit table. It is true."""
        return self.call("setdefault", key, self.constant(1))

    def before(self, probe: ast.expr, value: ast.expr) -> ast.expr:
        """`value`, after a probe that is true."""
        return ast.BoolOp(ast.And(), [probe, value], **self.at)

    def after(self, value: ast.expr, probe: ast.expr) -> ast.expr:
        """`value`, followed by a probe."""
        both = ast.Tuple([value, probe], _LOAD, **self.at)
        return ast.Subscript(both, self.constant(0), _LOAD, **self.at)

    def negation(self, value: ast.expr) -> ast.expr:
        return ast.UnaryOp(ast.Not(), value, **self.at)

    def _holder(self, counter: Counter) -> ast.expr:
        in_module = counter.home == "module"
        return self.constant(self._module) if in_module else self.attribute("counters")

    def _place(self, counter: Counter, context: ast.expr_context) -> ast.Name | ast.Attribute:
        if counter.home == "local":
            return ast.Name(temporary(counter.name), context, **self.at)
        return ast.Attribute(self._holder(counter), counter.name, context, **self.at)

    def read(self, counter: Counter, plus: int = 0) -> ast.expr:
        return self.plus(self._place(counter, _LOAD), plus)

    def take(self, counter: Counter, plus: int = 0) -> ast.expr:
        """An expression that reads a counter for the last time."""
        if counter.home == "frame":
            return self.plus(self.call("take", self.constant(counter.name)), plus)
        return self.read(counter, plus)

    def assign(self, counter: Counter, value: int | ast.expr) -> ast.stmt:
        number = self.constant(value) if isinstance(value, int) else value
        return ast.Assign([self._place(counter, _STORE)], number, **self.at)

    def advance(self, counter: Counter, by: int) -> ast.stmt:
        return ast.AugAssign(self._place(counter, _STORE), _ADD, self.constant(by), **self.at)

    def forget(self) -> ast.stmt:
        """A statement that drops the counters of the frame."""
        return ast.Expr(self.attribute("forgotten"), **self.at)

    def assignment(self, counter: Counter, value: ast.expr) -> ast.expr:
        """An expression that sets a counter. `value` must be above zero, so that this is true."""
        if isinstance(place := self._place(counter, _STORE), ast.Name):
            return ast.NamedExpr(place, value, **self.at)
        return self.call("put", self.constant(counter.name), value, of=self._holder(counter))
