"""Finds the operands of a decision that have one value wherever they are evaluated."""

from typing import NamedTuple

from casewright.coverage.outline import ParsedDecision, Shape
from casewright.model.coverage import Extent
from casewright.sources.c.file_proofs import FunctionProver
from casewright.sources.c.reporting.function_outline import FunctionOutline


class ConstantOperand(NamedTuple):
    text: str
    extent: Extent
    value: bool
    reason: str
    position: int | None = None
    """Its place among the conditions, unless it is a constant expression."""


class DecisionValues:
    """What proofs leave of the values of one decision."""

    def __init__(
        self, decision: ParsedDecision, prover: FunctionProver, outline: FunctionOutline
    ) -> None:
        self._decision, self._prover, self._outline = decision, prover, outline
        self._constants = iter(decision.node.constants)
        self.constant_operands = list[ConstantOperand]()
        """In the order of the text. One that is never evaluated is not among them."""
        self.outcomes = self._values(decision.shape, is_reached=not decision.ruled_out)

    def _values(self, shape: Shape, *, is_reached: bool) -> set[bool]:
        """The values that a part of the decision may have. It has none unless it is reached."""
        if isinstance(shape, str):
            span, value = next(self._constants)
            if is_reached:
                located = self._outline.locate(span)
                operand = ConstantOperand(located.text, located.extent, value, "it is a constant")
                self.constant_operands.append(operand)
            return {value} if is_reached else set()
        if isinstance(shape, int):
            return self._values_of_condition(shape) if is_reached else set()
        if shape[0] == "not":
            return {not value for value in self._values(shape[1], is_reached=is_reached)}
        onward, possible = shape[0] == "and", set[bool]()
        for operand in shape[1:]:
            own = self._values(operand, is_reached=is_reached)
            possible = possible - {onward} | own
            is_reached = bool(own) if self._decision.eager else onward in own
        return possible

    def _values_of_condition(self, position: int) -> set[bool]:
        decision = self._decision
        reasons = {v: self._prover.against_condition(decision, position, v) for v in (True, False)}
        possible = {value for value, why in reasons.items() if not why}
        for value in possible:
            if why := reasons[not value]:
                text, extent = decision.conditions[position]
                self.constant_operands.append(ConstantOperand(text, extent, value, why, position))
        return possible
