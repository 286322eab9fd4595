"""Answers the questions that commands ask about one unit."""

from contextlib import AbstractContextManager
from functools import cached_property
from itertools import takewhile
from typing import Literal, cast

from casewright.coverage.paths import deep_stack
from casewright.runtime.deadline import Deadline, WorkAccount
from casewright.solve.smt.incremental import Core
from casewright.sources.c.building.unit import Unit
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.instructions import Procedure
from casewright.sources.c.proofs.abstract_loops import MOST_TURNS, OPEN_TURNS
from casewright.sources.c.proofs.facts import UnitFacts
from casewright.sources.c.proofs.goals import (
    Goal,
    Outcomes,
    Reaching,
    Witnessed,
    is_modelled,
    probes_of,
)
from casewright.sources.c.proofs.houdini import settle_loops
from casewright.sources.c.proofs.plans import Context, Plan
from casewright.sources.c.proofs.reasons import NO_PATH, Reason, Refutation, unreached
from casewright.sources.c.proofs.runs import GIVING_UP, Runs
from casewright.sources.c.proofs.wording import Quote, Wording

_LOCAL, _PRECISE, _REASON, _STATE = 0.15, 0.3, 0.3, 0.6
"""The shares of the limit that each function gets, and that the static data of a unit gets once."""
_MOST_CALLER_LEVELS = 4
_MOST_FUNCTIONS = 20
_SAMPLE_EFFORT = 300_000


