"""Integer linear programs, solved by HiGHS."""

import math
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from casewright.runtime.deadline import Deadline
from casewright.runtime.work import spend

if TYPE_CHECKING:
    import highspy

_START, _ENTRY = 500, 2
"""What it costs to load a program, and each entry of its matrix, in microseconds."""
_ITERATION, _NODE, _ROOT_ROUND = 0.01, 0.03, 0.065
"""What each costs for each entry: a node, times the square root of the number of rows, and a round
at the root, which adds cuts or tries a heuristic, times that of the number of entries.
"""
_FOR_PROVING: dict[str, bool | int | float] = {
    "mip_heuristic_effort": 0.0,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_find_analytic_centre": False,
    "mip_pscost_minreliable": 0,
    "mip_allow_cut_separation_at_nodes": False,
    "mip_pool_soft_limit": 50,
    "mip_lp_age_limit": 3,
}
"""Given a good start, many cheap nodes reach a proof about twice as fast as the defaults do."""


class Solution(NamedTuple):
    chosen: set[int] | None
    """The variables that are 1 in the best solution found, if any was."""
    bound: int
    """No solution costs less."""


class IntegerProgram:
    """Minimises a sum of whole costs over whole variables, which are 0 or 1 unless told."""

    def __init__(self) -> None:
        self._costs: list[float] = []
        self._ceilings: list[float] = []
        self._floors: list[float] = []
        self._starts = [0]
        self._columns: list[int] = []
        self._weights: list[float] = []

    def variable(self, cost: int = 0, most: float = 1) -> int:
        self._ceilings.append(most)
        self._costs.append(cost)
        return len(self._costs) - 1

    def at_least(self, floor: int, plus: Iterable[int], minus: Iterable[int] = ()) -> None:
        """Require that the sum of `plus`, less the sum of `minus`, reaches `floor`."""
        for weight, variables in ((1.0, list(plus)), (-1.0, list(minus))):
            self._columns += variables
            self._weights += [weight] * len(variables)
        self._floors.append(floor)
        self._starts.append(len(self._columns))

    def relaxed_bound(self, deadline: Deadline) -> int:
        """A lower bound on the cost, from letting the variables lie between 0 and 1."""
        import highspy

        highs = self._load(whole=False)
        cost = 5 + _ITERATION * len(self._columns)
        highs.setOptionValue("simplex_iteration_limit", deadline.affordable(cost))
        highs.run()
        spend(cost * highs.getInfo().simplex_iteration_count)
        solved = highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
        return _rounded_up(highs.getInfo().objective_function_value) if solved else 0

    def minimise(
        self, deadline: Deadline, *, start: Collection[int] = (), target: int = 0
    ) -> Solution:
        """The best solution found from `start`. The search stops early at a cost of `target`."""
        import highspy

        if deadline.passed:
            return Solution(None, 0)
        highs = self._load(whole=True)
        highs.setOptionValue("objective_target", target + 0.5)
        if start:
            for option, value in _FOR_PROVING.items():
                highs.setOptionValue(option, value)
            first = highspy.HighsSolution()
            first.col_value = [float(column in start) for column in range(len(self._costs))]
            highs.setSolution(first)
        self._branch(highs, deadline)
        info, chosen = highs.getInfo(), None
        if info.primal_solution_status == highspy.SolutionStatus.kSolutionStatusFeasible:
            chosen = {i for i, value in enumerate(highs.getSolution().col_value) if value > 0.5}
        return Solution(chosen, _rounded_up(info.mip_dual_bound))

    def best_values(self, deadline: Deadline, *, nodes: int) -> list[int] | None:
        """The value of each variable in the best solution that a search of so many nodes finds."""
        import highspy

        highs = self._load(whole=True)
        highs.setOptionValue("mip_max_nodes", nodes)
        self._branch(highs, deadline)
        status = highs.getInfo().primal_solution_status
        is_feasible = status == highspy.SolutionStatus.kSolutionStatusFeasible
        return [*map(round, highs.getSolution().col_value)] if is_feasible else None

    def _branch(self, highs: "highspy.Highs", deadline: Deadline) -> None:
        """Run branch and bound, which asks at the same steps on every run whether to go on."""
        entries = len(self._columns)
        node = 50 + _NODE * entries * math.isqrt(len(self._floors))
        root_round = 50 + _ROOT_ROUND * entries * math.isqrt(entries)

        def on_step(event: Any) -> None:
            cost = node if event.data_out.mip_node_count else root_round
            is_presolving = event.data_out.mip_dual_bound == -math.inf
            spend(min(cost, _START + _ENTRY * entries) if is_presolving else cost)
            # A step cannot be interrupted, so none is begun that the work left would not pay for.
            if deadline.passed or cost > deadline.work_left:
                deadline.record_cut()
                event.interrupt()

        highs.cbMipInterrupt.subscribe(on_step)
        highs.run()

    def _load(self, *, whole: bool) -> "highspy.Highs":
        import highspy

        spend(_START + _ENTRY * len(self._columns))
        count = len(self._costs)
        model = highspy.HighsLp()
        model.num_col_, model.num_row_ = count, len(self._floors)
        model.col_cost_ = self._costs
        model.col_lower_, model.col_upper_ = [0] * count, self._ceilings
        model.row_lower_, model.row_upper_ = self._floors, [math.inf] * len(self._floors)
        if whole:
            model.integrality_ = [highspy.HighsVarType.kInteger] * count
        matrix = model.a_matrix_
        matrix.format_ = highspy.MatrixFormat.kRowwise
        matrix.start_, matrix.index_, matrix.value_ = self._starts, self._columns, self._weights
        highs = highspy.Highs()  # type: ignore[no-untyped-call]
        highs.setOptionValue("output_flag", False)
        highs.setOptionValue("threads", 1)
        highs.setOptionValue("mip_rel_gap", 0.0)
        highs.passModel(model)
        return highs


def _rounded_up(bound: float) -> int:
    """A whole bound from one in floating point, with room for the solver's tolerances."""
    return max(0, math.ceil(bound - 1e-3)) if math.isfinite(bound) else 0
