"""Moves new cases onto boundaries where their goals leave room, and adds cases for the rest."""

import itertools
from collections import Counter
from collections.abc import Sequence

from casewright.core import limits
from casewright.core.expressions import Compare, Const, Expr, Not, disjunction
from casewright.core.values import Inputs
from casewright.logic.edges import boundary_distance
from casewright.logic.generation.suite_builder import SuiteBuilder, with_status
from casewright.model.processes import Process
from casewright.model.suites import Obligation, Status
from casewright.runtime.counted_evaluation import try_evaluate_counted
from casewright.runtime.deadline import Deadline
from casewright.solve.smt import Inconclusive, Sat, Unsat
from casewright.sources.sofl.analysis.boundaries import Boundary, input_boundaries, limit_notes
from casewright.sources.sofl.analysis.input_solver import InputSolver
from casewright.sources.sofl.generation.inner_choices import DEEPEST_CALL, ChoiceFinder


def _any_of(ways: Sequence[Boundary], id: str) -> Boundary:
    """The boundary that is met where any of these is, with the text of the first."""
    fallbacks = [way.fallback for way in ways if way.fallback]
    fact = disjunction(*dict.fromkeys(way.fact for way in ways))
    return Boundary(id, ways[0].text, fact, fallback=_any_of(fallbacks, id) if fallbacks else None)


class BoundaryCoverer:
    """Covers the boundaries of a process, by changing and adding to the new cases of `work`."""

    def __init__(self, process: Process, work: SuiteBuilder, deadline: Deadline) -> None:
        context = work.structure.decision
        self._work, self._deadline = work, deadline
        self._solver = InputSolver(process, context.assumptions, context.types)
        self._given = {test.id: test.inputs for test in work.request.tests if test.counts}
        self._cases = itertools.count(1)
        self._boundaries: list[Boundary] = []
        self._undecided: dict[str, Inconclusive] = {}
        self._open: dict[Boundary, Sat] = {}
        """The possible boundaries that have no case yet, each with a solution."""
        self.notes = limit_notes(process)
        boundaries = [*input_boundaries(process), *self._choices(process)]
        for index, boundary in enumerate(boundaries):
            self._classify(boundary, deadline.share(min(0.4, 2 / (len(boundaries) - index))))
        per_size = Counter(boundary.size or boundary.id for boundary in self._open)
        self.bound = max(per_size.values(), default=0)
        """No fewer new cases could be at all the boundaries."""
        for id in [*work.new_cases]:
            if self._open:
                work.put(id, self._move_to_boundaries(self._facts_to_keep(id), work.new_cases[id]))
        while self._open:
            first, solution = next(iter(self._open.items()))
            work.add(self._move_to_boundaries([first.fact], solution.inputs, solution))

    def _choices(self, process: Process) -> list[Boundary]:
        """One boundary for each choice, whichever way it is reached."""
        ways: dict[str, list[Boundary]] = {}
        finder = ChoiceFinder(process)
        choices = finder.choices()
        for choice in itertools.islice(choices, limits.CHOICES**2):
            ways.setdefault(choice.text, []).append(choice)
        if finder.too_deep:
            note = f"Choices that lie more than {DEEPEST_CALL} calls deep have no cases."
            self.notes.append(note)
        if len(ways) > limits.CHOICES or next(choices, None):
            count = min(len(ways), limits.CHOICES)
            self.notes.append(f"Only the first {count} choices inside its expressions have cases.")
        first = itertools.islice(ways.values(), limits.CHOICES)
        return [_any_of(same, f"choice{number}") for number, same in enumerate(first, 1)]

    def _classify(self, boundary: Boundary, deadline: Deadline) -> None:
        """Record whether a boundary is met already, possible, impossible or undecided."""
        met = any(try_evaluate_counted(boundary.fact, inputs) for inputs in self._given.values())
        answer = None if met else self._solver.ask(deadline, boundary.fact)
        if isinstance(answer, Inconclusive):
            self._undecided[boundary.id] = answer
        if isinstance(answer, Sat) and boundary.id not in self._work.request.justified:
            self._open[boundary] = answer
        if not isinstance(answer, Unsat):  # Or it is no boundary of this process.
            self._boundaries.append(boundary)
        elif boundary.fallback:
            self._classify(boundary.fallback, deadline)

    def _facts_to_keep(self, id: str) -> list[Expr]:
        """The facts that keep a case's vector, and its nearness to its conditions' boundaries."""
        work, structure = self._work, self._work.structure
        vector, atoms = work.vectors[id], structure.atoms
        facts = [atom if vector >> bit & 1 else Not(atom) for bit, atom in enumerate(atoms)]
        plan = work.completion.plan
        goals = (goal for goal, rows in plan.items() if work.row_ids.index(id) in rows)
        about = dict.fromkeys(index for goal in goals for index in goal.about)
        clauses = (structure.clauses[index] for index in about)
        for distance in map(boundary_distance, filter(structure.is_numeric, clauses)):
            if (now := try_evaluate_counted(distance, work.new_cases[id])) is not None:
                facts.append(Compare("<=", distance, Const(now)))
        return facts

    def _move_to_boundaries(
        self, facts: list[Expr], inputs: Inputs, solution: Sat | None = None
    ) -> Inputs:
        """Inputs that keep the facts and lie on as many open boundaries as fit, which it closes."""
        taken: set[Expr | None] = set()
        for boundary in [*self._open]:
            if not try_evaluate_counted(boundary.fact, inputs):
                if boundary.size and boundary.size in taken:
                    continue
                like = [self._open[boundary], *filter(None, [solution])]
                answer = self._solver.within(like, self._query_deadline(), *facts, boundary.fact)
                if not answer:
                    continue
                solution, inputs = answer, answer.inputs
            facts.append(boundary.fact)
            taken.add(boundary.size)
            del self._open[boundary]
        if not solution:
            return inputs
        return self._solver.tidy(solution, self._query_deadline(), *facts, varied=next(self._cases))

    def _query_deadline(self) -> Deadline:
        return Deadline(self._deadline.seconds / 8, within=self._deadline)

    def obligations(self, *, scored: bool, busy: Sequence[str]) -> list[Obligation]:
        """An obligation for each boundary. `busy` cases go first, to leave others redundant."""
        cases = self._given if scored else self._given | self._work.new_cases
        order = dict.fromkeys([*(id for id in busy if id in cases), *cases])

        def first_at(boundary: Boundary, among: Sequence[str]) -> tuple[str, ...]:
            inputs = self._given | self._work.new_cases
            return next(
                ((id,) for id in among if try_evaluate_counted(boundary.fact, inputs[id])), ()
            )

        return [
            with_status(
                Obligation(id=boundary.id, text=boundary.text, status=Status.UNDECIDED),
                cases=first_at(boundary, [*order]),
                suggested=first_at(boundary, [*self._work.new_cases]),
                infeasible=None,
                justified=self._work.request.justified,
                why_undecided=str(self._undecided.get(boundary.id, "")),
            )
            for boundary in self._boundaries
        ]
