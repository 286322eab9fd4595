"""Reads a module into scopes, each with its decisions and its steps."""

import ast
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache

from casewright.runtime.recursion import recursing
from casewright.sources.python.bindings import constants_of
from casewright.sources.python.decisions import Finder, Site, fixed_truth
from casewright.sources.python.paths import Block, Region, Step, Way, count, region, settled

Function = ast.FunctionDef | ast.AsyncFunctionDef
JUMPS = (ast.Return, ast.Raise, ast.Break, ast.Continue)
_STACK = 8000


@dataclass(eq=False, slots=True)
class Scope:
    node: ast.Module | ast.ClassDef | Function
    name: str
    body: Region
    sites: list[Site]
    introspects: bool
    compiled: bool
    """Whether numba compiles it, and so would fail on a probe."""


def deep_stack() -> AbstractContextManager[None]:
    """Room to recurse through any tree that Python parses, such as a thousand `elif`s."""
    return recursing(_STACK)


def outline(module: ast.Module, source: bytes, *, asserts: bool) -> list[Scope]:
    """A scope comes after those inside it. With `asserts`, their tests are decisions."""
    reading = _Module(module, _for_numba(module) if b"numba" in source else set(), asserts)
    if module.body:
        _Reader(reading, module, "", compiled=False)
    return reading.scopes


def blocks_of(node: ast.stmt) -> list[list[ast.stmt]]:
    """Those that it has, in the order of the text."""
    own = vars(node)
    clauses = (clause.body for clause in (*own.get("handlers", ()), *own.get("cases", ())))
    return [*filter(None, (own.get("body"), *clauses, own.get("orelse"), own.get("finalbody")))]


def is_silent(statement: ast.stmt) -> bool:
    """Whether it does nothing when it runs, and so is not counted."""
    if isinstance(statement, ast.Expr):
        return isinstance(statement.value, ast.Constant)
    return isinstance(statement, ast.Global | ast.Nonlocal)


def first_line(node: ast.stmt) -> int:
    decorators = getattr(node, "decorator_list", None)
    return int(decorators[0].lineno) if decorators else node.lineno


def header_lines(node: ast.stmt) -> range:
    """The lines of a statement, up to its first block."""
    first = first_line(node)
    if isinstance(node, ast.Match):
        return range(first, (node.subject.end_lineno or first) + 1)
    if body := getattr(node, "body", None):
        return range(first, max(node.lineno + 1, first_line(body[0])))
    return range(first, (node.end_lineno or first) + 1)


def _for_numba(module: ast.Module) -> set[Function]:
    """The functions that are given to numba, by a decorator or in a call."""
    nodes, names = list(ast.walk(module)), set()
    for node in nodes:
        if isinstance(node, ast.Import):
            names |= {a.asname or "numba" for a in node.names if a.name.split(".")[0] == "numba"}
        elif isinstance(node, ast.ImportFrom) and (node.module or "").split(".")[0] == "numba":
            names |= {alias.asname or alias.name for alias in node.names}

    def is_numba(expr: ast.expr) -> bool:
        while isinstance(expr, ast.Call | ast.Attribute):
            expr = expr.func if isinstance(expr, ast.Call) else expr.value
        return isinstance(expr, ast.Name) and (expr.id in names or expr.id == "njit")

    calls = (node for node in nodes if isinstance(node, ast.Call) and is_numba(node.func))
    passed = {
        argument.id for call in calls for argument in call.args if isinstance(argument, ast.Name)
    }
    return {
        function
        for node in nodes
        if isinstance(node, Function | ast.ClassDef)
        and (node.name in passed or any(map(is_numba, node.decorator_list)))
        for function in ast.walk(node)
        if isinstance(function, Function)
    }


class _Module:
    def __init__(self, node: ast.Module, compiled: set[Function], asserts: bool) -> None:
        self.constants = cache(lambda: constants_of(node))
        self.compiled, self.asserts = compiled, asserts
        self.scopes: list[Scope] = []
        self.ordinals: dict[str, int] = {}


