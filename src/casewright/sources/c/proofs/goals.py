"""What is to be proved impossible."""

from collections.abc import Iterator
from typing import NamedTuple

from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.instructions import Procedure


class Outcomes(NamedTuple):
    """That one evaluation of a decision gives the conditions at these positions these values."""

    procedure: Procedure
    decision: int
    values: frozenset[tuple[int, bool]]

    @classmethod
    def of(cls, procedure: Procedure, probe: ir.ConditionProbe, value: bool) -> "Outcomes":
        return cls(procedure, probe.decision, frozenset([(probe.position, value)]))


class Reaching(NamedTuple):
    procedure: Procedure
    probe: ir.StatementProbe


Goal = Outcomes | Reaching


class Witnessed:
    """The goals that are known to be met."""

    def __init__(self) -> None:
        self._statements: set[Reaching] = set()
        self._vectors: dict[tuple[Procedure, int], set[frozenset[tuple[int, bool]]]] = {}

    def add(self, goal: Goal) -> None:
        if isinstance(goal, Reaching):
            self._statements.add(goal)
        else:
            self._vectors.setdefault((goal.procedure, goal.decision), set()).add(goal.values)

    def __contains__(self, goal: Goal) -> bool:
        if isinstance(goal, Reaching):
            return goal in self._statements
        seen = self._vectors.get((goal.procedure, goal.decision), ())
        return any(goal.values <= each for each in seen)


def probes_of(goal: Goal) -> Iterator[ir.ConditionProbe | ir.StatementProbe]:
    """The probes in its function that record a goal."""
    for each in ir.walk(goal.procedure.body or ()):
        if isinstance(goal, Reaching):
            if isinstance(each, ir.StatementProbe) and each == goal.probe:
                yield each
        elif isinstance(each, ir.ConditionProbe) and each.decision == goal.decision:
            yield each


def is_modelled(goal: Goal) -> bool:
    """Whether each run that meets a goal passes its probes. Only then does their absence tell."""
    outline, probes = goal.procedure.outline, [*probes_of(goal)]
    if not outline or isinstance(goal, Reaching):
        return bool(probes)
    positions = [each.position for each in probes if isinstance(each, ir.ConditionProbe)]
    return positions == [*range(len(outline.decisions[goal.decision].conditions))]
