"""Settles each obligation that the known sequences leave unmet, and finds walks for the rest."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from casewright.core.formulas import atom
from casewright.logic.criteria import CRITERIA
from casewright.logic.goals import Demand, Goal
from casewright.logic.space import Impossible, Space
from casewright.model.statecharts.diagrams import Transition
from casewright.runtime.deadline import Clock, Deadline
from casewright.solve.bdd import EXHAUSTION, Set, why
from casewright.sources.statecharts.sequences.aims import Aim, Matcher, planned
from casewright.sources.statecharts.sequences.context import Context
from casewright.sources.statecharts.sequences.facts import Fact, Plain, Read
from casewright.sources.statecharts.sequences.hops import Hops, Walk
from casewright.sources.statecharts.sequences.player import Player
from casewright.sources.statecharts.sequences.refutations import Refutations
from casewright.sources.statecharts.sequences.runs import Runs, Spots
from casewright.sources.statecharts.sequences.shortening import shortened
from casewright.sources.statecharts.sequences.terrain import Terrain
from casewright.sources.statecharts.sequences.walking import Pathfinder

Waived = Callable[[Plain | tuple[Transition, str]], bool]
"""Whether no step is to be added for a fact, or for the goal of a guard that has that id."""


@dataclass(frozen=True, slots=True)
class Wishes:
    criterion: str = "mcdc"
    invalid: bool = False
    steps: float = float("inf")
    to_final: bool = False


@dataclass(slots=True)
class Found:
    demands: dict[Transition, Demand] = field(default_factory=dict)
    infeasible: dict[Plain | Goal, str] = field(default_factory=dict)
    doubts: dict[Plain | Goal, str] = field(default_factory=dict)
    """Why no walk was sought for some that may be feasible."""
    walks: list[Walk] = field(default_factory=list)
    trouble: str | None = None
    """What ended the search."""
    cut_short: bool = False
    """Whether the time limit stopped any stage, so that more time may give other walks."""


def vectors_in(facts: Collection[Fact]) -> Mapping[Transition, Sequence[int]]:
    found: dict[Transition, set[int]] = {}
    for fact in facts:
        if isinstance(fact, Read):
            found.setdefault(fact.transition, set()).add(fact.vector)
    return {transition: sorted(own) for transition, own in found.items()}


class Survey:
    def __init__(self, player: Player, wishes: Wishes, waived: Waived, clock: Clock) -> None:
        """`player` has the lean system. Each stage of the search has its own time."""
        self._player, self._wishes, self._waived, self._clock = player, wishes, waived, clock
        self._found, self._spots = Found(), dict[Aim, Spots]()
        self._stages: list[Deadline] = []

    def _next_stage(self) -> Deadline:
        self._stages.append(self._clock.restart())
        return self._stages[-1]

    def run(self, wanted: Sequence[Plain], known: Collection[Fact]) -> Found:
        found, wishes, guards = self._found, self._wishes, self._player.guards
        try:
            runs = Runs(self._player.rig, self._next_stage())
            deadline = runs.space.deadline = self._next_stage()
            terrain = Terrain(
                runs, deadline.share(0.5), steps=wishes.steps, to_final=wishes.to_final
            )
            runs.space.deadline, refutations = self._next_stage(), Refutations(terrain)
            for fact in (each for each in wanted if each not in known):
                self._settle_fact(fact, terrain, refutations)
            vectors = vectors_in(known)
            for transition in guards:
                self._settle_guard(transition, vectors.get(transition, ()), terrain, refutations)
            self._walk(terrain)
        except EXHAUSTION as error:
            found.trouble = why(error)
        for transition in guards.keys() - found.demands.keys():
            space = Space(guards[transition], self._next_stage())
            found.demands[transition] = CRITERIA[wishes.criterion].demand(space)
        found.cut_short = any(stage.cut_short for stage in self._stages)
        return found

    def _refute(self, need: Plain | Goal, reason: str) -> None:
        self._found.infeasible[need] = self._player.rig.qualified(reason)

    def _too_far(self) -> str:
        ending = " and ends as --to-final asks" if self._wishes.to_final else ""
        return f"no sequence of {self._wishes.steps:g} steps meets it{ending}; raise --max-steps"

    def _settle_fact(self, fact: Plain, terrain: Terrain, refutations: Refutations) -> None:
        terrain.runs.space.tick()
        if (spots := terrain.sightings.of(fact)).met(terrain.usable):
            self._spots |= {} if self._waived(fact) else {fact: spots}
        elif spots.met(terrain.seen):
            self._found.doubts[fact] = self._too_far()
        elif reason := refutations.of_fact(fact):
            self._refute(fact, reason)
        elif terrain.doubt:
            self._found.doubts[fact] = terrain.doubt

    def _settle_guard(
        self,
        transition: Transition,
        known: Sequence[int],
        terrain: Terrain,
        refutations: Refutations,
    ) -> None:
        terrain.runs.space.tick()
        guard, deadline = self._player.guards[transition], terrain.runs.space.deadline
        readings = terrain.sightings.readings(
            transition, guard, self._player.edges[transition].values()
        )

        def within(seen: Spots, *, whole: bool) -> Space:
            context = Context(guard, readings, seen, deadline, whole=whole)
            return Space(guard, deadline, known, context)

        space = within(terrain.seen, whole=not terrain.doubt)
        is_same = terrain.usable == terrain.seen and not terrain.doubt
        usable = space if is_same else within(terrain.usable, whole=True)
        demand = self._found.demands[transition] = CRITERIA[self._wishes.criterion].demand(space)
        for goal in demand.goals:
            if isinstance(answer := space.find(goal.need), Impossible):
                self._refute(goal, refutations.of_goal(transition, goal, answer, space))
            elif not answer:
                self._found.doubts[goal] = terrain.doubt or "time ran out; raise --time-limit"
            elif isinstance(usable.find(goal.need), Impossible):
                self._found.doubts[goal] = self._too_far()
        goals = [goal for goal in demand.goals if not self._waived((transition, goal.id))]
        for each in planned(transition, goals, usable):
            formula, edges = each.formula, 0
            for at, clause in enumerate(self._player.edges[transition], len(guard.atoms)):
                nearer = formula & atom(at)
                if each.edges >> clause & 1 and readings.where(nearer).met(terrain.easy):
                    formula, edges = nearer, edges | 1 << clause
            self._spots[replace(each, edges=edges)] = readings.where(formula)

    def _walk(self, terrain: Terrain) -> None:
        runs = terrain.runs
        runs.space.deadline = self._next_stage()
        targets: dict[Aim, Set] = {aim: runs.leading(own) for aim, own in self._spots.items()}
        hops = Hops(runs, self._player, Matcher(targets))
        walker = Pathfinder(terrain, hops, targets)
        self._found.walks = walker.walks
        walker.walk()
        deadline = runs.space.deadline = self._next_stage()
        self._found.walks = shortened(walker.walks, [*targets], terrain, hops, deadline)
