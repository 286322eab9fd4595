"""The runs of a system as sets of states, and the states in which a CTL formula holds.

A state includes the inputs, which are free again after every step.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from casewright.core.expressions import TRUE
from casewright.core.types import Type
from casewright.runtime.deadline import Deadline
from casewright.solve.bdd import Exhausted, Relation, Set
from casewright.sources.statecharts.verify.encoding import Encoding
from casewright.sources.statecharts.verify.formulas import Atom, Formula
from casewright.sources.statecharts.verify.rules import Rule, Rules


@dataclass(frozen=True, slots=True, eq=False)
class Duty:
    """Again and again, a fair run takes one of these rules or is unable to."""

    machine: str
    event: str | None
    """An outside event; or None for the machine's own steps."""
    rules: Sequence[Rule]
    able: Set
    relation: Relation
    """Of them all."""
    names: Collection[str]
    """The variables that matter to them, or that they change."""


class Model:
    def __init__(
        self,
        rules: Rules,
        fair: Collection[str] | None,
        deadline: Deadline,
        extra: Mapping[str, Type] | None = None,
    ) -> None:
        """`fair` are the events that keep coming. With None, not even the machines are fair."""
        self.rules, self.encoding = rules, Encoding(rules, deadline, extra or {})
        self.space = space = self.encoding.space
        self.inputs, self._valid = space.bits(rules.inputs), self.encoding.valid(rules.inputs)
        self.relations: dict[Rule, Relation] = {}
        groups = defaultdict[tuple[str, str | None], list[Rule]](list)
        for rule in rules.all:
            space.tick()
            if (own := self._relation(rule)).holds != space.false:
                self.relations[rule] = own
                groups[rule.machine or "", rule.event if rule.outside else None].append(rule)
        duties = [self._duty(*key, own) for key, own in groups.items()]
        self.own = [each for each in duties if each.event is None]
        self.arrivals = [each for each in duties if each.event is not None]
        kept = (e for e in duties if fair is not None and (e.event is None or e.event in fair))
        self.duties = sorted(kept, key=lambda e: max(self.relations[r].top for r in e.rules))
        self.stable = ~space.any(each.able for each in self.own)
        self.stay = Rule(None, None, False, TRUE, {**rules.flags}, [], [])
        self.relations[self.stay] = self.encoding.relation(self.stay, self.stable & self._valid)
        self.starting = self._relation(rules.start)
        self.initial = self.after(self.starting, space.true)
        if self.initial == space.false:
            raise Exhausted("the machines cannot start; run explain --events '' to see why")
        self.binding: set[Duty] = set()
        """Those that have ruled out some states."""
        self._known: dict[Formula, Set] = {}

    def _relation(self, rule: Rule) -> Relation:
        read = self.rules.uses(rule).intersection(self.rules.inputs)
        return self.encoding.relation(rule, self.encoding.valid(read))

    def _duty(self, machine: str, event: str | None, rules: Sequence[Rule]) -> Duty:
        written = dict.fromkeys(name for rule in rules for name in rule.updates)
        whole = self.space.joined(map(self.relations.__getitem__, rules), written)
        names = {*written, *self.rules.inputs}.union(*map(self.rules.uses, rules))
        return Duty(machine, event, rules, whole.holds.exists(whole.then), whole, names)

    def able(self, rule: Rule) -> Set:
        return self.relations[rule].holds.exists(self.relations[rule].then)

    def loose(self, states: Set) -> Set:
        """Whatever the inputs."""
        return states.exists(self.inputs)

    def after(self, relation: Relation, states: Set) -> Set:
        return self.loose(relation.forward(states)) & self._valid

    def leading(self, rules: Iterable[Rule], states: Set) -> Set:
        """The states from which one of the rules leads into `states`."""
        return self.space.before(self.loose(states), (self.relations[rule] for rule in rules))

    def changes(self, rules: Iterable[Rule]) -> list[Relation]:
        """For states that leave the inputs out."""
        own = (self.relations[rule] for rule in rules if rule.updates)
        return [replace(each, holds=self.loose(each.holds)) for each in own]

    def reached(self, start: Set, relations: Iterable[Relation]) -> Set:
        return self.space.closure(relations)(self.loose(start), self.space.true) & self._valid

    @cached_property
    def _changes(self) -> list[Relation]:
        return self.changes(self.relations)

    @cached_property
    def _origins(self) -> Callable[[Set, Set], Set]:
        return self.space.closure(self._changes, backward=True)

    @cached_property
    def reachable(self) -> Set:
        return self.reached(self.initial, self._changes)

    def where(self, formula: Formula) -> Set:
        """Among the reachable states. Each has a fair run, so only EG need mind fairness."""
        if formula not in self._known:
            self._known[formula] = self._where(formula)
        return self._known[formula]

    def _where(self, formula: Formula) -> Set:
        if isinstance(formula, Atom):
            return self.encoding.truth(formula.predicate) & self.reachable
        own = [*map(self.where, formula.operands)]
        match formula.operator:
            case "not":
                return self.reachable & ~own[0]
            case "and":
                return self.space.all(own)
            case "EX":
                return self.reachable & self.leading(self.relations, own[0])
            case "EU":
                return self.until(*own)
            case "EG":
                return self._forever(own[0])

    def until(self, way: Set, goal: Set) -> Set:
        if goal == way:
            return goal
        if not self.rules.inputs or self.loose(way) & self._valid == way:
            start = self.loose(goal)
            back = self._origins(start, start | self.loose(way))
            return goal | way & self.leading(self.relations, back) if self.rules.inputs else back
        found, last = goal, None
        while found != last:
            found, last = found | way & self.leading(self.relations, found), found
        return found

    def serving(self, duty: Duty, states: Set) -> Set:
        """Those of `states` in which the duty is excused, or can be done without leaving them."""
        return states & (~duty.able | duty.relation.backward(self.loose(states)))

    def _forever(self, way: Set) -> Set:
        """By Emerson and Lei. The sweeps alternate, since we cannot tell which way work flows."""
        duties, last = self.duties, None
        while way not in (last, self.space.false):
            last = way
            for duty in duties:
                self.space.tick()
                while (kept := self.until(way, self.serving(duty, way))) != way:
                    way = kept
                    self.binding.add(duty)
            if way == last:
                way &= self.leading(self.relations, way)
            duties = duties[::-1]
        return way
