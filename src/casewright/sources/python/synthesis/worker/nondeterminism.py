"""Taint analysis: whether a call reads the clock, chance or the machine, and where that flows.

Replays alone miss both: a branch that is taken nine times in ten often agrees with itself.
"""

import ast
import itertools
import random
import sys
import traceback
from collections.abc import Callable, Collection, Iterator, Set
from contextlib import contextmanager
from functools import cache
from types import CodeType, FrameType
from typing import Any, NamedTuple

from casewright.sources.python.syntax.ast_queries import find_all, last_name, mentioned_in
from casewright.sources.python.syntax.outline import Function
from casewright.sources.python.synthesis.worker.import_settings import ImportSettings

_CLOCKS = {"now", "utcnow", "today", "urandom", "getpid", "time", "time_ns", "monotonic"}
_CLOCKS |= {"perf_counter", "localtime", "gmtime", "ctime", "asctime"}
_CLOCK_MODULES = {"time", "datetime", "posix", "nt"}
_TIMEKEEPERS = ("logging", "asyncio", "threading")
"""The modules that read the clock for their own ends."""
_OF_MACHINE = {("sys", "platform"), ("os", "name")}
_GENERATOR = random.random.__self__  # type: ignore[attr-defined]


class Taint(NamedTuple):
    """Where a nondeterministic value can flow."""

    reaches_decision: bool
    reaches_result: bool


class _ReadSite(NamedTuple):
    """Code of the file that was running at a read, as lines and columns."""

    start: tuple[int, int]
    end: tuple[int, int]
    callee: str
    """The function of the file that it was waiting for, if there was one."""

    def overlaps(self, node: ast.expr) -> bool:
        end = node.end_lineno or 0, node.end_col_offset or 0
        return (node.lineno, node.col_offset) < self.end and self.start < end


