"""Operations on pointers, and on the bytes that represent a scalar."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import cast

from casewright.core.machine.numbers import MachineFloat, MachineInteger
from casewright.solve.smt.intervals import IntervalBuilder
from casewright.solve.smt.terms import Term, TermNode
from casewright.sources.c.program.instructions import DataModel, Relation
from casewright.sources.c.symbolic.values import (
    Contents,
    Exposure,
    Format,
    MemoryObject,
    Pointer,
    Scalar,
    Target,
)


class Scalars:
    """`any_contents` makes the contents of an object of which nothing is known."""

    def __init__(
        self,
        smt: IntervalBuilder,
        data_model: DataModel,
        any_contents: Callable[["Scalars"], Contents],
    ) -> None:
        self.smt, self.is_big_endian = smt, data_model.is_big_endian
        self.any_contents = partial(any_contents, self)
        self.address_type = MachineInteger(8 * data_model.pointer_size, signed=False)
        self._offset_type = MachineInteger(self.address_type.bits, signed=True)
        self._unidentified: dict[Term, MemoryObject] = {}
        self.nothing = MemoryObject("NULL", Exposure.CONSTANT, 0, self.any_contents, lambda: 0)
        """The target of the null pointer."""
        self.null = Pointer.to(self.nothing)

    def any_value(self, format: Format) -> Scalar:
        if isinstance(machine := format.machine, MachineFloat):
            bits = self.smt.any_integer(MachineInteger(machine.bits, signed=True))
            return self.smt.float_of_bits(bits, machine)
        integer = self.smt.any_integer(machine or self.address_type)
        return integer if machine else self.pointer_at(integer)

    def any_address(self) -> Term:
        """The address of an object, of which it is known only that it is not 0."""
        return self.smt.maximum(self.smt.any_integer(self.address_type), 1)

    def choose(self, test: Term, then: Scalar, otherwise: Scalar) -> Scalar:
        smt = self.smt
        if then is otherwise or isinstance(test, bool):
            return then if test else otherwise
        if not isinstance(then, Pointer):
            return smt.ite(test, then, cast(Term, otherwise))
        first, second = then.targets, cast(Pointer, otherwise).targets
        targets = {}
        for object in {**first, **second}:
            a = first.get(object) or Target(False, second[object].offset)
            b = second.get(object) or Target(False, a.offset)
            targets[object] = Target(
                smt.ite(test, a.when, b.when), smt.ite(test, a.offset, b.offset)
            )
        return Pointer(targets)

    # Pointers

    def pointer_at(self, address: Term) -> Pointer:
        """The pointer to which an integer converts."""
        if address == 0:
            return self.null
        base: Term = address if isinstance(address, TermNode) else 0
        offset = 0 if isinstance(address, TermNode) else self._offset_type.wrap(int(address))
        if base not in self._unidentified:
            object = MemoryObject("", Exposure.UNIDENTIFIED, None, self.any_contents, lambda: base)
            self._unidentified[base] = object
        return Pointer.to(self._unidentified[base], offset)

    def address_of(self, pointer: Pointer) -> Term:
        """The integer to which a pointer converts."""
        (first, target), *others = pointer.targets.items()
        address = self._address(first, target.offset)
        for object, (when, offset) in others:
            address = self.smt.ite(when, self._address(object, offset), address)
        return address

    def _address(self, object: MemoryObject, offset: Term) -> Term:
        return self.smt.wrapped(self.smt.plus(object.address, offset), self.address_type)

    def moved(self, pointer: Pointer, distance: Term) -> Pointer:
        if distance == 0:
            return pointer
        smt = self.smt
        return Pointer(
            {
                object: Target(when, smt.wrapped(smt.plus(offset, distance), self._offset_type))
                for object, (when, offset) in pointer.targets.items()
            }
        )

    def distance(self, left: Pointer, right: Pointer) -> Term:
        """The bytes from the right pointer to the left."""
        if len(left.targets) == 1 and left.targets.keys() == right.targets.keys():
            [(_, a)], [(_, b)] = left.targets.values(), right.targets.values()
        else:
            a, b = self.address_of(left), self.address_of(right)
        return self.smt.wrapped(self.smt.minus(a, b), self._offset_type)

    def compare_pointers(self, relation: Relation, left: Pointer, right: Pointer) -> Term:
        smt = self.smt
        return smt.any_(
            smt.and_(
                a.when, b.when, self._compare_places(relation, first, a.offset, second, b.offset)
            )
            for first, a in left.targets.items()
            for second, b in right.targets.items()
        )

    def _compare_places(
        self, relation: Relation, first: MemoryObject, a: Term, second: MemoryObject, b: Term
    ) -> Term:
        is_equality = relation in ("==", "!=")
        if first is second and (is_equality or first.exposure is not Exposure.UNIDENTIFIED):
            return self.compare(relation, a, b)
        if is_equality and self._are_apart(first, a, second, b):
            return relation == "!="
        return self.compare(relation, self._address(first, a), self._address(second, b))

    def _are_apart(self, first: MemoryObject, a: Term, second: MemoryObject, b: Term) -> bool:
        """Whether two places in different objects are sure to have different addresses."""
        if self.nothing in (first, second):
            object, offset = (second, a) if first is self.nothing else (first, b)
            return offset == 0 and object.exposure is not Exposure.UNIDENTIFIED
        inside = (
            size is not None and self.smt.between(0, at, self.smt.minus(size, 1)) is True
            for size, at in ((first.size, a), (second.size, b))
        )
        return all(inside) and not (first.may_coincide and second.may_coincide)

    # Numbers

    def compare(self, relation: Relation, a: Term, b: Term) -> Term:
        smt = self.smt
        if relation in ("==", "!="):
            return smt.equal(a, b) if relation == "==" else smt.not_(smt.equal(a, b))
        a, b = (a, b) if relation[0] == "<" else (b, a)
        return smt.at_most(a, b) if relation.endswith("=") else smt.less(a, b)

    # Representations

    def reinterpreted(self, value: Scalar, held_as: Format, format: Format) -> Scalar:
        """The scalar in another format that has the same bytes."""
        return value if held_as == format else self.from_bits(self.bits(value, held_as), format)

    def bits(self, value: Scalar, format: Format) -> Term:
        """An integer whose low bits represent the scalar."""
        if isinstance(value, Pointer):
            return self.address_of(value)
        if isinstance(format.machine, MachineFloat):
            return self.smt.bits_of_float(value, format.machine)
        return value

    def from_bits(self, bits: Term, format: Format) -> Scalar:
        if isinstance(format.machine, MachineFloat):
            return self.smt.float_of_bits(bits, format.machine)
        integer = self.smt.wrapped(bits, format.machine or self.address_type)
        return integer if format.machine else self.pointer_at(integer)

    def field(self, bits: Term, shift: int, integer: MachineInteger) -> Term:
        """The integer in some bits, above the lowest `shift`."""
        return self.smt.wrapped(self.smt.shifted(bits, shift, shift, left=False), integer)

    def byte(self, value: Scalar, format: Format, index: int) -> Term:
        position = format.size - 1 - index if self.is_big_endian else index
        return self.field(self.bits(value, format), 8 * position, MachineInteger(8, signed=False))

    def from_bytes(self, parts: Sequence[Term], format: Format) -> Scalar:
        bits: Term = 0
        for part in parts if self.is_big_endian else reversed(parts):
            bits = self.smt.bitwise("|", self.smt.shifted(bits, 8, 8, left=True), part)
        return self.from_bits(bits, format)