class Prover:
    """Each `against_` method returns why something cannot happen, or None if it has no proof.

    `seconds` is the limit for each function. Without `quote`, reasons cite preprocessed text.
    """

    def __init__(self, unit: Unit, seconds: float, *, quote: Quote | None = None) -> None:
        self._unit, self._seconds, self._wording = unit, seconds, Wording(quote)
        self._procedures = unit.program.procedures
        self._witnessed = Witnessed()
        self._reasons: dict[Goal, str | None] = {}
        self._accounts: dict[tuple[str, str], WorkAccount] = {}
        """The work that each function has left for each purpose."""
        self._cut_short: set[str] = set()

    @cached_property
    def _facts(self) -> UnitFacts:
        return UnitFacts(self._unit)

    @cached_property
    def _runs(self) -> Runs:
        return Runs(self._facts)

    @cached_property
    def _precise_share(self) -> float:
        """In a large unit, contexts cost the most and prove the least."""
        return _PRECISE * max(0.2, min(1, _MOST_FUNCTIONS / len(self._facts.graph.procedures)))

    def note_vector(self, function: str, decision: int, vector: str) -> None:
        """Learn that a run has given a vector, so that no time is spent on what that shows."""
        self._witnessed.add(self._vector(function, decision, vector))

    def against_vector(self, function: str, decision: int, vector: str) -> str | None:
        return self._against(self._vector(function, decision, vector))

    def against_condition(
        self, function: str, decision: int, position: int, value: bool
    ) -> str | None:
        values = frozenset([(position, value)])
        return self._against(Outcomes(self._procedures[function], decision, values))

    def against_statement(self, function: str, kind: str, number: int) -> str | None:
        probe = ir.StatementProbe(cast(Literal["statement", "case"], kind), number)
        return self._against(Reaching(self._procedures[function], probe))

    def ran_out(self, function: str) -> bool:
        """Whether the limit left a question about a function unanswered."""
        return function in self._cut_short

    def ran_out_alone(self, function: str) -> bool:
        """Whether it did so even for the function's own text, without callers or static data."""
        local = self._accounts.get((function, "local"))
        return self.ran_out(function) and local is not None and not local.remaining

    def why_undecided(self, function: str) -> str:
        """What was tried in the search for proofs about a function."""
        if doubt := self._unit.program.doubt:
            return f"no proof was sought, as {doubt}"
        reached = self._facts.graph.reached(self._procedures[function])
        code = [each for procedure in reached for each in ir.walk(procedure.body or ())]
        if what := next((each.what for each in code if isinstance(each, ir.Unmodelled)), None):
            return f"no proof was found, as {what} is not understood and may do anything"
        if function in self._cut_short:
            return f"no proof was found within the limit of {self._seconds:g} s"
        tried = []
        if any(isinstance(each, ir.Loop) for each in code):
            turns = f"{OPEN_TURNS[-1]} turns of each loop ({MOST_TURNS} with a counter)"
            tried.append(f"up to {turns}, or its invariants")
        if self._uses_state(self._procedures[function]):
            tried.append("the invariants of the static data")
        return f"no proof was found with {' and '.join(tried)}" if tried else "no proof was found"

    def _vector(self, function: str, decision: int, vector: str) -> Outcomes:
        values = ((at, letter == "T") for at, letter in enumerate(vector) if letter in "TF")
        return Outcomes(self._procedures[function], decision, frozenset(values))

    def _drawn(self, function: str, purpose: str, share: float) -> AbstractContextManager[Deadline]:
        account = WorkAccount(share * self._seconds)
        return self._accounts.setdefault((function, purpose), account).drawn()

    def _against(self, goal: Goal) -> str | None:
        if goal in self._witnessed or (isinstance(goal, Outcomes) and not goal.values):
            return None
        if goal not in self._reasons:
            self._reasons[goal] = None
            try:
                with deep_stack():
                    self._reasons[goal] = self._reason(goal)
            except GIVING_UP:
                self._cut_short.add(goal.procedure.name)
        return self._reasons[goal]

    def _reason(self, goal: Goal) -> str | None:
        procedure, name = goal.procedure, goal.procedure.name
        if self._unit.program.doubt or not is_modelled(goal):
            return None
        if known := self._follows_from_others(goal):
            return known
        with self._drawn(name, "local", _LOCAL) as deadline:
            local = self._refutation(goal, Plan(procedure, Context.LOCAL), deadline)
        refutations = [local] if local else None
        if (
            not local
            and not self._is_self_contained(procedure)
            and not self._is_unconditional(goal)
        ):
            with self._drawn(name, "precise", self._precise_share) as deadline:
                refutations = self._in_every_call(goal, procedure, [], deadline)
        if refutations is None:
            return None
        with self._drawn(name, "reason", _REASON) as deadline:
            reason = Reason(self._facts, self._wording, self._runs.writers or (), deadline)
            return reason.against(goal, [*{each.run: each for each in refutations}.values()])

    def _follows_from_others(self, goal: Goal) -> str | None:
        """The reasons against the single outcomes that a goal needs, if those have been found."""
        procedure, flow = goal.procedure, self._facts.flow_graph(goal.procedure)
        target = next(probes_of(goal))
        if isinstance(goal, Outcomes):
            target = [*probes_of(goal)][max(goal.values)[0]]
            singles = (goal._replace(values=frozenset([each])) for each in sorted(goal.values))
            if reason := next(filter(None, map(self._reasons.get, singles)), None):
                return reason

        def against(instruction: ir.Instruction, is_jump: bool) -> str | None:
            probe = flow.probe_of(instruction)
            return self._reasons.get(Outcomes.of(procedure, probe, is_jump)) if probe else None

        reached = flow.reachable(lambda *edge: not against(*edge))
        if id(target) in reached:
            return None
        causes = [against(*edge) or "" for edge in flow.blockers(target, reached)]
        return unreached(goal, causes or [NO_PATH])

    def _is_unconditional(self, goal: Goal) -> bool:
        """Whether it is a statement to which an outside call comes without any test."""
        code = takewhile(
            lambda each: not isinstance(each, ir.Jump | ir.Loop), goal.procedure.body or ()
        )
        return (
            goal.procedure in self._facts.graph.entries
            and goal.procedure.name not in self._unit.preconditions
            and isinstance(goal, Reaching)
            and goal.probe in code
        )

    def _is_self_contained(self, procedure: Procedure) -> bool:
        """Whether no context can add to what the function's own text shows."""
        graph = self._facts.graph
        return (
            procedure in graph.entries
            and len(graph.reached(procedure)) == 1
            and procedure.name not in self._unit.preconditions
            and not any(each.storage == "static" for each in graph.own[procedure].used)
            and not any(isinstance(each, ir.Loop) for each in procedure.body or ())
            and not graph.own[procedure].calls_outside
        )

    def _uses_state(self, procedure: Procedure) -> bool:
        return bool(self._facts.state_near(self._facts.graph.effects(procedure).used))

    def _in_every_call(
        self, goal: Goal, root: Procedure, callees: list[Procedure], deadline: Deadline
    ) -> list[Refutation] | None:
        """Refutations that cover every call of `root`, by which `callees` lead to the goal."""
        facts, callers = self._facts, self._facts.graph.callers(root)
        is_entry = root in facts.graph.entries
        knows_more = self._uses_state(root) or root.name in self._unit.preconditions
        through = frozenset(each for each in callees if facts.graph.is_large(each, root))
        if callers or not knows_more or facts.is_shared(root):
            if alone := self._refutation(goal, Plan(root, Context.ANY_CALL, through), deadline):
                return [alone]
            if facts.is_shared(root) or (is_entry and not knows_more):
                return None
        if len(callees) >= _MOST_CALLER_LEVELS or any(c in (root, *callees) for c in callers):
            return None
        refutations: list[Refutation] = []
        if is_entry:
            plan = Plan(root, Context.OUTSIDE_CALL, through)
            if not (outside := self._refutation(goal, plan, deadline)):
                return None
            refutations.append(outside)
        for caller in callers:
            if not (inside := self._in_every_call(goal, caller, [root, *callees], deadline)):
                return None
            refutations += inside
        return refutations

    def _refutation(self, goal: Goal, plan: Plan, deadline: Deadline) -> Refutation | None:
        """That the goal is not met in any of the calls that a plan covers."""
        runs, graph, root = self._runs, self._facts.graph, plan.root
        if plan.context is Context.OUTSIDE_CALL and runs.writers is None and self._uses_state(root):
            with self._drawn("", "state", _STATE) as shared:
                runs.settle_state(shared)
        if plan.context is not Context.LOCAL and graph.effects(root).has_loop:
            sample = runs.of(plan._replace(is_sample=True, unrolls_long_loops=False), deadline)
            if sample and (
                sample.hides(goal) or sample.refute(goal, deadline, _SAMPLE_EFFORT) is False
            ):
                return None
        answer = None
        if run := runs.of(plan, deadline):
            if run.hides(goal):
                return None
            if run.term_of(goal) is not False:
                settle_loops(run, deadline)
            if isinstance(answer := run.refute(goal, deadline), Core):
                return Refutation(run, answer)
            if run.executor.has_long_loop and not plan.unrolls_long_loops:
                return self._refutation(goal, plan._replace(unrolls_long_loops=True), deadline)
        if answer is None:
            self._cut_short.add(goal.procedure.name)
        return None
