"""Infers the types of undeclared names from how they are used.

Each requirement is read alone, and then again knowing what the others found, until nothing new is
learnt. A name that two requirements use in different ways is left to each of them.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from fractions import Fraction
from typing import assert_never, assert_type

from casewright.core.expressions import (
    Apply,
    Compare,
    Const,
    Expr,
    Gate,
    Member,
    Not,
    SpecificationNode,
    Var,
    children,
    walk,
)
from casewright.core.operators import is_arithmetic, is_machine_operator
from casewright.core.types import Boolean, Enumeration, Number, Scalar, String, Type
from casewright.core.values import (
    Character,
    FloatSpecial,
    MapValue,
    Mark,
    Record,
    SeqValue,
    SetValue,
    Value,
)


class Kind(StrEnum):
    """A type without its range or values, worded as messages name it."""

    TRUTH = "a truth value"
    INTEGER = "an integer"
    REAL = "a real number"
    STRING = "a string"
    NAMED = "an enumeration"
    OTHER = "of a type that only a specification has"


NUMBERS = (Kind.INTEGER, Kind.REAL)
TEXTS = (Kind.STRING, Kind.NAMED)
TRUTH_WORDS = {"on": True, "off": False, "yes": True, "no": False}

_PLAIN_TYPES: dict[Kind, Type] = {
    Kind.TRUTH: Boolean(),
    Kind.INTEGER: Number(),
    Kind.REAL: Number(integral=False),
    Kind.STRING: String(),
}


def kind_of_type(declared: Type) -> Kind:
    if isinstance(declared, Number):
        return Kind.INTEGER if declared.integral else Kind.REAL
    match declared:
        case Boolean():
            return Kind.TRUTH
        case Enumeration(values) if declared.numeric:
            return Kind.REAL if Kind.REAL in map(kind_of_value, values) else Kind.INTEGER
        case Enumeration():
            return Kind.NAMED
        case String():
            return Kind.STRING
        case _ if not isinstance(declared, Scalar):
            return Kind.OTHER
        case _:
            assert_never(declared)


def kind_of_value(value: Value) -> Kind:
    match value:
        case bool():
            return Kind.TRUTH
        case str():
            return Kind.STRING
        case int() | Fraction() | FloatSpecial():
            return Kind.INTEGER if isinstance(value, int) else Kind.REAL
        case Mark() | Character() | SetValue() | SeqValue() | MapValue() | Record():
            return Kind.OTHER
        case _:
            assert_never(value)


def kind_of_node(expr: Expr) -> Kind:
    """The kind that a node has by its form alone. Arithmetic counts as an integer."""
    if isinstance(expr, (Not, Gate, Compare, Member)):
        return Kind.TRUTH
    match expr:
        case Const():
            return Kind.NAMED if expr.bare else kind_of_value(expr.value)
        case Var():
            return Kind.NAMED
        case Apply(name):
            return Kind.INTEGER if is_arithmetic(name) or is_machine_operator(name) else Kind.OTHER
        case _ if isinstance(expr, SpecificationNode):
            return Kind.OTHER
        case _:
            assert_never(expr)


def infer(groups: Sequence[Sequence[Expr]], declared: Mapping[str, Type]) -> list[dict[str, Type]]:
    """For each group of predicates, the types of its undeclared variables.

    A name that is in neither `declared` nor the result is an enumeration's value.
    """
    known = {name: kind_of_type(type_) for name, type_ in declared.items()}
    undeclared = [_undeclared_names(group, known) for group in groups]
    # Only a name that is a variable somewhere could make a variable of an enumeration's value.
    doubtful = set[str]().union(*(others for _, others in undeclared))
    groups = [
        group if others or words & doubtful else ()
        for group, (words, others) in zip(groups, undeclared, strict=True)
    ]
    hints: dict[str, Kind] = {}
    disputed: set[str] = set()
    nothing = _GroupInference((), declared, known, hints)
    inferences = unhinted = [
        _GroupInference(group, declared, known, hints) if group else nothing for group in groups
    ]
    while True:
        agreed = _agreed_kinds((inference.kinds for inference in inferences), disputed)
        if agreed == hints:
            break
        hints = agreed
        inferences = [
            _GroupInference(group, declared, known, hints) if own.is_open_to(hints) else own
            for group, own in zip(groups, unhinted, strict=True)
        ]
    values: defaultdict[str, dict[Value, None]] = defaultdict(dict)
    for inference in inferences:
        inference.guess_the_rest()
        for name, value in inference.named_values():
            values[name].setdefault(value)
    return [
        {
            name: _PLAIN_TYPES.get(kind) or Enumeration(tuple(values[name]), open=True)
            for name, kind in inference.kinds.items()
        }
        for inference in inferences
    ]


def _undeclared_names(
    predicates: Sequence[Expr], known: Mapping[str, Kind]
) -> tuple[set[str], set[str]]:
    """The undeclared names that a declared enumeration is equated with, and all the others."""
    words, others, pending = set(), set(), [*predicates]
    while pending:
        node = pending.pop()
        if isinstance(node, Var):
            if node.name not in known:
                others.add(node.name)
        elif (
            isinstance(node, Compare)
            and node.relation in ("=", "!=")
            and isinstance(node.left, Var)
            and isinstance(node.right, Var)
            and known.get(node.left.name) == Kind.NAMED
            and node.right.name not in known
            and not _PATH.search(node.right.name)
        ):
            words.add(node.right.name)
        else:
            pending += children(node)
    return words, others


def _agreed_kinds(inferences: Iterable[Mapping[str, Kind]], disputed: set[str]) -> dict[str, Kind]:
    """The kind of each name on which all groups agree. The others are added to `disputed`."""
    uses: defaultdict[str, set[Kind]] = defaultdict(set)
    for kinds in inferences:
        for name, kind in kinds.items():
            uses[name].add(kind)
    agreed = {}
    for name, kinds_used in uses.items():
        if kinds_used == set(NUMBERS):
            kinds_used = {Kind.REAL}
        if len(kinds_used) > 1:
            disputed.add(name)
        elif name not in disputed:
            [agreed[name]] = kinds_used
    return agreed


class _GroupInference:
    """The kinds of the undeclared names in one requirement."""

    def __init__(
        self,
        predicates: Sequence[Expr],
        declared: Mapping[str, Type],
        known: Mapping[str, Kind],
        hints: Mapping[str, Kind],
    ) -> None:
        self.kinds: dict[str, Kind] = {}
        self._declared, self._known, self._hints = declared, known, hints
        self._comparisons: list[Expr] = []
        self._compared: list[tuple[list[str], bool]] = []
        """For each comparison: its names, and whether it has a literal that is real."""
        self._equalities: list[tuple[Expr, Expr]] = []
        self._assign(predicates, Kind.TRUTH)
        for node in walk(*predicates):
            self._visit(node)
        self._subjects = {left.name for left, _ in self._equalities if isinstance(left, Var)}
        self._propagate()
        self._adopt_hints()
        self._propagate()

    def _visit(self, node: Expr) -> None:
        match node:
            case Not() | Gate():
                self._assign(children(node), Kind.TRUTH)
            case Compare("=" | "!=", left, right):
                self._equalities.append(self._subject_first(left, right))
            case Compare() | Apply():
                self._assign(children(node), Kind.INTEGER)
            case Member(element, options):
                self._equalities += [(element, option) for option in options]
            case _:
                assert_type(node, Const | Var | SpecificationNode)
        if isinstance(node, Compare | Member):
            self._comparisons.append(node)
            leaves = [leaf for leaf in walk(node) if isinstance(leaf, Var | Const)]
            has_real = any(kind_of_node(leaf) == Kind.REAL for leaf in leaves)
            self._compared.append(
                ([leaf.name for leaf in leaves if isinstance(leaf, Var)], has_real)
            )

    def _subject_first(self, left: Expr, right: Expr) -> tuple[Expr, Expr]:
        """The side that is surely no enumeration's value, then the other: `ON = pump` is turned."""
        if isinstance(left, Var) and isinstance(right, Var) and left.name not in self._known:
            only_left_is_upper = left.name.isupper() and not right.name.isupper()
            if only_left_is_upper or right.name in self._known:
                return right, left
        return (right, left) if isinstance(left, Const) else (left, right)

    def _assign(self, exprs: Iterable[Expr], kind: Kind) -> None:
        for expr in exprs:
            if isinstance(expr, Var) and self._kind(expr) is None:
                self.kinds[expr.name] = kind

    def _kind(self, expr: Expr) -> Kind | None:
        if isinstance(expr, Var):
            return self._known.get(expr.name) or self.kinds.get(expr.name)
        return kind_of_node(expr)

    def is_open_to(self, hints: Mapping[str, Kind]) -> bool:
        """Whether these hints could change it."""
        names = (side for sides in self._equalities for side in sides if isinstance(side, Var))
        return any(var.name in hints and self._kind(var) is None for var in names) or any(
            kind == Kind.INTEGER and hints.get(name) == Kind.REAL
            for name, kind in self.kinds.items()
        )

    def _adopt_hints(self) -> None:
        """Take over the kinds that other groups found, where they fit this one's equalities."""
        for subject, other in self._equalities:
            if isinstance(subject, Var) and (hint := self._hints.get(subject.name)):
                self._assign([subject], hint)
            if isinstance(other, Var) and (hint := self._hints.get(other.name)):
                fits = (kind := self._kind(subject)) is None or (hint in TEXTS and kind in TEXTS)
                # `state = idle` does not speak of another requirement's flag `idle`.
                if fits and hint != Kind.TRUTH:
                    self._assign([other], hint)
        for name, kind in self.kinds.items():
            if kind == Kind.INTEGER and self._hints.get(name) == Kind.REAL:
                self.kinds[name] = Kind.REAL

    def _propagate(self) -> None:
        before = None
        while before != self.kinds:
            before = dict(self.kinds)
            for subject, other in self._equalities:
                if kind := self._kind(other):
                    self._assign([subject], kind)
                elif (kind := self._kind(subject)) and not self._is_value(other, subject):
                    self._assign([other], kind)
            for names, has_real in self._compared:
                kinds = (self._known.get(name) or self.kinds.get(name) for name in names)
                if has_real or Kind.REAL in kinds:
                    for name in names:
                        if self.kinds.get(name) == Kind.INTEGER:
                            self.kinds[name] = Kind.REAL

    def _is_value(self, other: Expr, subject: Expr) -> bool:
        """Whether `other`, which has no kind yet, names a value of `subject`."""
        if not isinstance(other, Var) or other.name in self._subjects or _PATH.search(other.name):
            return False
        if isinstance(subject, Var) and self._kind(subject) == Kind.NAMED:
            return subject.name in self._declared or not _ALGEBRAIC.fullmatch(other.name)
        match self._kind(subject):
            case Kind.TRUTH:
                return other.name.lower() in TRUTH_WORDS
            case Kind.STRING:
                return other.name.isupper()
            case None:
                return not _ALGEBRAIC.fullmatch(other.name)
        return False

    def guess_the_rest(self) -> None:
        """Settle the equalities that nothing else explains: `pump = ON`, and then `x = y`."""
        for subject, other in self._equalities:
            if self._kind(other) is None and self._is_value(other, subject):
                self._assign([subject], Kind.NAMED)
        self._propagate()
        for subject, _ in self._equalities:
            self._assign([subject], Kind.INTEGER)
        self._propagate()
        for comparison in self._comparisons:
            if isinstance(comparison, Member):
                self._assign([comparison.element], Kind.INTEGER)

    def named_values(self) -> Iterable[tuple[str, Value]]:
        """Each inferred enumeration's name, with each value that it is compared to."""
        for subject, other in self._equalities:
            if isinstance(subject, Var) and self.kinds.get(subject.name) == Kind.NAMED:
                if isinstance(other, Const) and isinstance(other.value, str):
                    yield subject.name, other.value
                elif isinstance(other, Var) and self._kind(other) is None:
                    yield subject.name, other.name


_ALGEBRAIC = re.compile("[a-z][0-9]*")
"""Names such as `y` and `x2`, which are taken for variables and not for values."""
_PATH = re.compile(r"[(*]|->")
"""A sign that only the name of an input has."""
