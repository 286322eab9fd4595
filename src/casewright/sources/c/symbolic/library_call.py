"""What the model of a library function is given, and how it is declared."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, cast

from casewright.model.c_types import CType, IntegerType
from casewright.solve.smt.intervals import IntervalBuilder
from casewright.solve.smt.terms import Term
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.symbolic.evaluator import Evaluator
from casewright.sources.c.symbolic.operators import Require
from casewright.sources.c.symbolic.state import State
from casewright.sources.c.symbolic.values import Exposure, Value


@dataclass(frozen=True, slots=True)
class LibraryCall:
    evaluator: Evaluator
    instruction: ir.Call
    state: State
    is_typical: bool
    """Whether what the standard leaves open is taken to be as it is in a test."""

    @property
    def smt(self) -> IntervalBuilder:
        return self.evaluator.smt

    @property
    def require(self) -> Require:
        return self.evaluator.requirer(self.instruction.span, self.state)

    def type_of(self, argument: int) -> CType:
        return self.instruction.arguments[argument].type

    def any_result(self) -> Value:
        return self.evaluator.access.any_value(self.instruction.result.type)

    def unspecified(self, typical: Term) -> Term:
        """A result that depends on the library or on the locale."""
        return typical if self.is_typical else cast(Term, self.any_result())

    def any_positive(self) -> Term:
        """A result of which only the sign is specified."""
        return self.smt.maximum(self.unspecified(1), 1)

    def nonzero_if(self, test: Term) -> Term:
        number = self.unspecified(1)
        return self.smt.ite(test, self.smt.ite(self.smt.equal(number, 0), 1, number), 0)

    def change_library_state(self) -> None:
        """Forget `errno` and the library's other objects, to which an unknown pointer may point."""
        if self.is_typical:
            return
        evaluator, memory = self.evaluator, self.state.memory
        memory.forget(Exposure.UNIDENTIFIED)
        for variable in evaluator.program.variables:
            if (variable.is_library and not variable.type.const) or variable.name == "errno":
                memory.write(evaluator.object_of(variable), evaluator.scalars.any_contents())

    def wrapped(self, number: Term) -> Term:
        """An integer, converted to the type of the result."""
        return self.smt.wrapped(number, cast(IntegerType, self.instruction.result.type).machine)


class Model(NamedTuple):
    signature: str
    """A regular expression for the kinds of the result, a colon, and those of the arguments.

    They are `i` for an integer, `f` for a float, `p` for a pointer, `v` for void, and else `x`.
    """
    result: Callable[..., Value | None]
    """Takes the `LibraryCall` and the arguments. None, with nothing changed, if it has no model."""
