"""Finds inputs that make some terms true, whatever the unknowns are."""

from collections.abc import Mapping, Sequence

from casewright.core.machine.numbers import MachineInteger
from casewright.runtime.work import spend
from casewright.solve.circuits import words
from casewright.solve.circuits.blasting import Blaster, InputBuilder
from casewright.solve.circuits.clauses import CircuitSolver
from casewright.solve.circuits.gates import TRUE
from casewright.solve.smt.answers import NoValues
from casewright.solve.smt.terms import Term, TermNode

_ENCODED_GATE, _QUERY = 2, 50
"""What each costs in microseconds, besides what the SAT solver counts."""
_SINGLE_RELEASES = 24
"""After so many refutations, all the inputs that one has used may change, and not only the last."""


class Solution:
    """Values for the inputs, and so for each term. An unknown counts as zero."""

    def __init__(self, blaster: Blaster, inputs: Mapping[TermNode, int]) -> None:
        self._blaster, self._inputs = blaster, inputs
        self._gates: dict[int, bool] = {}

    def holds(self, truth: Term) -> bool:
        """Whether a term is true, whatever the unknowns are."""
        return self._holds(self._blaster.circuit.surely(self._blaster.literal(truth)))

    def __getitem__(self, integer: Term) -> int:
        word = self._blaster.word(integer)
        bits = sum(self._holds(bit) << position for position, bit in enumerate(word))
        return MachineInteger(len(word), signed=True).wrap(bits)

    def _holds(self, literal: int) -> bool:
        if (number := abs(literal)) not in self._gates:
            self._gates[number] = self._simulated(number)
        return self._gates[number] == (literal > 0)

    def _simulated(self, number: int) -> bool:
        match self._blaster.circuit.gates[number]:
            case "and", *operands:
                for each in operands:  # noqa: SIM110, since `all` would recurse on C's stack.
                    if not self._holds(each):
                        return False
                return True
            case "xor", a, b:
                return self._holds(a) != self._holds(b)
            case "ite", test, then, otherwise:
                return self._holds(then if self._holds(test) else otherwise)
            case ("input",):
                node, position = self._blaster.input_bits[number]
                return bool(self._inputs[node] >> position & 1)
        return False


class InputSolver:
    """One SAT solver answers all the queries, each within some `work`, in microseconds."""

    def __init__(self, smt: InputBuilder) -> None:
        self._smt, self._deadline = smt, smt.deadline
        self._blaster = Blaster(smt)
        self._circuit = self._blaster.circuit
        self._solver = CircuitSolver(self._circuit)

    def may_hold(self, facts: Sequence[Term], work: float) -> bool:
        """False if it is quickly seen that no inputs and unknowns make the facts true."""
        return self._solve([self._blaster.literal(each) for each in facts], work) is not False

    def solve(self, facts: Sequence[Term], work: float) -> Solution | NoValues:
        if not self._deadline.work_left:
            return NoValues.UNKNOWN
        sure = self._sure(facts)
        if (answer := self._solve(sure, work / 10)) is None:
            if solution := self.nearest(facts, work / 2):
                return solution
            answer = self._solve(sure, work / 2)
        if answer is None:
            return NoValues.UNKNOWN
        return self._solution() if answer else NoValues.IMPOSSIBLE

    def nearest(self, facts: Sequence[Term], work: float) -> Solution | None:
        """A solution in which few inputs leave their preferred values, if one is quickly found.

        All start at those values, and each refutation releases one that it has used. So a checksum
        is met by its last bytes, and the solver never has to search through the others.
        """
        sure, floor = self._sure(facts), max(self._deadline.work_left - work, 0)
        met = (node for node in self._smt.inputs if node in self._blaster.inputs)
        kept = [self._keeps(node) for node in sorted(met, key=self._smt.ranks.__getitem__)]
        releases = 0
        while (left := self._deadline.work_left - floor) > 0:
            answer = self._solve([*kept, *sure], left)
            if answer is not False or not (core := self._solver.core(kept)):
                return self._solution() if answer else None
            released = core[-1:] if (releases := releases + 1) < _SINGLE_RELEASES else core
            kept = [each for each in kept if each not in released]
        return None

    def preferred(self) -> Solution:
        """The solution in which each input has its preferred value."""
        return Solution(self._blaster, self._smt.inputs)

    def _keeps(self, node: TermNode) -> int:
        word = self._blaster.inputs[node]
        signs = words.constant(self._smt.inputs[node], len(word))
        return self._circuit.all_(bit * sign for bit, sign in zip(word, signs, strict=True))

    def _sure(self, facts: Sequence[Term]) -> list[int]:
        return [self._circuit.surely(self._blaster.literal(each)) for each in facts]

    def _solve(self, literals: Sequence[int], work: float) -> bool | None:
        work, encoded = min(work, self._deadline.work_left), len(self._solver.variables)
        answer = self._solver.solve([each for each in literals if each != TRUE], work)
        spend(_QUERY + _ENCODED_GATE * (len(self._solver.variables) - encoded))
        return answer

    def _solution(self) -> Solution:
        inputs, variables = dict(self._smt.inputs), self._solver.variables
        for number, (node, position) in self._blaster.input_bits.items():
            if number in variables:
                is_set = self._solver.sat.holds(variables[number])
                inputs[node] = inputs[node] & ~(1 << position) | is_set << position
        return Solution(self._blaster, inputs)
