"""Random values, drawn mostly from those that the code mentions or compares."""

import ast
import math
import random
import re
import string
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any, TypeVar

from casewright.sources.python.synthesis.worker.regex_samples import sample

T = TypeVar("T")
_MOST_KEPT = 400
_LONGEST_TEXT = 80
_LARGEST = 1e18
_ALPHABET = string.ascii_letters + string.digits * 3 + " .,-_/:@+\n"
_ODD_FLOATS = (0.5, -0.5, 1e-9, 1e9, 1e17, math.nan, math.inf, -math.inf)
_EXAMPLE = re.compile(r"(?m)^\s*>>> (.*(?:\n\s*\.\.\. .*)*)")


class Dice:
    def __init__(self, is_private: Callable[[object], bool]) -> None:
        self._is_private = is_private
        self._random = random.Random(0)
        self._known: dict[type, dict[Any, None]] = {
            int: {0: None, 1: None},
            float: {1.0: None},
            str: {"a": None},
        }
        self._near: dict[type, list[Any]] = {}
        self.patterns: list[str] = []
        self.compared: Sequence[tuple[int, Any, Any]] = ()
        """By the run whose input is being changed."""

    def choice(self, count: int) -> int:
        return int(self._random.random() * count)

    def pick(self, options: Sequence[T]) -> T:
        return options[self.choice(len(options))]

    def length(self) -> int:
        return self.pick((0, 1, 1, 2, 2, 3, 4, 6))

    def read(self, tree: ast.AST, *, near: bool = False) -> None:
        """Learn the constants of some code, and of the examples in its docstrings."""
        for node in (node for code in (tree, *examples_in(tree)) for node in ast.walk(code)):
            match node:
                case ast.Constant(value) if self.learn(value) and near:
                    self._near.setdefault(type(value), []).append(value)
                case ast.Call(ast.Attribute(ast.Name("re")), [ast.Constant(str(pattern)), *_]):
                    self.patterns.append(pattern)

    def learn(self, value: Any) -> bool:
        kind = type(value)
        if kind in (tuple, list, set, frozenset, dict):
            for member in list(value)[:20]:
                self.learn(member) if type(member) in (int, float, str) else None
        elif kind is bytes:
            self.learn(value.decode("latin-1"))
        elif (kind in (int, float) and abs(value) < _LARGEST) or (
            kind is str and len(value) <= _LONGEST_TEXT and not self._is_private(value)
        ):
            if len(known := self._known[kind]) < _MOST_KEPT:
                known[value] = None
            return True
        return False

    def known(self, kind: type) -> Any:
        return self.pick(
            self._near[kind] if kind in self._near and self.choice(3) else [*self._known[kind]]
        )

    def operand(self, kind: type) -> Any:
        """Something of this kind that the run compared, if there is any."""
        values = [side for _, *both in self.compared for side in both if type(side) is kind]
        value = self.pick(values) if values else None
        return None if self._is_private(value) else value

    def gap(self) -> float | None:
        """The distance between two things that the run compared."""
        return difference(*self.pick(self.compared)[1:]) if self.compared else None

    def step(self) -> int:
        gap = self.gap()
        return round(gap) + self.pick((0, 0, 1, -1)) if gap else self.pick((1, -1, 2, -2, 10))

    def scalar(self, kind: type) -> Any:
        if kind is bytes:
            return self.scalar(str).encode("latin-1", "replace")
        way = self.choice(10)
        if kind is int:
            if way < 5:
                return self.known(int) * self.pick((1, 1, 1, 1, -1)) + self.pick((0, 0, 1, -1))
            return self.choice(self.pick((4, 12, 12, 40, 3000))) - (way == 9) * 3
        if kind is float:
            if way == 0:
                return self.pick(_ODD_FLOATS)
            return (
                self.known(float) + self.pick((0, 0, 0.5, -0.5))
                if way < 5
                else float(self.scalar(int))
            )
        if way < 3 and self.patterns:
            return sample(self.pick(self.patterns), self._random)
        if way < 6:
            return self.known(str)
        if way < 8:
            return self.known(str).join(self._words(self.pick((2, 2, 3, 4))))
        return "".join(self._words(self.length()))

    def _words(self, count: int) -> Iterable[str]:
        numbers = self.choice(2)
        return (str(self.scalar(int)) if numbers else self.word() for _ in range(count))

    def word(self) -> str:
        way = self.choice(5)
        return (
            self.pick(_ALPHABET)
            if way < 2
            else self.known(str)
            if way < 4
            else str(self.scalar(int))
        )


def examples_in(tree: ast.AST) -> list[ast.AST]:
    """The code after each `>>>` in its docstrings."""
    texts = (
        node.value
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    )
    found: list[ast.AST] = []
    for example in (code for text in texts for code in _EXAMPLE.findall(text)):
        with suppress(SyntaxError, ValueError):
            found.append(ast.parse(re.sub(r"\n\s*\.\.\. ", "\n", example)))
    return found


def difference(left: Any, right: Any) -> float | None:
    """None unless both are finite quantities of built-in kinds."""
    with suppress(TypeError, ValueError, ArithmeticError):
        if all(
            type(side).__module__ == "datetime" and not isinstance(side, time)
            for side in (left, right)
        ):
            return (
                float((left - right) / timedelta(days=1))
                if isinstance(left, date | timedelta)
                else None
            )
        if type(left) in (int, float, Decimal) and type(right) in (int, float, Decimal):
            gap = float(left - right) if type(left) is type(right) else float(left) - float(right)
            return gap if abs(gap) < _LARGEST else None
    return None
