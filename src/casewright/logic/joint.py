"""Several decisions over the same inputs, so that one case can serve them all."""

from collections.abc import Sequence
from dataclasses import replace

from casewright.core.definedness import has_value
from casewright.core.expressions import TRUE, Expr, Gate
from casewright.core.formulas import ALWAYS, Formula, fold
from casewright.logic.criteria import Criterion
from casewright.logic.goals import Demand, Goal, Need, Pair, Point
from casewright.logic.space import Impossible, Space, Witness
from casewright.logic.structure import Structure
from casewright.model.decisions import Decision


class Joint:
    """Unlike the predicate of a `Decision`, each of these may be undefined in places."""

    def __init__(
        self,
        context: Decision,
        predicates: Sequence[Expr],
        criterion: Criterion,
        extra: Sequence[Expr],
    ) -> None:
        self._context, self._criterion = context, criterion
        extra = [*(expr for expr in map(has_value, predicates) if expr != TRUE), *extra]
        joined = replace(context, predicate=Gate("or", (*predicates,)))
        self.structure = Structure(joined, orders=criterion.orders, probes=extra)

    def demand(self, predicate: Expr, space: Space, prefix: str) -> Demand:
        """The criterion's goals for one predicate, among the cases in which that has a value."""
        own = Structure(replace(self._context, predicate=predicate), orders=self._criterion.orders)
        view = _View(own, space)
        demand = self._criterion.demand(view)
        goals = []
        for goal in demand.goals:
            need, about = view.lifted(goal.need), tuple(view.atoms[clause] for clause in goal.about)
            goals.append(Goal(prefix + goal.id, goal.text, need, about, goal.hopeless))
        return Demand(goals, demand.notes)


class _View:
    """The joint space, in the atoms of one predicate."""

    def __init__(self, structure: Structure, space: Space) -> None:
        self.structure, self.deadline, self._space = structure, space.deadline, space
        whole = space.structure
        self.atoms = [whole.index[atom] for atom in structure.index]
        defined = has_value(structure.decision.predicate)
        self._defined = ALWAYS if defined == TRUE else whole.value(whole.index[defined])
        self._formulas: dict[Formula, Formula] = {}
        self._needs: dict[Need, Need] = {}

    def _renamed(self, formula: Formula) -> Formula:
        def step(node: Formula, operands: list[Formula]) -> Formula:
            if node.operation == "atom":
                return self._space.structure.value(self.atoms[node.index])
            return Formula(node.operation, (*operands,))

        return fold(formula, step, self._formulas)

    def lifted(self, need: Need) -> Need:
        """What a need says of its rivals is dropped, since it holds only within one predicate."""
        if need not in self._needs:
            if isinstance(need, Point):
                self._needs[need] = Point(self._renamed(need.formula) & self._defined)
            else:
                first, second = self._renamed(need.first), self._renamed(need.second)
                clashes = ((self._renamed(f), self._renamed(g)) for f, g in need.clashes)
                self._needs[need] = Pair(first & self._defined, second & self._defined, (*clashes,))
        return self._needs[need]

    def find(self, need: Need) -> Witness | Impossible | None:
        return self._space.find(self.lifted(need))
