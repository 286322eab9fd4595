"""Guesses invariants from the comparisons and constants of the code. None counts until proved."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, islice, permutations

from casewright.model.c_types import IntegerType
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.instructions import Procedure
from casewright.sources.c.program.operands import nodes_in
from casewright.sources.c.proofs.escape_analysis import EscapeAnalysis
from casewright.sources.c.proofs.invariants import Atom, Invariant
from casewright.sources.c.proofs.places import Place, constant_offset, places_in

_MOST_LIMITS = 12
_MOST_RELATED = 8
_MIRRORED = str.maketrans("<>", "><")


class Candidates:
    """What some functions do with each place: the tests, and the constants that they store."""

    def __init__(self, procedures: Iterable[Procedure], escapes: EscapeAnalysis) -> None:
        self._escapes = escapes
        self._tests = defaultdict[Place, dict[Atom, None]](dict)
        self._stored = defaultdict[Place, dict[int, None]](dict)
        self._limits: dict[int, None] = {}
        nodes = [node for each in procedures for node in nodes_in(each.body or ())]
        self._saved = {node.temporary: node.value for node in nodes if isinstance(node, ir.Let)}
        for node in nodes:
            self._learn(node)

    def _plain(self, value: ir.Expression) -> ir.Expression:
        """An expression without the conversions and temporaries around it."""
        while isinstance(value, ir.Convert) or (
            isinstance(value, ir.Temporary) and value in self._saved
        ):
            value = value.operand if isinstance(value, ir.Convert) else self._saved[value]
        return value

    def _number(self, value: ir.Expression) -> int | None:
        match self._plain(value):
            case ir.Constant(_, int(number)):
                return number
            case ir.Negate(_, operand) if (inner := self._number(operand)) is not None:
                return -inner
            case ir.Arithmetic(_, "+" | "-" | "*" | "/" | "<<" | "|" as sign, left, right):
                if (a := self._number(left)) is not None and (b := self._number(right)):
                    results = {"+": a + b, "-": a - b, "*": a * b, "/": a // b, "|": a | b}
                    return results.get(sign, a << b % 64)
        return None

    def _places(self, value: ir.Expression) -> list[Place]:
        """The places that an lvalue is likely to be."""
        if not isinstance(load := self._plain(value), ir.Load):
            return []
        named, offset = ir.variable_at(load.address), constant_offset(self._plain(load.address))
        variables = [named] if named else self._escapes.targets(load.address)
        places = [place for variable in variables for place in places_in(variable)]
        start = load.address
        while isinstance(start := self._plain(start), ir.Offset):
            start = start.pointer
        if isinstance(start, ir.Load) and (pointer := ir.variable_at(start.address)):
            places += places_in(pointer, is_pointee=True)
        return [
            p for p in places if offset in (None, p.extent.offset) and p.extent.bits == load.bits
        ]

    def _learn(self, node: ir.Instruction | ir.Expression) -> None:
        match node:
            case ir.Compare(_, relation, left, right):
                self._compared(left, relation, self._number(right))
                self._compared(right, relation.translate(_MIRRORED), self._number(left))
                for a in self._places(left):
                    for b in self._places(right):
                        self._add(Atom(a, "==" if relation in ("==", "!=") else "<=", b))
            case ir.ConditionProbe(_, _, value):
                self._compared(value, "==", 0)
            case ir.Store(place, value) if (number := self._number(value)) is not None:
                self._compared(place, "==", number)
                for each in self._places(place):
                    self._stored[each][number] = None
            case ir.Arithmetic(_, sign, left, right) if number := self._number(right):
                if sign in ("%", "&"):
                    self._limits[number] = None
                for each in self._places(left) if number > 0 else ():
                    if sign in ("&", "|") or (sign in ("%", "+", "-") and number > 1):
                        self._add(Atom(each, "&" if sign in ("&", "|") else "%", number))

    def _compared(self, value: ir.Expression, relation: str, number: int | None) -> None:
        if number is None:
            return
        self._limits[number] = None
        for place in self._places(value):
            if (place.low, place.high) == (0, 1):
                self._add(Atom(place, "==", 0))
            elif relation in ("==", "!="):
                self._add(Atom(place, "==", number))
            else:
                self._add(Atom(place, "<=", number - (relation in ("<", ">="))))

    def _add(self, atom: Atom) -> None:
        if (atom.operator, atom.operand) == ("==", 0) or all(map(_is_integer, atom.places)):
            self._tests[atom.place][atom] = None

    def is_tested(self, place: Place) -> bool:
        return any(place in atom.places for tests in self._tests.values() for atom in tests)

    def compared_with(self, places: Sequence[Place]) -> list[Place]:
        """The other places with which the code compares these."""
        atoms = (atom for tests in self._tests.values() for atom in tests)
        pairs = (atom.places for atom in atoms if any(each in places for each in atom.places))
        return [*dict.fromkeys(each for pair in pairs for each in pair if each not in places)]

    def about(
        self, changed: Sequence[Place], fixed: Sequence[Place], most_paired: int
    ) -> list[Invariant]:
        """Candidates that speak of a place that changes, and perhaps of one that does not."""
        places = [*changed, *fixed]
        related = [p for p in places if _is_integer(p) and p.high > 1]
        related = sorted(related, key=lambda p: (p not in self._tests, p in fixed))[:_MOST_RELATED]
        orders = [Atom(a, "<=", b) for a, b in permutations(related, 2)]
        tests = (
            [a for a in self._tests.get(p, ()) if all(q in places for q in a.places)]
            for p in places
        )
        ranked = sorted(
            ((at, atom) for each in tests for at, atom in enumerate(each)), key=lambda pair: pair[0]
        )
        atoms = [atom for _, atom in ranked]
        single = [*(bound for place in changed for bound in self._bounds(place)), *orders, *atoms]
        varying = [atom for atom in atoms if any(place in changed for place in atom.places)]
        pairs = (
            (first, second)
            for a, b in combinations(varying[:most_paired], 2)
            if a.places != b.places or "&" in (a.operator, b.operator)
            for first in (a, a.negated)
            for second in (b, b.negated)
        )
        values = (self._values(place) for place in changed if len(self._stored.get(place, ())) > 1)
        every = [*((each,) for atom in single for each in (atom, atom.negated)), *values, *pairs]
        moving = set(changed)
        return [
            each
            for each in dict.fromkeys(every)
            if any(p in moving for a in each for p in a.places)
        ]

    def _bounds(self, place: Place) -> Iterator[Atom]:
        if not _is_integer(place):
            yield Atom(place, "==", 0)
            return
        tests = self._tests.get(place, ())
        own = [atom.operand for atom in tests if isinstance(atom.operand, int)]
        for limit in islice(dict.fromkeys([0, *own, *self._limits]), _MOST_LIMITS):
            near = range(limit - 1, limit + 1 + (limit in own))
            yield from (Atom(place, "<=", each) for each in near if place.low <= each < place.high)

    def _values(self, place: Place) -> Invariant:
        """That a place has one of the constants that are stored in it, or its initial zero."""
        numbers = {0, *self._stored[place]} if _is_integer(place) else {0}
        return tuple(Atom(place, "==", number) for number in sorted(numbers))


def _is_integer(place: Place) -> bool:
    return isinstance(place.type, IntegerType)
