"""Unrolls a loop that ends by itself, and else stands for all its later turns by one."""

from collections import Counter
from collections.abc import Mapping, Sequence

from casewright.runtime.deadline import Deadline
from casewright.solve.smt.incremental import Core, IncrementalSolver
from casewright.solve.smt.intervals import IntervalBuilder
from casewright.solve.smt.z3_process import UNIT
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.program.operands import nodes_in
from casewright.sources.c.proofs.abstract_calls import CallAbstraction
from casewright.sources.c.proofs.effects import Effects
from casewright.sources.c.proofs.events import LoopBound, LoopSite
from casewright.sources.c.proofs.facts import UnitFacts
from casewright.sources.c.proofs.invariants import Invariant, places_of
from casewright.sources.c.proofs.places import places_in
from casewright.sources.c.proofs.plans import Context, Plan
from casewright.sources.c.proofs.recorder import Gap
from casewright.sources.c.symbolic.state import State

MOST_TURNS = 300
"""For a loop with a counter."""
OPEN_TURNS = (5, 9, 17, 33)
"""After so many turns of any other, the solver is asked whether there can be more."""
_SAMPLED_TURNS = 2
_MOST_ATOMS = 6
_MOST_TERMS = 8_000
_EFFORT = 700_000
_MOST_PLACES = 12


