"""Finds a run that shows why a formula holds."""

import bisect
import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field

from casewright.core.expressions import Expr
from casewright.core.values import Inputs
from casewright.model.statecharts.designs import Output, Send
from casewright.solve.bdd import Set
from casewright.sources.statecharts.verify.formulas import (
    ALWAYS,
    Atom,
    Formula,
    Node,
    no,
    predicates_in,
)
from casewright.sources.statecharts.verify.model import Duty, Model
from casewright.sources.statecharts.verify.rules import Rule

_SHORTEST = 20_000
"""The search is breadth first, if that takes no more nodes than this in all."""
_NEAR = 10
"""Or no more than about this many steps."""
_MANY_RULES = 300
"""With more, the machines that the goal is about first try to reach it alone."""
_DETOUR = 16


@dataclass(slots=True)
class Witness:
    steps: list[tuple[Rule, Inputs]] = field(default_factory=list)
    """From the start on, each with the values after it of what it writes and of all inputs."""
    first_inputs: Inputs = field(default_factory=dict)
    """Those that the start reads."""
    loop: int | None = None
    """The run goes on after its last step as it did after this one."""
    claims: list[tuple[range, Expr]] = field(default_factory=list)
    """What is true after some of the steps."""
    said: list[Sequence[Send | Output]] = field(default_factory=list)
    """If it matters: for each step, some of what it says, in order."""


