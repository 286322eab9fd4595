"""Puts queries about a circuit to the SAT solver, which is given only the gates that they need."""

from collections.abc import Sequence
from typing import assert_never

from casewright.solve.circuits.gates import Circuit
from casewright.solve.sat import SatSolver


class CircuitSolver:
    def __init__(self, circuit: Circuit) -> None:
        self._circuit, self.sat = circuit, SatSolver()
        self.variables: dict[int, int] = {}
        """The solver's variable for each gate that it has been given."""

    def solve(self, assumed: Sequence[int], work: float) -> bool | None:
        """Whether some literals can hold together. None if that takes more work."""
        return self.sat.solve_within([self._encoded(each) for each in assumed], work)

    def core(self, assumed: Sequence[int]) -> list[int]:
        """Those of the literals that the last refutation has used."""
        core = self.sat.core()
        return [each for each in assumed if self._encoded(each) in core]

    def _encoded(self, literal: int) -> int:
        if not (variable := self.variables.get(number := abs(literal))):
            variable = self.variables[number] = self._define(number)
        return variable if literal > 0 else -variable

    def _define(self, number: int) -> int:
        """A new variable that equals a gate, by Tseitin's encoding."""
        gate, require = self._circuit.gates[number], self.sat.require
        operands = [self._encoded(each) for each in gate[1:]]
        out = self.sat.variable()
        match gate[0]:
            case "input" | "unknown":
                pass
            case "and":
                require(out, *[-each for each in operands])
                for each in operands:
                    require(-out, each)
            case "xor" | "ite":
                test, otherwise = operands[0], operands[-1]
                then = operands[1] if gate[0] == "ite" else -otherwise
                require(-test, -then, out)
                require(-test, then, -out)
                require(test, -otherwise, out)
                require(test, otherwise, -out)
            case _:
                assert_never(gate[0])
        return out
