"""How the code uses a value, wherever it is copied to."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from casewright.model.c_types import CType, RecordType, VoidType
from casewright.sources.c.program.instructions import Variable
from casewright.sources.c.synthesis.harness.value_flow import (
    Holder,
    Reference,
    Related,
    Relation,
    Use,
    ValueFlow,
    pointee_of,
)


class Usage:
    """The uses of the value that some holders start with."""

    def __init__(self, flow: ValueFlow, holders: Sequence[Holder]) -> None:
        self._flow, self._first = flow, holders

    @cached_property
    def holders(self) -> dict[Holder, None]:
        """All that it may be copied to, the nearest first."""
        found = dict.fromkeys(self._first)
        for holder in (pending := list(found)):
            for copy in self._flow.related.get((holder, Relation.COPIED_TO), ()):
                if copy not in found and isinstance(copy, Holder):
                    found[copy] = None
                    pending.append(copy)
        return found

    @cached_property
    def uses(self) -> frozenset[Use]:
        return frozenset(use for each in self.holders for use in self._flow.uses.get(each, ()))

    def related(self, relation: Relation) -> list[Related]:
        found = (self._flow.related.get((holder, relation), ()) for holder in self.holders)
        return list(dict.fromkeys(each for others in found for each in others))

    @cached_property
    def pointee(self) -> Usage:
        """That of what this pointer points to."""
        return Usage(self._flow, [pointee_of(holder) for holder in self.holders])

    @cached_property
    def numbers(self) -> list[int | float]:
        """The constants with which it is compared or masked."""
        return [each for each in self.related(Relation.MEETS) if isinstance(each, int | float)]

    @cached_property
    def strings(self) -> list[bytes]:
        """The literals beside which it is passed to functions such as `strcmp`."""
        return [each for each in self.related(Relation.MEETS) if isinstance(each, bytes)]

    @cached_property
    def casts(self) -> list[CType]:
        """The types to which it is taken to point, with structs first."""
        types = [each for each in self.related(Relation.CAST_TO) if isinstance(each, CType)]
        complete = (each for each in types if not isinstance(each, VoidType))
        return sorted(complete, key=lambda type: not isinstance(type, RecordType))

    @cached_property
    def span(self) -> int:
        """The bytes from this pointer that constant indexes and sizes reach."""
        return max([0, *(n for n in self.related(Relation.SPANS) if isinstance(n, int))])

    @cached_property
    def is_array(self) -> bool:
        """Whether this pointer is used with an index or a size that varies."""
        return Use.STEPPED in self.uses or bool(self.related(Relation.SIZED_BY))

    @cached_property
    def known_targets(self) -> list[Variable]:
        """The variables with external linkage with whose addresses it is compared."""
        others = self.related(Relation.COMPARED_WITH)
        targets = (each.target for each in others if isinstance(each, Reference))
        return [v for v in targets if isinstance(v, Variable) and v.storage == "external"]