class Walker:
    def __init__(self, model: Model, rules: Collection[Rule] | None = None) -> None:
        self._model, self._space = model, model.space
        own = model.relations if rules is None else rules
        self._rules = sorted(own, key=lambda each: model.relations[each].top)
        self._run: list[tuple[Rule, Set]] = []
        """Inside a detour, which ends where it began, a state has only one duty's variables."""
        self._witness = Witness()

    def reach(self, goal: Set, within: Set, claim: Atom = ALWAYS) -> Witness:
        """From any initial state."""
        self._go(self._model.initial, goal, within, claim)
        self._claim(claim, range(len(self._run) - 1, len(self._run)))
        return self._finish()

    def show(self, formula: Formula, start: Set) -> Witness:
        """`start` has the initial states to choose from."""
        self._show(formula, start)
        return self._finish()

    def _finish(self) -> Witness:
        model, witness = self._model, self._witness
        for rule, state in self._run:
            witness.steps.append(
                (rule, model.encoding.read(state, [*rule.updates, *model.rules.inputs]))
            )
        witness.first_inputs = self.first_inputs(witness.steps[0][1])
        return witness

    def first_inputs(self, start: Inputs) -> Inputs:
        """Some with which the machines start like that."""
        model, space = self._model, self._space
        if not (inputs := model.rules.inputs):
            return {}
        started = model.encoding.having({name: start[name] for name in model.rules.start.updates})
        reading = model.starting.backward(started)
        return model.encoding.read(space.one(reading & model.encoding.valid(inputs)), inputs)

    def _take(self, rule: Rule, states: Set) -> None:
        self._space.tick()
        self._run.append((rule, self._space.one(states)))

    @property
    def _now(self) -> Set:
        return self._run[-1][1]

    def _show(self, formula: Formula, here: Set) -> None:
        """`here` is the last state, or before the start it is a choice of initial ones."""
        model, begin = self._model, max(len(self._run) - 1, 0)
        if isinstance(formula, Node) and formula.operator == "EU":
            way, goal = formula.operands
            self._go(here, model.where(goal), model.where(way), goal)
            self._claim(way, range(begin, len(self._run) - 1))
            self._show(goal, self._now)
            return
        if not self._run:
            self._take(model.rules.start, here & model.where(formula))
        match formula:
            case Atom():
                self._claim(formula, range(begin, begin + 1))
            case Node("EX", (goal,)):
                self._step(self._rules, model.where(goal))
                self._show(goal, self._now)
            case Node("EG", (way,)):
                self._circle(model.where(formula))
                self._claim(way, range(begin, len(self._run)))
            case Node("and", parts):  # One run can follow only one of them.
                for each in (part for part in parts if isinstance(part, Atom)):
                    self._show(each, self._now)
                for part in parts:
                    if len(self._run) == begin + 1:
                        self._show(part, self._now)
            case Node("not", (Node("and", parts),)):
                true = (e for e in map(no, parts) if self._meet(self._now, model.where(e)))
                self._show(next(true), self._now)

    def _claim(self, formula: Formula, steps: range) -> None:
        if isinstance(formula, Atom):
            self._witness.claims.append((steps, formula.predicate))

    def _meet(self, one: Set, two: Set) -> bool:
        return (one & two).satisfiable()

    def _next(self, rules: Iterable[Rule], now: Set, goal: Set) -> tuple[Rule, Set] | None:
        for rule in (rule for rule in rules if self._meet(self._model.able(rule), now)):
            after = self._model.after(self._model.relations[rule], now) & goal
            if after.satisfiable():
                return rule, after
        return None

    def _step(self, rules: Iterable[Rule], goal: Set) -> bool:
        if found := self._next(rules, self._now, goal):
            self._take(*found)
        return bool(found)

    def _go(self, here: Set, goal: Set, within: Set, about: Formula = ALWAYS) -> bool:
        """Searches backwards from the goal, so that the run has only steps that lead to it."""
        nodes = max(_SHORTEST, _NEAR * (within.node_count() + len(self._rules)))
        near = self._near(about) if len(self._rules) > _MANY_RULES else []
        layers = self._layers(here, goal, within, [near], nodes) if near else None
        layers = layers or self._layers(here, goal, within, [self._rules], nodes)
        if layers is None:
            layers = self._layers(here, goal, within, [[rule] for rule in self._rules], math.inf)
        if not layers:
            return False
        if not self._run:
            self._take(self._model.rules.start, here & layers[-1][0])
        at = len(layers)
        while at := bisect.bisect_left(
            layers, True, hi=at, key=lambda e: self._meet(e[0], self._now)
        ):
            self._step(layers[at][1], layers[at - 1][0])
        return True

    def _near(self, formula: Formula) -> list[Rule]:
        names = self._model.rules.reads(*predicates_in(formula))
        machines = {rule.machine for rule in self._rules if not names.isdisjoint(rule.updates)}
        return [rule for rule in self._rules if rule.machine in machines]

    def _layers(
        self, here: Set, goal: Set, within: Set, groups: list[list[Rule]], nodes: float
    ) -> list[tuple[Set, list[Rule]]] | None:
        """Ever larger sets, each with rules that lead from it into the one before.

        There are none if `here` has no way to the goal. It is None if `nodes` are not enough.
        """
        model, layers, last = self._model, [(goal, list[Rule]())], None
        if self._meet(found := goal, here):
            return layers
        while found != last:
            last = found
            for group in groups:
                self._space.tick()
                if group[1:]:
                    if (nodes := nodes - found.node_count() - len(group)) < 0:
                        return None
                    before = model.leading(group, found)
                else:
                    before = model.relations[group[0]].backward(model.loose(found))
                if (more := found | within & before) != found:
                    layers.append((found := more, group))
                    if self._meet(found, here):
                        return layers
            groups.reverse()
        return []

    def _circle(self, fair: Set) -> None:
        """Does each duty and comes back. If there is no way back, it tries again from there."""
        model = self._model
        duties = sorted(model.duties, key=lambda each: each not in model.binding)
        while True:
            loop, home = len(self._run) - 1, self._now
            homeward = model.until(fair, home)
            for at, duty in enumerate(duties):
                done = any(rule in duty.rules for rule, _ in self._run[loop + 1 :][-_DETOUR:])
                if not done and self._meet(self._now, duty.able):
                    self._serve(duty, fair)
                if not self._meet(self._now, homeward):
                    # The next attempt is likeliest to fail near here, so let it fail early.
                    duties = [duties[i] for i in sorted(range(len(duties)), key=_distance(at))]
                    break
            if len(self._run) == loop + 1 and not self._step([model.stay, *self._rules], home):
                self._step(self._rules, fair)
            if self._meet(self._now, homeward):
                self._go(self._now, home, fair)
                self._witness.loop = loop
                return
            self._straighten(loop)

    def _straighten(self, begin: int) -> None:
        """Cuts out the steps after `begin` that only go round."""
        last = {state: at for at, (_, state) in enumerate(self._run) if at >= begin}
        kept = self._run[: begin + 1]
        while (at := last[kept[-1][1]] + 1) < len(self._run):
            kept.append(self._run[at])
        self._run = kept

    def _serve(self, duty: Duty, fair: Set) -> None:
        """A machine that can come back by its own steps does so, to keep the way home short."""
        view = self._space.view(self._now, duty.names)
        origin, within = view.of(self._now), view.of(fair)
        now, steps = origin, list[tuple[Rule, Set]]()
        while len(steps) <= _DETOUR and (found := self._next(duty.rules, now, within)):
            steps.append((found[0], now := self._space.one(found[1], duty.names)))
            if now == origin:
                break
        self._space.tick()
        if not steps:
            self._go(self._now, self._model.serving(duty, fair), fair)
            self._step(duty.rules, fair)
        elif now == origin:
            self._run += [*steps[:-1], (steps[-1][0], self._now)]
        else:
            self._run.append((steps[0][0], view.rest & steps[0][1]))


def _distance(origin: int) -> Callable[[int], int]:
    return lambda at: abs(at - origin)
