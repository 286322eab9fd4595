"""Builds witnesses and counterexamples: runs that show why a CTL formula holds."""

import bisect
import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from casewright.core import limits
from casewright.core.expressions import Expr
from casewright.core.values import Inputs
from casewright.model.statecharts.semantics import Output, Send
from casewright.solve.bdd import ResourcesExhausted, StateSet
from casewright.solve.bdd_nodes import node_count
from casewright.sources.statecharts.verify import ctl
from casewright.sources.statecharts.verify.ctl import CtlAtom, CtlFormula, CtlNode
from casewright.sources.statecharts.verify.step_rules import STOPWATCH, StepRule
from casewright.sources.statecharts.verify.symbolic_model import FairGroup, SymbolicModel

_SHORTEST = 20_000
"""The search is breadth first, if that takes no more nodes than this in all."""
_NEAR = 10
"""Or no more than about this many steps."""
_MANY_RULES = 300
"""With more, the machines that the goal is about first try to reach it alone."""
_LARGE_SET = 2000
"""With more nodes in its sets, a long run is first sought where the counters change little."""
_DETOUR = 16
_TOO_MANY_WAITS, _STEPS_A_WAIT = "it has too many timeouts", 3
_FEW_WAITS = 16
"""After so many, the time that has passed tells how many a delay will need."""
_WAITING_NODES = 100_000
"""The nodes that a search may take in a row in which it finds nothing new but values of clocks."""


@dataclass(slots=True)
class Witness:
    steps: list[tuple[StepRule, Inputs]] = field(default_factory=list)
    """Each rule from the start on, with the values after it of what it writes and of all inputs."""
    first_inputs: Inputs = field(default_factory=dict)
    """The inputs that the start reads."""
    loop: int | None = None
    """The index of the step after which the loop begins, if the run is a lasso."""
    claims: list[tuple[range, Expr]] = field(default_factory=list)
    """Predicates, each with the steps after which it must be true."""
    emissions: list[Sequence[Send | Output]] = field(default_factory=list)
    """If they matter: for each step, some of its sends and outputs, in order."""
    delay: tuple[range, CtlNode] | None = None
    """The steps that have to take as long as a timed EU says."""
    omission: str | None = None
    """Why it has no steps, although there is such a run."""


class _Move(NamedTuple):
    rule: StepRule
    state: StateSet
    """The state after it."""
    ticks: int = 0