def _read_site(frame: FrameType, callee: str) -> _ReadSite:
    positions = itertools.islice(frame.f_code.co_positions(), frame.f_lasti // 2, None)
    first, last, left, right = next(positions)
    return _ReadSite((first or 0, left or 0), (last or sys.maxsize, right or sys.maxsize), callee)


class TaintTracker:
    """Tracks one call's nondeterministic reads, and its uses of those made on import."""

    def __init__(
        self, file: str, settings: ImportSettings, is_project: Callable[[str], bool]
    ) -> None:
        self._file, self._varying, self._is_project = file, {*settings.varying}, is_project
        self._fields = settings.fields
        self._sites: set[_ReadSite] = set()
        self._outside = False
        """Whether there was a read that no code of the file led to, as in making an argument."""
        self._codes: set[CodeType] = set()

    @contextmanager
    def recording(self) -> Iterator[None]:
        sys.setprofile(self._profile)
        try:
            yield
        finally:
            sys.setprofile(None)

    @property
    def mentioned(self) -> set[str]:
        """The names in the project's code that ran."""
        ours = (code for code in self._codes if self._is_project(code.co_filename))
        return {name for code in ours for name in (code.co_name, *code.co_names)}

    def _profile(self, frame: FrameType, event: str, function: Any) -> None:
        if event == "call":
            self._codes.add(frame.f_code)
            if self._fields:
                self._note_fields(frame)
            if self._varying and self._uses_varying(frame):
                self.note_read(frame.f_back or frame)
        elif event == "c_call" and _is_nondeterministic(function, frame):
            self.note_read(frame)

    def _note_fields(self, frame: FrameType) -> None:
        """Take the fields of a dataclass for varying once code gets at their defaults."""
        code, names = frame.f_code, set(frame.f_code.co_names)
        first = frame.f_locals.get(code.co_varnames[0]) if code.co_argcount else None
        if code.co_name == "__init__" or names & {"type", "__class__"}:
            first = type(first)
        if isinstance(first, type):
            names |= {base.__name__ for base in first.__mro__}
        self._varying.update(*(self._fields[name] for name in names & self._fields.keys()))

    def _uses_varying(self, frame: FrameType) -> bool:
        """Whether another file, or a generated constructor, uses a name that varies."""
        if (code := frame.f_code).co_filename == self._file:
            return False
        built = type(frame.f_locals.get("self")).__name__ if code.co_name == "__init__" else None
        if built in self._varying:
            return True
        names = (code.co_name, *code.co_names)
        return not self._varying.isdisjoint(names) and self._is_project(code.co_filename)

    def note_read(self, frame: FrameType) -> None:
        """Record a read that this frame takes."""
        callee = ""
        for caller, _ in traceback.walk_stack(frame):
            if caller.f_code.co_filename == self._file:
                self._sites.add(_read_site(caller, callee))
                callee = caller.f_code.co_name
        self._outside |= not callee

    def taint(self, source: bytes) -> Taint | None:
        """Where the call's reads can flow, or None if it had none. A name is one variable."""
        tree, tainted = _parsed(source), {*_read_on_import(source), *self._varying}
        has_read = self._sites or self._outside
        if not (has_read or tainted or _reads_machine(source)):
            return None
        ran = {code.co_name for code in self._codes if code.co_filename == self._file}
        functions = [n for n in ast.walk(tree) if isinstance(n, Function) and n.name in ran]
        for function in (f for f in functions if f.name in self._varying):
            tainted.update(_optional_parameters(function))
        fields = find_all(tree, ast.AnnAssign) if self._outside else []
        factories = (field for field in fields if "default_factory" in ast.unparse(field))
        stamps = {name for field in factories for name in _assigned_names(field)}
        tainted |= stamps
        followed = {function.name for function in functions}
        constructors = {"cls", "", *(node.name for node in find_all(tree, ast.ClassDef))}

        def reads(node: ast.expr) -> bool:
            sites = (site for site in self._sites if site.overlaps(node))
            return any(site.callee in tainted or site.callee not in followed for site in sites)

        def varies(node: ast.AST) -> bool:
            return any(
                last_name(node) in tainted
                or _is_of_machine(node)
                or (isinstance(node, ast.expr) and reads(node))
                for node in ast.walk(node)
            )

        undecorated = (part for function in functions for part in (function.args, *function.body))
        if not (has_read or followed & tainted or any(map(varies, undecorated))):
            return None
        flows = [flow for f in functions for flow in _flows(f, functions, constructors)]
        while more := {n for value, names in flows if varies(value) for n in names} - tainted:
            tainted |= more
        tests = (test for function in functions for test in _branch_conditions(function))
        reaches_result = bool(followed & tainted) or (self._outside and not stamps)
        return Taint(any(map(varies, tests)), reaches_result)


_parsed = cache(ast.parse)


@cache
def _read_on_import(source: bytes) -> set[str]:
    """The names that get a nondeterministic value on import, as in `TODAY = date.today()`."""
    names = set[str]()
    for node in (e for e in _parsed(source).body if isinstance(e, ast.Assign | ast.AnnAssign)):
        called = {last_name(call.func) for call in find_all(node, ast.Call)}
        reads = called & {"now", "utcnow", "today"} or any(map(_is_of_machine, ast.walk(node)))
        if reads or names & mentioned_in(node):
            names |= _assigned_names(node)
    return names


@cache
def _reads_machine(source: bytes) -> bool:
    return any(map(_is_of_machine, ast.walk(_parsed(source))))


def _is_of_machine(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and (last_name(node.value), node.attr) in _OF_MACHINE


def _is_nondeterministic(function: Any, frame: FrameType) -> bool:
    if frame.f_globals.get("__name__", "").startswith(_TIMEKEEPERS):
        return False
    home = function.__module__ or getattr(function.__self__, "__module__", None)
    is_clock = home in _CLOCK_MODULES and function.__name__ in _CLOCKS
    is_clock |= (home, function.__name__) == ("time", "strftime")
    return is_clock or function.__self__ is _GENERATOR


def _optional_parameters(function: Function) -> list[str]:
    """The parameters that can have a default."""
    signature = function.args
    last = [*signature.posonlyargs, *signature.args][::-1][: len(signature.defaults)]
    return [parameter.arg for parameter in (*last, *signature.kwonlyargs)]


def _container_name(node: ast.AST) -> str:
    """The name that a store changes, such as `b` for `a.b[0]`."""
    return _container_name(node.value) if isinstance(node, ast.Subscript) else last_name(node)


def _assigned_names(node: ast.AST) -> set[str]:
    stored = (node for node in ast.walk(node) if isinstance(getattr(node, "ctx", None), ast.Store))
    return {*map(_container_name, stored)} - {""}


def _flows(
    function: Function, others: list[Function], constructors: Collection[str]
) -> Iterator[tuple[ast.AST, Set[str]]]:
    """Each expression, with the names that its value can get into."""
    for node in ast.walk(function):
        match node:
            case (
                ast.Assign() | ast.AugAssign() | ast.AnnAssign() | ast.NamedExpr() | ast.withitem()
            ):
                yield node, _assigned_names(node)
            case ast.Return() | ast.Yield() | ast.YieldFrom():
                yield node, {function.name}
            case ast.Call(called, arguments, keywords):
                name = "__init__" if last_name(called) in constructors else last_name(called)
                owner = {_container_name(getattr(called, "value", called))}
                for given in list[ast.expr | ast.keyword]([*arguments, *keywords]):
                    takers = (_receivers(given, node, f.args) for f in others if f.name == name)
                    yield given, owner.union(*takers) - {"", "self", "cls"}
            case ast.Expr(ast.Call(_, arguments)):  # As `shuffle(cards)` does.
                yield node, {*map(_container_name, arguments)} - {""}


def _receivers(given: ast.expr | ast.keyword, call: ast.Call, signature: ast.arguments) -> set[str]:
    """The parameters that an argument can be bound to."""
    every = {node.arg for node in find_all(signature, ast.arg)}
    if isinstance(given, ast.keyword):
        return every & {given.arg} or every
    if any(isinstance(argument, ast.Starred) for argument in call.args):
        return every
    at, places = call.args.index(given), [e.arg for e in (*signature.posonlyargs, *signature.args)]
    rest = {signature.vararg.arg} if signature.vararg else set()
    if places[:1] not in (["self"], ["cls"]):
        return {*places[at : at + 1]} | rest
    func = call.func
    may_pass_self = isinstance(func, ast.Attribute) and last_name(func.value)[:1].isupper()
    return {*places[at + (not may_pass_self) : at + 2]} | rest


def _branch_conditions(function: Function) -> Iterator[ast.AST]:
    """The nodes that choose among the paths through a function."""
    for node in ast.walk(function):
        match node:
            case ast.If(test) | ast.While(test) | ast.IfExp(test) | ast.Assert(test):
                yield test
            case ast.For(iter=items) | ast.AsyncFor(iter=items) | ast.Match(items):
                yield items
            case ast.comprehension() | ast.BoolOp() | ast.Try() | ast.TryStar():
                yield node
            case ast.match_case(guard=ast.expr() as guard):
                yield guard
