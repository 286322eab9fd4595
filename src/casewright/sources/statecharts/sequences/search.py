"""Decides each obligation that the existing sequences leave unmet, and finds walks to meet them."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain

from casewright.core import limits
from casewright.core.formulas import atom
from casewright.core.values import listed
from casewright.logic.criteria import CRITERIA
from casewright.logic.feasibility.search_space import Infeasible, SearchSpace
from casewright.logic.goals import Goal, GoalSet
from casewright.logic.vector_table import VectorTable
from casewright.model.statecharts.diagrams import Transition
from casewright.runtime.deadline import Deadline, StageTimer
from casewright.runtime.work import spend
from casewright.solve.bdd import RESOURCE_ERRORS, StateSet, exhaustion_reason
from casewright.sources.statecharts.semantics.timers import Timer
from casewright.sources.statecharts.sequences.coverage_items import (
    Accepted,
    Evaluated,
    Item,
    Structural,
    TimedOut,
)
from casewright.sources.statecharts.sequences.greedy_walks import GreedyWalker
from casewright.sources.statecharts.sequences.guard_context import GuardContext
from casewright.sources.statecharts.sequences.guided_walks import GuidedWalker
from casewright.sources.statecharts.sequences.infeasibility import Infeasibility
from casewright.sources.statecharts.sequences.reachability import Reachability
from casewright.sources.statecharts.sequences.sequence_replay import replay_walk
from casewright.sources.statecharts.sequences.shortest_tours import Lost, shortened
from casewright.sources.statecharts.sequences.simulator import Simulator
from casewright.sources.statecharts.sequences.step_graph import StepGraph, Walk
from casewright.sources.statecharts.sequences.symbolic_steps import StepStates, SymbolicSteps
from casewright.sources.statecharts.sequences.targets import (
    GuardTarget,
    Target,
    TargetMatcher,
    guard_targets,
)

_ITEM, _GUARD = 15, 400
"""Microseconds of work to settle each, beside that of the solvers."""
_NEEDS_A_TIE = (
    "it was met only with an event or an input at the instant at which a timer is due, or all but; "
    "no test can arrange which comes first"
)

IsJustified = Callable[[Structural | tuple[Transition, str]], bool]
"""Whether a coverage item, or the goal of a guard that has some id, needs no step."""


@dataclass(frozen=True, slots=True)
class SequenceOptions:
    criterion: str = "mcdc"
    invalid: bool = False
    steps: float = float("inf")
    to_final: bool = False
    durations: bool = True
    """Whether there are obligations on when each timeout fires."""


@dataclass(slots=True)
class SearchResult:
    demands: dict[Transition, GoalSet] = field(default_factory=dict)
    infeasible: dict[Structural | Goal, str] = field(default_factory=dict)
    undecided: dict[Structural | Goal, str] = field(default_factory=dict)
    """For obligations that may be feasible: why no walk was sought."""
    walks: list[Walk] = field(default_factory=list)
    failure: str | None = None
    """The limit that ended the search, if one did."""
    cut_short: bool = False
    """Whether the time limit stopped any stage, so that more time may give other walks."""


def vectors_in(items: Collection[Item]) -> Mapping[Transition, Sequence[int]]:
    """For each guard, the vectors with which it is read among some coverage items."""
    vectors: dict[Transition, set[int]] = {}
    for item in items:
        if isinstance(item, Evaluated):
            vectors.setdefault(item.transition, set()).add(item.vector)
    return {transition: sorted(seen) for transition, seen in vectors.items()}


def _reads_by_nearness(items: Collection[Item]) -> list[Evaluated]:
    reads = (item for item in items if isinstance(item, Evaluated))
    return sorted(reads, key=lambda read: (read.boundaries.bit_count(), read.boundaries))


class SequenceSearch:
    def __init__(
        self,
        simulator: Simulator,
        options: SequenceOptions,
        is_justified: IsJustified,
        clock: StageTimer,
    ) -> None:
        """`simulator` has the reduced system. Each stage of the search has its own time."""
        self._simulator, self._options = simulator, options
        self._is_justified, self._clock = is_justified, clock
        self._result, self._states = SearchResult(), dict[Target, StepStates]()
        self._stages: list[Deadline] = []
        self._tried = set[Target]()
        self._distant: Sequence[Timer] = ()

    def _next_stage(self) -> Deadline:
        self._stages.append(self._clock.restart())
        return self._stages[-1]

    def run(self, wanted: Sequence[Structural], known: Collection[Item]) -> SearchResult:
        result, options, guards = self._result, self._options, self._simulator.guards
        try:
            symbolic = SymbolicSteps(self._simulator.test_model, self._next_stage())
            needs: list[Structural | Transition] = [*wanted, *guards]
            for reach, proof in self._explorations(symbolic):
                covered = (replay_walk(self._simulator, walk).sure for walk in result.walks)
                self._settle(needs, so_far := {*known}.union(*covered), reach, proof)
                missed = self._walk(symbolic, reach, partial(self._lost, wanted, so_far))
                if not (needs := self._still_open(needs, missed, proof)):
                    break
        except RESOURCE_ERRORS as error:
            result.failure = exhaustion_reason(error)
        for transition in [t for t in guards if t not in result.demands]:
            space = SearchSpace(guards[transition], self._next_stage())
            result.demands[transition] = CRITERIA[options.criterion].goals_for(space)
        result.cut_short = any(stage.cut_short for stage in self._stages)
        return result

    def _explorations(self, symbolic: SymbolicSteps) -> Iterator[tuple[Reachability, Reachability]]:
        """The runs to walk on and the runs to prove by. Each pair is closer, and costs more."""
        steps, to_final = self._options.steps, self._options.to_final

        def explored(variant: SymbolicSteps, steps: float, *, to_final: bool) -> Reachability:
            symbolic.space.deadline = self._next_stage()
            return Reachability(variant, symbolic.space.deadline, steps, to_final)

        if symbolic.has_intricate_clocks and not (to_final and steps < math.inf):
            yield (loose := explored(symbolic.loosened(), steps, to_final=to_final)), loose
            symbolic.space.deadline = self._next_stage()
            yield loose.within(symbolic.model.reachable)
        real = tied = explored(symbolic, steps, to_final=to_final)
        if symbolic.is_timed:
            tied = explored(symbolic.with_ties(), math.inf, to_final=False)
        yield real, tied

    def _settle(
        self,
        needs: Sequence[Structural | Transition],
        known: Collection[Item],
        reach: Reachability,
        proof: Reachability,
    ) -> None:
        """Refutes some items and the goals of some guards, or makes targets of them."""
        reach.symbolic.space.deadline, reasons = self._next_stage(), Infeasibility(proof)
        self._states, self._distant, vectors = {}, reach.distant, vectors_in(known)
        for need in needs:
            if not isinstance(need, Transition):
                if need not in known:
                    self._settle_item(need, reach, reasons)
            elif not (proof.is_late and need in self._result.demands):
                self._settle_guard(need, vectors.get(need, ()), reach, reasons)

    def _still_open(
        self, needs: Sequence[Structural | Transition], missed: set[Target], proof: Reachability
    ) -> list[Structural | Transition]:
        """The items and guards about which a closer exploration may tell more."""
        result = self._result
        doubts = proof.incompleteness, _NEEDS_A_TIE
        doubted = {need for need, why in result.undecided.items() if why in doubts}
        guards = {target.transition for target in missed if isinstance(target, GuardTarget)}
        guards |= {t for t, demand in result.demands.items() if doubted.intersection(demand.goals)}
        still_open = {*missed, *doubted, *guards}.difference(result.infeasible)
        return [need for need in needs if need in still_open]

    def _refute(self, need: Structural | Goal, reason: str) -> None:
        self._result.infeasible[need] = self._simulator.test_model.with_assumptions(reason)

    def _too_far(self) -> str:
        ending = " and ends as --to-final asks" if self._options.to_final else ""
        steps = limits.RUN_STEPS if self._options.steps == math.inf else self._options.steps
        if names := listed(sorted({f"`{timer.event}`" for timer in self._distant})):
            ending += f" (too many shorter timeouts come before {names})"
        return f"no sequence of {steps:g} steps meets it{ending}; raise --max-steps"

    def _give_up(self, target: Target) -> None:
        """Notes that the obligations which need a target are too far away, unless others serve."""
        result = self._result
        if isinstance(target, GuardTarget):
            for goal in result.demands[target.transition].goals:
                result.undecided.setdefault(goal, self._too_far())
        elif not isinstance(target, Accepted | Evaluated):
            result.undecided.setdefault(target, self._too_far())

    def _settle_item(self, item: Structural, reach: Reachability, reasons: Infeasibility) -> None:
        reach.symbolic.space.check_deadline()
        spend(_ITEM)
        self._result.undecided.pop(item, None)
        if (states := reach.target_states.of(item)) & reach.usable:
            self._states |= {} if self._is_justified(item) else {item: states}
        elif states & reach.seen:
            self._result.undecided[item] = self._too_far()
        elif states & reasons.reach.seen:
            self._result.undecided[item] = reach.incompleteness or _NEEDS_A_TIE
        elif reason := reasons.of_item(item):
            self._refute(item, reason)
        elif reasons.reach.incompleteness:
            self._result.undecided[item] = reasons.reach.incompleteness

    def _settle_guard(
        self, guarded: Transition, known: Sequence[int], reach: Reachability, reasons: Infeasibility
    ) -> None:
        reach.symbolic.space.check_deadline()
        spend(_GUARD)
        guard, deadline = self._simulator.guards[guarded], reach.symbolic.space.deadline
        boundaries = self._simulator.boundaries[guarded]
        states = reach.target_states.guard_states(guarded, guard, boundaries.values())

        def within(seen: StepStates, *, whole: bool) -> SearchSpace:
            context = GuardContext(guard, states, seen, deadline, whole=whole)
            return SearchSpace(guard, deadline, known, context)

        seen, incompleteness = reasons.reach.seen, reasons.reach.incompleteness
        space = within(seen, whole=not incompleteness)
        is_same = reach.usable == seen and not incompleteness
        usable = space if is_same else within(reach.usable, whole=True)
        demand = self._result.demands[guarded] = CRITERIA[self._options.criterion].goals_for(space)
        for goal in demand.goals:
            if isinstance(answer := space.find(goal.query), Infeasible):
                self._refute(goal, reasons.of_goal(guarded, goal, answer, space))
            elif not answer:
                late = "time ran out; raise --time-limit"
                self._result.undecided[goal] = incompleteness or late
            elif isinstance(usable.find(goal.query), Infeasible):
                untied = space if reach.seen == seen else within(reach.seen, whole=True)
                is_tied = isinstance(untied.find(goal.query), Infeasible)
                tie = is_tied and (reach.incompleteness or _NEEDS_A_TIE)
                self._result.undecided[goal] = tie or self._too_far()
        goals = [goal for goal in demand.goals if not self._is_justified((guarded, goal.id))]
        for target in guard_targets(guarded, goals, usable):
            formula, mask = target.formula, 0
            for index, clause in enumerate(boundaries, len(guard.atoms)):
                nearer = formula & atom(index)
                if target.boundaries >> clause & 1 and states.where(nearer) & reach.deterministic:
                    formula, mask = nearer, mask | 1 << clause
            self._states[replace(target, boundaries=mask)] = states.where(formula)

    def _lost(
        self, wanted: Sequence[Structural], known: set[Item], before: set[Item], after: set[Item]
    ) -> list[Item]:
        """The items of `before` that some obligation needs, if `after` is to take its place."""
        before, after = before | known, after | known
        gone = before - after
        lost: list[Item] = [i for i in wanted if i in gone and not self._is_justified(i)]
        reads = {(i.transition, i.vector): i for i in _reads_by_nearness(before)}
        old, new = vectors_in(before), vectors_in(after)
        for guarded, demand in self._result.demands.items():
            if (vectors := old.get(guarded, ())) == (left := new.get(guarded, ())):
                continue
            width = len(self._simulator.guards[guarded].atoms)
            earlier, later = VectorTable(vectors, width), VectorTable(left, width)
            for goal in demand.goals:
                if not (later.rows_for(goal.query) or self._is_justified((guarded, goal.id))):
                    needed = (reads[guarded, v] for v in earlier.vectors_for(goal.query) or ())
                    lost += (read for read in needed if read not in known)
        return [*dict.fromkeys(lost)]

    def _walk(self, symbolic: SymbolicSteps, explored: Reachability, lost: Lost) -> set[Target]:
        """Adds walks for the targets, and returns those that they miss though they are near."""
        symbolic.space.deadline, earlier = self._next_stage(), self._result.walks
        is_loose = explored.symbolic is not symbolic
        reach = explored.with_steps(symbolic) if is_loose else explored
        targets = dict(chain(*(_variants(*pair, reach) for pair in self._states.items())))
        if is_loose:  # What these walks have missed once, they would miss again.
            targets = {target: targets[target] for target in targets if target not in self._tried}
            self._tried.update(targets)
        graph = StepGraph(symbolic, self._simulator, TargetMatcher(targets))
        walker = (
            GuidedWalker(reach, graph, targets, explored, self._next_stage)
            if is_loose
            else GreedyWalker(reach, graph, targets)
        )
        try:
            walker.walk()
        finally:
            self._result.walks = [*earlier, *walker.walks]
        for target in walker.too_far:
            self._give_up(target)
        deadline = symbolic.space.deadline = self._next_stage()
        walks = shortened(walker.walks, [*targets], lost, reach, graph, deadline)
        self._result.walks = [*earlier, *walks]
        met = {target for walk in walks for edge in walk for target in edge.meets}
        return self._states.keys() - met - {*walker.too_far}


def _variants(
    target: Target, states: StepStates, reach: Reachability
) -> Iterator[tuple[Target, StateSet]]:
    """A target with its starts. For a timeout, also the longer waits that a sure walk may allow."""
    symbolic, timing = reach.symbolic, reach.symbolic.test_model.timing
    if isinstance(target, TimedOut) and target.aspect == "due":
        whole, unbroken, _ = target.variants
        starts = symbolic.starts_through(reach.target_states.of(unbroken))
        is_sure = bool(states & reach.deterministic)
        starts &= reach.untied if is_sure else symbolic.space.true
        waits = {whole: target.timer.seconds or 0, unbroken: 2 * timing.margin(target.timer)}
        for variant, wait in waits.items():
            yield variant, starts & symbolic.encoding.truth(timing.can_wait(wait))
    yield target, symbolic.starts_through(states)