class WitnessBuilder:
    """Builds the runs of a symbolic model that show why a property holds or fails."""

    def __init__(self, model: SymbolicModel, rules: Collection[StepRule] | None = None) -> None:
        self._model, self._space = model, model.space
        usable = model.moves if rules is None else [rule for rule in rules if rule in model.moves]
        self._rules = sorted(usable, key=lambda rule: model.relations[rule].top)
        if model.rules.clocks and model.rules.flags:  # It lowers them for a wait, and is not shown.
            self._rules.sort(key=lambda rule: rule is not model.stutter)
        self._run: list[_Move] = []
        """Inside a detour, which ends where it began, a state has only one group's variables."""
        self._witness = Witness()
        self._counters = self._space.counters.difference(self._space.clocks)
        self._counting = {rule for rule in usable if self._counters.intersection(rule.updates)}

    def reach(self, goal: StateSet, within: StateSet, claim: CtlAtom = ctl.ALWAYS) -> Witness:
        """A run from an initial state to `goal` that stays `within` some states."""

        def build() -> None:
            self._extend_to(self._model.initial, goal, within, claim)
            self._claim(claim, range(len(self._run) - 1, len(self._run)))

        return self._built(build)

    def satisfy(self, formula: CtlFormula, start: StateSet) -> Witness:
        """A run that satisfies the formula, from one of the initial states in `start`."""
        return self._built(lambda: self._satisfy(formula, start))

    def _built(self, build: Callable[[], None]) -> Witness:
        """The witness. A search can leap over a count, but a run has to take every step of it."""
        model, witness = self._model, self._witness
        if not (self._space.counters or self._space.clocks):
            build()
        else:
            with self._space.time_share(0.5) as deadline:
                try:
                    build()
                except ResourcesExhausted as error:
                    why = "it was not found in time" if deadline.passed else error
                    return Witness(omission=f"the run is not shown, since {why}")
        for rule, state, ticks in self._run:
            values = model.encoding.read(state, [*rule.updates, *model.rules.inputs])
            witness.steps.append((replace(rule, ticks=ticks) if ticks else rule, values))
        witness.first_inputs = self.first_inputs(witness.steps[0][1])
        return witness

    def first_inputs(self, start: Inputs) -> Inputs:
        """Values of the inputs with which the machines start in the state `start`."""
        model, space = self._model, self._space
        if not (inputs := model.rules.inputs):
            return {}
        names = (name for name in model.rules.start.updates if name != STOPWATCH)
        started = model.encoding.states_with({name: start[name] for name in names})
        reading = model.starting.backward(started)
        return model.encoding.read(space.pick_state(reading & model.encoding.valid(inputs)), inputs)

    def _take(self, rule: StepRule, states: StateSet) -> None:
        self._space.check_deadline()
        state, ticks, clocks = self._space.pick_state(states), rule.ticks, self._space.clocks
        if ticks:  # A wait may stand for longer ones.
            before, after = (self._space.numbers(at, clocks) for at in (self._now, state))
            ticks = max(ticks, *(before[clock] - after[clock] for clock in clocks))
        self._run.append(_Move(rule, state, ticks))

    @property
    def _now(self) -> StateSet:
        return self._run[-1].state

    def _satisfy(self, formula: CtlFormula, here: StateSet) -> None:
        """Extends the run from `here`: its last state, or at first a choice of initial states."""
        model, begin = self._model, max(len(self._run) - 1, 0)
        if isinstance(formula, CtlNode) and formula.operator == "EU":
            invariant, goal = formula.operands
            self._extend_to(here, model.where(goal), model.where(invariant), goal)
            self._claim(invariant, range(begin, len(self._run) - 1))
            self._satisfy(goal, self._now)
            return
        if not self._run:
            self._take(model.rules.start, here & model.where(formula))
        match formula:
            case CtlAtom():
                self._claim(formula, range(begin, begin + 1))
            case CtlNode("EX", (goal,)):
                self._step(self._rules, model.where(goal))
                self._satisfy(goal, self._now)
            case CtlNode("EG", (invariant,)):
                self._close_fair_loop(model.where(formula))
                self._claim(invariant, range(begin, len(self._run)))
            case CtlNode("EU>" | "EU<", (invariant, goal)):
                start, way, end = model.timed_until(formula)
                self._run[-1] = self._run[-1]._replace(state=model.with_stopwatch(self._now, start))
                self._advance(end, way)
                self._run[-1] = self._run[-1]._replace(state=model.with_stopwatch(self._now))
                self._claim(invariant, range(begin, len(self._run) - 1))
                self._witness.delay = range(begin + 1, len(self._run)), formula
                self._satisfy(goal, self._now)
            case CtlNode("and", parts):  # One run can follow only one of them.
                for proposition in (part for part in parts if isinstance(part, CtlAtom)):
                    self._satisfy(proposition, self._now)
                for part in parts:
                    if len(self._run) == begin + 1:
                        self._satisfy(part, self._now)
            case CtlNode("not", (CtlNode("and", parts),)):
                true = (p for p in map(ctl.not_, parts) if self._meet(self._now, model.where(p)))
                self._satisfy(next(true), self._now)

    def _claim(self, formula: CtlFormula, steps: range) -> None:
        if isinstance(formula, CtlAtom):
            self._witness.claims.append((steps, formula.predicate))

    def _meet(self, left: StateSet, right: StateSet) -> bool:
        return (left & right).satisfiable()

    def _successor(
        self, rules: Iterable[StepRule], now: StateSet, goal: StateSet
    ) -> tuple[StepRule, StateSet] | None:
        model = self._model
        for rule in (r for r in rules if r in model.moves and self._meet(model.enabled(r), now)):
            after = model.after(model.moves[rule], now) & goal
            if after.satisfiable():
                return rule, after
        return None

    def _step(self, rules: Iterable[StepRule], goal: StateSet) -> bool:
        if successor := self._successor(rules, self._now, goal):
            self._take(*successor)
        return bool(successor)

    def _extend_to(
        self, here: StateSet, goal: StateSet, within: StateSet, about: CtlFormula = ctl.ALWAYS
    ) -> bool:
        """Extends the run to `goal` if it can. It searches backwards, so every step leads there."""
        nodes = max(_SHORTEST, _NEAR * (node_count(within) + len(self._rules)))
        near = self._local_rules(about) if len(self._rules) > _MANY_RULES else []
        layers = self._layers(here, goal, within, [near], nodes) if near else None
        layers = layers or self._layers(here, goal, within, [self._rules], nodes)
        if layers is None:
            singly = [[rule] for rule in self._rules]
            if self._counting and node_count(goal) + node_count(within) > _LARGE_SET:
                close = within & self._vicinity(here)
                layers = self._layers(here, goal & close, close, singly, math.inf)
            layers = layers or self._layers(here, goal, within, singly, math.inf)
        if not layers:
            return False
        if not self._run:
            self._take(self._model.rules.start, here & layers[-1][0])
        depth = len(layers)
        while depth := bisect.bisect_left(
            layers, True, hi=depth, key=lambda layer: self._meet(layer[0], self._now)
        ):
            self._step(layers[depth][1], layers[depth - 1][0])
        return True

    def _advance(self, goal: StateSet, within: StateSet) -> None:
        """Extends the run to the goal of a timed EU. Forwards from one state, sets stay small."""
        model, space = self._model, self._space
        valid = model.encoding.valid(model.rules.inputs)
        layers, seen, needed = [self._now], self._now, space.greatest(self._now, STOPWATCH)
        while not (end := layers[-1] & goal).satisfiable():
            space.check_deadline()
            moved = space.any(model.moves[rule].forward(layers[-1]) for rule in self._rules)
            layers.append(model.any_inputs(moved) & within & valid & ~seen)
            seen, elapsed = seen | layers[-1], needed - space.least(seen, STOPWATCH)[0]
            rounds = len(layers) // _STEPS_A_WAIT
            is_slow = rounds > _FEW_WAITS and elapsed * limits.RUN_WAITS < needed * rounds
            if is_slow or not layers[-1].satisfiable():
                raise ResourcesExhausted(_TOO_MANY_WAITS)
        steps = list[tuple[StepRule, StateSet]]()
        for layer in layers[-2::-1]:
            end = space.pick_state(end)
            origins = ((r, model.moves[r].backward(model.any_inputs(end))) for r in self._rules)
            rule, before = next(pair for pair in origins if self._meet(pair[1], layer))
            steps.append((rule, end))
            end = before & layer
        for step in reversed(steps):
            self._take(*step)

    def _vicinity(self, here: StateSet) -> StateSet:
        """The states in which the counters have the high bits that they have in one of `here`."""
        space, state = self._space, self._space.pick_state(here)
        low = limits.RUN_STEPS.bit_length()
        bits = (bit for name in self._counters for bit in space.digits(name)[low:])
        return space.all(bit if self._meet(state, bit) else ~bit for bit in bits)

    def _local_rules(self, formula: CtlFormula) -> list[StepRule]:
        names = self._model.rules.reads(*ctl.predicates_in(formula))
        machines = {rule.machine for rule in self._rules if not names.isdisjoint(rule.updates)}
        return [rule for rule in self._rules if rule.machine in machines]

    def _layers(
        self,
        here: StateSet,
        goal: StateSet,
        within: StateSet,
        groups: list[list[StepRule]],
        nodes: float,
    ) -> list[tuple[StateSet, list[StepRule]]] | None:
        """Ever larger sets, each with rules that lead from it into the one before.

        There are none if `here` has no way to the goal. It is None if `nodes` are not enough.
        """
        model, layers, last = self._model, [(goal, list[StepRule]())], None
        if self._meet(reached := goal, here):
            return layers
        sweeps = counted = waits = work = 0
        while reached != last:
            last, sweeps, begin = reached, sweeps + 1, len(layers)
            pending, repeats = groups[::-1], 0
            while pending:
                group = pending.pop()
                self._space.check_deadline()
                if group[1:]:
                    if (nodes := nodes - node_count(reached) - len(group)) < 0:
                        return None
                    before = model.preimage(group, reached)
                else:
                    before = model.moves[group[0]].backward(model.any_inputs(reached))
                if (more := reached | within & before) != reached:
                    layers.append((reached := more, group))
                    if self._meet(reached, here):
                        return layers
                    if not group[1:] and group[0] in self._counting:
                        _require_short(counted := counted + 1)
                        # It may count on at once, but must leave the others their turns.
                        pending += [group] if (repeats := repeats + 1) % sweeps else []
            if any(len(group) == 1 and group[0].ticks for _, group in layers[begin:]):
                waits, clocks = waits + 1, self._space.bits(self._space.clocks)
                only_time = reached.exists(clocks) == last.exists(clocks)
                work = work + node_count(reached) if only_time else 0
                if waits > limits.RUN_WAITS or work > _WAITING_NODES:
                    raise ResourcesExhausted(_TOO_MANY_WAITS)
            groups.reverse()
        return []

    def _close_fair_loop(self, fair: StateSet) -> None:
        """Fulfils each group of rules and returns. With no way back, it tries again from there."""
        model = self._model
        groups = sorted(model.fairness, key=lambda other: other not in model.binding)
        while True:
            loop, home = len(self._run) - 1, self._now
            _require_short(loop if self._space.counters else 0)
            homeward = model.until(fair, home)
            for index, group in enumerate(groups):
                done = any(move.rule in group.rules for move in self._run[loop + 1 :][-_DETOUR:])
                if not done and self._meet(self._now, group.enabled):
                    self._fulfil(group, fair)
                if not self._meet(self._now, homeward):
                    # The next attempt is likeliest to fail near here, so let it fail early.
                    nearest = sorted((abs(i - index), i) for i in range(len(groups)))
                    groups = [groups[i] for _, i in nearest]
                    break
            if len(self._run) == loop + 1 and not self._step([model.stutter, *self._rules], home):
                self._step(self._rules, fair)
            if self._meet(self._now, homeward):
                self._extend_to(self._now, home, fair)
                self._witness.loop = loop
                return
            self._remove_loops(loop)

    def _remove_loops(self, begin: int) -> None:
        """Cuts out the steps after `begin` that only go round."""
        last = {move.state: index for index, move in enumerate(self._run) if index >= begin}
        kept = self._run[: begin + 1]
        while (index := last[kept[-1].state] + 1) < len(self._run):
            kept.append(self._run[index])
        self._run = kept

    def _fulfil(self, group: FairGroup, fair: StateSet) -> None:
        """Fulfils a group. A machine that can return by its own steps does, to keep loops short."""
        if group in self._model.time_fairness:
            self._extend_to(self._now, self._model.fulfilling(group, fair), fair)
            if self._meet(self._now, group.enabled):
                self._step(group.rules, fair)
            return
        view = self._space.projection(self._now, group.names)
        origin, within = view.of(self._now), view.of(fair)
        now, steps = origin, list[_Move]()
        while len(steps) <= _DETOUR and (move := self._successor(group.rules, now, within)):
            steps.append(_Move(move[0], now := self._space.pick_state(move[1], group.names)))
            if now == origin:
                break
        self._space.check_deadline()
        if not steps:
            self._extend_to(self._now, self._model.fulfilling(group, fair), fair)
            self._step(group.rules, fair)
        elif now == origin:
            self._run += [*steps[:-1], _Move(steps[-1].rule, self._now)]
        else:
            self._run.append(_Move(steps[0].rule, view.rest & steps[0].state))


def _require_short(steps: int) -> None:
    if steps > limits.RUN_STEPS:
        raise ResourcesExhausted(
            f"none was found that counts for less than {limits.RUN_STEPS:,} steps"
        )