class AbstractExecutor(CallAbstraction):
    """Unless it takes a sample, every real run in its context is among the symbolic ones."""

    def __init__(self, facts: UnitFacts, plan: Plan, deadline: Deadline) -> None:
        super().__init__(facts, IntervalBuilder(deadline), plan)
        self.solver, self._deadline = IncrementalSolver(self.smt), deadline
        self.candidates: dict[LoopSite, list[Invariant]] = {}
        """For each loop that was not unrolled."""
        self.has_long_loop = False
        """Whether only the range of a type bounds one of those."""

    def loop(self, loop: ir.Loop, state: State | None) -> State | None:
        site, outer_gaps = LoopSite(self.frames[-1].procedure, loop), self.gaps
        self.gaps = {}
        state, first = self.turn(loop, state)  # Jumps from outside land in this turn.
        ends: list[State | None] | None = []
        if self.plan.is_sample:
            ends = self._next_turns(loop, state)
        elif state and (site in self.candidates or (ends := self._unrolled(site, state)) is None):
            ends = [self._any_later_turn(site, state)]
        self.gaps = outer_gaps
        return self.branching.merge([first, *(ends or ())])

    def _next_turns(self, loop: ir.Loop, state: State | None) -> list[State | None]:
        ends = []
        for _ in range(_SAMPLED_TURNS - 1):
            if state:
                state, fallen = self.turn(loop, state)
                ends.append(fallen)
        return ends

    def _unrolled(self, site: LoopSite, start: State) -> list[State | None] | None:
        """The states that fall out of the later turns. None, and no change, if those go on."""
        frame, events = self.frames[-1], len(self.events)
        waiting = {label: [*states] for label, states in frame.waiting.items()}
        discarded, size = self.discarded_terms, self.smt.size
        least_work = self._deadline.work_left - UNIT * _EFFORT
        state, ends, open_turns = State(start.guard, start.memory.copy()), list[State | None](), 1
        for turns in range(2, MOST_TURNS):
            if not self.is_affordable or self.smt.size > size + _MOST_TERMS:
                break
            gaps = self.gaps.copy()
            following, fallen = self.turn(site.loop, state)
            ends.append(fallen)
            if not following:
                return ends
            state = following
            if _close_in(gaps, self.gaps, is_exact=True):
                continue
            if (open_turns := open_turns + 1) in OPEN_TURNS:
                answer = self.solver.check(state.guard, [], [], self._deadline, _EFFORT)
                if isinstance(answer, Core):
                    self.events.append(LoopBound(site, turns))
                    return ends
                if not answer or self._deadline.work_left < least_work:
                    break
            if open_turns == OPEN_TURNS[-1]:
                is_bounded = _close_in(gaps, self.gaps, is_exact=False)
                self.has_long_loop |= is_bounded
                if not (is_bounded and self.plan.unrolls_long_loops):
                    break
        del self.events[events:]
        frame.waiting.clear()
        frame.waiting.update(waiting)
        self.discarded_terms = discarded + self.smt.size - size
        return None

    def _any_later_turn(self, site: LoopSite, state: State) -> State | None:
        effects = self.graph.loop_effects(site.loop)
        if site not in self.candidates:
            self.candidates[site] = self._candidates(site, effects)
        places = [
            p for p in places_of(self.candidates[site]) if self._is_visible(p.extent.variable)
        ]
        self.note_point(site, places, state, is_check=True)
        self.forget(effects, state)
        self.note_point(site, places, state, is_check=False)
        self.check_state(state, may_reenter=False)  # It may be waiting for an interrupt.
        following, fallen = self.turn(site.loop, state)
        if following:
            self.note_point(site, places, following, is_check=True)
        return fallen

    def _is_visible(self, variable: ir.Variable) -> bool:
        return variable.owner == self.frames[-1].procedure.name or bool(
            self.object_in_use(variable)
        )

    def _candidates(self, site: LoopSite, effects: Effects) -> list[Invariant]:
        if self.context is Context.LOCAL:
            return []
        written = [*effects.written]
        if effects.calls_outside or effects.calls_pointer:
            written += self.callbacks(may_reenter=effects.calls_pointer).written
        inner = _declared_in(site)
        outer = (v for v in effects.used if self._is_visible(v) and v not in inner)
        used = [place for variable in outer for place in places_in(variable)]
        changed = [p for p in used if any(map(p.extent.overlaps, written))]
        guesses = self.facts.candidates_in(site.procedure)
        steady = (p.extent.variable for p in used if p not in changed)
        pointees = [
            place
            for variable in steady
            if variable.storage == "automatic" and not variable.address_taken
            for place in places_in(variable, is_pointee=True)
            if guesses.is_tested(place)
        ]
        changed = [*changed, *(pointees if effects.writes_exposed else ())][:_MOST_PLACES]
        partners = (
            p
            for p in guesses.compared_with(changed)
            if p.extent.variable not in inner and (not p.is_pointee or p in pointees)
        )
        fixed = [p for p in (*partners, *used) if p not in changed]
        candidates = guesses.about(changed, [*dict.fromkeys(fixed)][:_MOST_PLACES], _MOST_ATOMS)
        if self.context is Context.OUTSIDE_CALL and self.knows_statics:
            near = set(self.facts.state_near({each.variable: None for each in written}))
            candidates += (each for each in self.facts.state_candidates if each[0].place in near)
        return [*dict.fromkeys(candidates)]


def _declared_in(site: LoopSite) -> set[ir.Variable]:
    """The automatic variables that only a loop names, which carry nothing from turn to turn."""

    def names(code: Sequence[ir.Instruction]) -> Counter[ir.Variable]:
        targets = (each.target for each in nodes_in(code) if isinstance(each, ir.AddressOf))
        return Counter(
            v for v in targets if isinstance(v, ir.Variable) and v.storage == "automatic"
        )

    inside = names(site.loop.body)
    return {*inside}.difference(
        names(site.procedure.body or ()) - inside, site.procedure.parameters
    )


def _close_in(before: Mapping[int, Gap], after: Mapping[int, Gap], *, is_exact: bool) -> bool:
    """Whether a turn shows that a counter will soon get to its limit, or a mask be shifted out."""
    sizes = (
        (before.get(at, gap).size, gap.size)
        for at, gap in after.items()
        if gap.is_exact == is_exact
    )
    return any(
        new < MOST_TURNS * (old - new) or (is_exact and 0 < 2 * old <= new) for old, new in sizes
    )
