"""What holds between inputs such as `p`, `p->x`, `i` and `a[i]`, each of which is a variable.

A pointer or an index counts only where it is an input too. Otherwise the tester is free to choose
one that is valid, and that keeps two elements apart.
"""

import itertools
import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from casewright.core.definedness import has_value, total
from casewright.core.diagnostics import InputError
from casewright.core.evaluate import try_evaluate
from casewright.core.expressions import (
    TRUE,
    Compare,
    Conditional,
    Const,
    Expr,
    Gate,
    Not,
    Var,
    children,
    conjunction,
    conjuncts,
    names_in,
)
from casewright.core.machine.lowering import CLowering
from casewright.core.types import POINTER, Number

_NULL = Const("NULL", bare=True)


def without_indices(name: str) -> str:
    """The path with its indices left out, as `a[].b[]` for `a[i].b[j + 1]`."""
    kept, depth = [], 0
    for character in name:
        depth -= character == "]"
        kept += [character] * (not depth)
        depth += character == "["
    return "".join(kept)


class _Index(NamedTuple):
    array: str
    value: Expr | None
    """None if it is no input."""
    text: str


class AccessPaths:
    """The paths among the variables that `lowering` knows, which are those of one decision."""

    def __init__(
        self,
        lowering: CLowering,
        parse: Callable[[str], Expr],
        lengths: Mapping[str, int],
        *,
        ignores_case: bool = False,
    ) -> None:
        """`lengths` has the length of each declared array, whose first element has the index 0."""
        self._lowering, self._types = lowering, lowering.types
        self._parse, self._lengths, self._ignores_case = parse, lengths, ignores_case

    def valid_reads(self, predicate: Expr) -> list[Expr]:
        """The conditions under which no null pointer is read, and no array outside its bounds."""
        return conjuncts(has_value(predicate, self._needs))

    def _needs(self, expr: Expr) -> Expr:
        match expr:
            case Var(name):
                pointers = (Compare("!=", Var(p), _NULL) for p in self._pointers(name))
                return conjunction(*pointers, *self._bounds(name))
            case Gate() | Not():
                return has_value(expr, self._needs)
            case Conditional(test, then, otherwise):
                branches = (Not(test), self._needs(then)), (test, self._needs(otherwise))
                taken = (Gate("or", branch) for branch in branches if branch[1] != TRUE)
                return conjunction(self._needs(test), *taken)
        return conjunction(*dict.fromkeys(map(self._needs, children(expr))))

    def _pointers(self, path: str) -> list[str]:
        """The inputs that are pointers, and through which the path is read."""
        inner = path.lstrip("*(")
        prefixes = [inner[: step.start()] for step in re.finditer(r"->|\[|\^|\)", inner)]
        prefixes += [inner] * path.startswith("*")
        return [prefix for prefix in prefixes if self._types.get(prefix) == POINTER]

    def _bounds(self, path: str) -> Iterator[Expr]:
        for array, index, _ in self._indices(path):
            if index and (length := self._lengths.get(re.sub(r"\[[^][]*\]", "[]", array))):
                yield total(Compare(">=", index, Const(0), numeric=True))
                yield total(Compare("<", index, Const(length), numeric=True))

    def _indices(self, path: str) -> list[_Index]:
        """The subscripts of the path that are in no other bracket."""
        indices, depth, array, start = [], 0, "", 0
        for position, character in enumerate(path):
            if depth == 1 and array and character in ",]":
                text, start = path[start:position].strip(), position + 1
                indices.append(_Index(array, self._value_of(text), text))
            elif not depth and character in "[(":
                array, start = path[:position] * (character == "["), position + 1
            depth += (character in "[(") - (character in ")]")
        return indices

    def _value_of(self, index: str) -> Expr | None:
        try:
            parsed = self._parse(index)
            is_input = self._types.keys() >= {*names_in(parsed)}
            return self._lowering.number(parsed).expr if is_input else None
        except InputError:
            return None

    def aliases(self) -> Iterator[tuple[str, str, Expr]]:
        """Each two paths that can be one place, with the fact that their values are then equal."""
        paths = [name for name in self._types if re.search(r"->|[*^\[]", name)]
        for first, second in itertools.combinations(paths, 2):
            if (same := self._same_place(first, second)) is not None:
                yield first, second, total(Gate("implies", (same, self._equal(first, second))))

    def _same_place(self, first: str, second: str) -> Expr | None:
        """The condition under which two paths are one place, or None if they need never be."""
        (shape, keys), (other_shape, other_keys) = self._shape(first), self._shape(second)
        if self._ignores_case:
            shape, other_shape = shape.casefold(), other_shape.casefold()
        if shape != other_shape or self._types[first] != self._types[second]:
            return None
        pairs = (Compare("=", a, b) for a, b in zip(keys, other_keys, strict=True) if a != b)
        equalities = [total(pair) for pair in pairs]
        if any(not names_in(equal) and not try_evaluate(equal, {}) for equal in equalities):
            return None
        return conjunction(*filter(names_in, equalities))

    def _shape(self, path: str) -> tuple[str, list[Expr]]:
        """The path with blanks for its indices and first pointer, and the inputs that fill them."""
        path = re.sub(r"^\*(\w+)$", r"\1[0]", re.sub(r"\(\*(\w+)\)\.", r"\1->", path))
        keys = [index.value for index in self._indices(path) if index.value]
        shape = path
        for index in self._indices(path):
            if index.value:
                shape = re.sub(
                    rf"(?<=[\[,])\s*{re.escape(index.text)}\s*(?=[],])", "#", shape, count=1
                )
        if pointers := self._pointers(path):
            return shape.replace(pointers[0], "@", 1), [Var(pointers[0]), *keys]
        return shape, keys

    def _equal(self, first: str, second: str) -> Expr:
        def equal(left: str, right: str) -> Expr:
            return self._lowering.truth(Compare("=", Var(left), Var(right)))

        if not (isinstance(declared := self._types[first], Number) and declared.specials):
            return equal(first, second)
        both_nan = conjunction(Not(equal(first, first)), Not(equal(second, second)))
        return Gate("or", (equal(first, second), both_nan))