class _Reader:
    """Reads one scope, and adds it to the module's."""

    def __init__(
        self, module: _Module, node: ast.Module | ast.ClassDef | Function, name: str, compiled: bool
    ) -> None:
        self._module, self._name, self._compiled = module, name, compiled
        self._finder = finder = Finder(module.ordinals, module.constants, asserts=module.asserts)
        body = region("body", node.body[0], self._block(node.body))
        module.scopes.append(Scope(node, name, body, finder.sites, finder.introspects, compiled))

    def _block(self, statements: Sequence[ast.stmt]) -> Block:
        return [self._step(statement) for statement in statements]

    def _step(self, node: ast.stmt) -> Step:
        sites, known = self._finder.sites, len(self._finder.sites)
        step = Step(node, pauses=self._finder.scan(node), halts=isinstance(node, JUMPS))
        if (
            isinstance(node, ast.If | ast.While)
            and sites[known:]
            and sites[known].node is node.test
        ):
            step.test = sites[known]
        match node:
            case ast.If():
                self._branch(step, node)
            case ast.For() | ast.AsyncFor() | ast.While():
                self._loop(step, node)
            case ast.Match():
                self._match(step, node)
            case ast.Try() | ast.TryStar():
                self._attempt(step, node)
            case ast.With() | ast.AsyncWith():
                step.ways = [Way("", (self._block(node.body), _pause()))]
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                name = f"{self._name}.{node.name}".removeprefix(".")
                _Reader(self._module, node, name, self._compiled or node in self._module.compiled)
        return settled(step) if step.ways or step.halts else step

    def _branch(self, step: Step, node: ast.If) -> None:
        """The ways are false, then true."""
        then, otherwise, fixed = (
            self._block(node.body),
            self._block(node.orelse),
            fixed_truth(node.test),
        )
        false, true = {None: ("0", "1"), True: (None, ""), False: ("", None)}[fixed]
        step.ways = [Way(false, (otherwise,), "false"), Way(true, (then,), "true")]

    def _loop(self, step: Step, node: ast.For | ast.AsyncFor | ast.While) -> None:
        """The ways are: not entered; entered and run out; left by `break`; and never left."""
        body = step.inner = region("loop", node.body[0], self._block(node.body))
        otherwise = self._block(node.orelse)
        endless = isinstance(node, ast.While) and fixed_truth(node.test) is True
        runs_out = not endless and (body.onward or ast.Continue in body.jumps)
        breaks, entered = ast.Break in body.jumps, "" if endless else "1"
        step.ways = [
            Way(None if endless else "0", (otherwise,), "loop not entered"),
            Way(entered if runs_out else None, (otherwise,), "loop entered"),
        ]
        if runs_out and otherwise:
            step.ways.append(Way("2" if breaks else None, (), "loop left by `break`"))
        elif not runs_out:
            step.ways.append(Way(entered if breaks else None, (), "loop entered"))
            if not breaks:
                step.ways.append(Way(entered, (_halt(),), "loop entered"))

    def _match(self, step: Step, node: ast.Match) -> None:
        """The ways are: no case, unless the last takes everything; and then each case."""
        last = node.cases[-1]
        if last.guard or not _irrefutable(last.pattern):
            step.ways.append(Way("0", (), "no case matches"))
        for number, case in enumerate(node.cases, 1):
            step.ways.append(Way(_digit(number), (self._block(case.body),), "matches", case))

    def _attempt(self, step: Step, node: ast.Try | ast.TryStar) -> None:
        """The ways are: no exception; and then each handler."""
        body = self._block(node.body)
        handlers = [
            Way(_digit(number), (self._block(handler.body),), "catches", handler)
            for number, handler in enumerate(node.handlers, 1)
        ]
        blocks = body, self._block(node.orelse)
        step.ways = [Way("0" if handlers else "", blocks, "no exception"), *handlers]
        for way in handlers if isinstance(node, ast.TryStar) else ():
            way.blocks += (_pause(),)  # Another handler may run next.
        if node.finalbody:
            step.inner = region("finally", node.finalbody[0], self._block(node.finalbody))
            for way in step.ways:
                ends = not step.inner.onward and count(*way.blocks).onward
                way.blocks += (_halt() if ends else _pause(),)


def _pause() -> Block:
    return [Step(None, pauses=True)]


def _halt() -> Block:
    return [settled(Step(None, halts=True))]


def _digit(number: int) -> str:
    return str(number) if number < 10 else f"({number})"


def _irrefutable(pattern: ast.pattern) -> bool:
    match pattern:
        case ast.MatchAs(inner):
            return inner is None or _irrefutable(inner)
        case ast.MatchOr(patterns):
            return any(map(_irrefutable, patterns))
    return False
