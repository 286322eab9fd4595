"""Whether a call reads the clock, chance or the machine, and whether that can steer it.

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

from casewright.sources.python.outline import Function
from casewright.sources.python.synthesis.worker.import_settings import Configuration

_CHANGING = {"now", "utcnow", "today", "urandom", "getpid", "time", "time_ns", "monotonic"}
_CHANGING |= {"perf_counter", "localtime", "gmtime", "ctime", "asctime"}
_CHANGING_HOMES = {"time", "datetime", "posix", "nt"}
_TIMEKEEPERS = ("logging", "asyncio", "threading")
"""They read the clock for their own ends."""
_OF_MACHINE = {("sys", "platform"), ("os", "name")}
_GENERATOR = random.random.__self__  # type: ignore[attr-defined]


class Influence(NamedTuple):
    """Where a reading can flow."""

    steers: bool
    is_returned: bool


class _Site(NamedTuple):
    """Code of the file that was running at a reading, as lines and columns."""

    start: tuple[int, int]
    end: tuple[int, int]
    callee: str
    """The function of the file that it was waiting for, if there was one."""

    def overlaps(self, node: ast.expr) -> bool:
        end = node.end_lineno or 0, node.end_col_offset or 0
        return (node.lineno, node.col_offset) < self.end and self.start < end


def _site(frame: FrameType, callee: str) -> _Site:
    positions = itertools.islice(frame.f_code.co_positions(), frame.f_lasti // 2, None)
    first, last, left, right = next(positions)
    return _Site((first or 0, left or 0), (last or sys.maxsize, right or sys.maxsize), callee)


class Readings:
    """Those of one call, which include its uses of what took a reading on import."""

    def __init__(
        self, file: str, configuration: Configuration, is_project: Callable[[str], bool]
    ) -> None:
        self._file, self._varying, self._is_project = file, {*configuration.varying}, is_project
        self._fields = configuration.fields
        self._sites: set[_Site] = set()
        self._outside = False
        """Whether there was a reading that no code of the file led to, as in making an argument."""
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
        own = (code for code in self._codes if self._is_project(code.co_filename))
        return {name for code in own for name in (code.co_name, *code.co_names)}

    def _profile(self, frame: FrameType, event: str, function: Any) -> None:
        if event == "call":
            self._codes.add(frame.f_code)
            if self._fields:
                self._note_fields(frame)
            if self._varying and self._uses_varying(frame):
                self.note(frame.f_back or frame)
        elif event == "c_call" and _changes(function, frame):
            self.note(frame)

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
        """For code that `influence` does not read: other files, and generated constructors."""
        if (code := frame.f_code).co_filename == self._file:
            return False
        if (
            code.co_name == "__init__"
            and type(frame.f_locals.get("self")).__name__ in self._varying
        ):
            return True
        names = (code.co_name, *code.co_names)
        return not self._varying.isdisjoint(names) and self._is_project(code.co_filename)

    def note(self, frame: FrameType) -> None:
        """Record a reading that this frame takes."""
        callee = ""
        for caller, _ in traceback.walk_stack(frame):
            if caller.f_code.co_filename == self._file:
                self._sites.add(_site(caller, callee))
                callee = caller.f_code.co_name
        self._outside |= not callee

    def influence(self, source: bytes) -> Influence | None:
        """None if the call saw no reading. A name is one variable, wherever it stands."""
        tree, tainted = _parsed(source), {*_read_on_import(source), *self._varying}
        has_read = self._sites or self._outside
        if not (has_read or tainted or _reads_machine(source)):
            return None
        ran = {code.co_name for code in self._codes if code.co_filename == self._file}
        functions = [
            node for node in ast.walk(tree) if isinstance(node, Function) and node.name in ran
        ]
        tainted |= {
            name
            for function in functions
            if function.name in self._varying
            for name in _optional(function)
        }
        fields = (
            node for node in ast.walk(tree) if isinstance(node, ast.AnnAssign) and self._outside
        )
        stamps = {
            n for field in fields if "default_factory" in ast.unparse(field) for n in _set_by(field)
        }
        tainted |= stamps
        followed = {function.name for function in functions}
        makers = {node.name for node in ast.walk(tree) if isinstance(node, ast.ClassDef)} | {
            "cls",
            "",
        }

        def reads(node: ast.expr) -> bool:
            sites = (site for site in self._sites if site.overlaps(node))
            return any(site.callee in tainted or site.callee not in followed for site in sites)

        def varies(node: ast.AST) -> bool:
            return any(
                _name(node) in tainted
                or _is_of_machine(node)
                or (isinstance(node, ast.expr) and reads(node))
                for node in ast.walk(node)
            )

        undecorated = (part for function in functions for part in (function.args, *function.body))
        if not (has_read or followed & tainted or any(map(varies, undecorated))):
            return None
        flows = [flow for function in functions for flow in _flows(function, functions, makers)]
        while more := {n for value, names in flows if varies(value) for n in names} - tainted:
            tainted |= more
        return Influence(
            steers=any(varies(test) for function in functions for test in _tests(function)),
            is_returned=bool(followed & tainted) or (self._outside and not stamps),
        )


_parsed = cache(ast.parse)


@cache
def _read_on_import(source: bytes) -> set[str]:
    """As after `TODAY = date.today()`."""
    names = set[str]()
    for node in (e for e in _parsed(source).body if isinstance(e, ast.Assign | ast.AnnAssign)):
        called = {_name(node.func) for node in ast.walk(node) if isinstance(node, ast.Call)}
        reads = called & {"now", "utcnow", "today"} or any(map(_is_of_machine, ast.walk(node)))
        if reads or names & {*map(_name, ast.walk(node))}:
            names |= _set_by(node)
    return names


@cache
def _reads_machine(source: bytes) -> bool:
    return any(map(_is_of_machine, ast.walk(_parsed(source))))


def _is_of_machine(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and (_name(node.value), node.attr) in _OF_MACHINE


def _changes(function: Any, frame: FrameType) -> bool:
    if frame.f_globals.get("__name__", "").startswith(_TIMEKEEPERS):
        return False
    home = function.__module__ or getattr(function.__self__, "__module__", None)
    is_clock = home in _CHANGING_HOMES and function.__name__ in _CHANGING
    is_clock |= (home, function.__name__) == ("time", "strftime")
    return is_clock or function.__self__ is _GENERATOR


def _name(node: ast.AST) -> str:
    return getattr(node, "id", "") or getattr(node, "attr", "")


def _optional(function: Function) -> list[str]:
    """The parameters that can have a default."""
    signature = function.args
    last = [*signature.posonlyargs, *signature.args][::-1][: len(signature.defaults)]
    return [parameter.arg for parameter in (*last, *signature.kwonlyargs)]


def _holder(node: ast.AST) -> str:
    """`b` for `a.b[0]`."""
    return _holder(node.value) if isinstance(node, ast.Subscript) else _name(node)


def _set_by(node: ast.AST) -> set[str]:
    stored = (node for node in ast.walk(node) if isinstance(getattr(node, "ctx", None), ast.Store))
    return {*map(_holder, stored)} - {""}


def _flows(
    function: Function, others: list[Function], makers: Collection[str]
) -> Iterator[tuple[ast.AST, Set[str]]]:
    """Each expression, with the names that its value can get into. `makers` run an `__init__`."""
    for node in ast.walk(function):
        match node:
            case (
                ast.Assign() | ast.AugAssign() | ast.AnnAssign() | ast.NamedExpr() | ast.withitem()
            ):
                yield node, _set_by(node)
            case ast.Return() | ast.Yield() | ast.YieldFrom():
                yield node, {function.name}
            case ast.Call(called, arguments, keywords):
                name = "__init__" if _name(called) in makers else _name(called)
                owner = {_holder(getattr(called, "value", called))}
                for given in list[ast.expr | ast.keyword]([*arguments, *keywords]):
                    takers = (
                        _takers(given, node, callee.args)
                        for callee in others
                        if callee.name == name
                    )
                    yield given, owner.union(*takers) - {"", "self", "cls"}
            case ast.Expr(ast.Call(_, arguments)):  # As `shuffle(cards)` does.
                yield node, {*map(_holder, arguments)} - {""}


def _takers(given: ast.expr | ast.keyword, call: ast.Call, signature: ast.arguments) -> set[str]:
    """The parameters that an argument can be bound to."""
    every = {node.arg for node in ast.walk(signature) if isinstance(node, ast.arg)}
    if isinstance(given, ast.keyword):
        return every & {given.arg} or every
    if any(isinstance(argument, ast.Starred) for argument in call.args):
        return every
    at, places = call.args.index(given), [e.arg for e in (*signature.posonlyargs, *signature.args)]
    rest = {signature.vararg.arg} if signature.vararg else set()
    if places[:1] not in (["self"], ["cls"]):
        return {*places[at : at + 1]} | rest
    may_pass_self = isinstance(call.func, ast.Attribute) and _name(call.func.value)[:1].isupper()
    return {*places[at + (not may_pass_self) : at + 2]} | rest


def _tests(function: Function) -> Iterator[ast.AST]:
    """What chooses among the ways through it."""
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
