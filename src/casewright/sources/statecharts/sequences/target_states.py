"""The sets of states in which each coverage item occurs, and in which each guard is read."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, partial
from typing import NamedTuple, assert_never

from casewright.core.definedness import has_value
from casewright.core.expressions import TRUE, Compare, Expr, Var, substituted
from casewright.core.formulas import Formula, fold
from casewright.logic.boolean_structure import Structure
from casewright.model.statecharts.diagrams import Transition
from casewright.solve.bdd import StateSet
from casewright.sources.statecharts.sequences import coverage_items as items
from casewright.sources.statecharts.sequences.symbolic_steps import StepStates, SymbolicSteps
from casewright.sources.statecharts.verify.step_rules import StepBound, StepRule


class _GuardSite(NamedTuple):
    """A point at which a guard is read. These sets still depend on the choice variables."""

    states: StepStates
    fires: StateSet
    values: Mapping[str, Expr]
    """The variables that the step has changed by then."""


class GuardStates:
    """The states in which a guard is read and that counts, with where each of its atoms is true."""

    def __init__(
        self, symbolic: SymbolicSteps, places: list[tuple[StepStates, list[StateSet]]]
    ) -> None:
        self._symbolic, self._places = symbolic, places
        self._known: list[dict[Formula, StateSet]] = [{} for _ in places]

    def where(self, formula: Formula) -> StepStates:
        parts = (
            states.within(fold(formula, partial(self._connect, atoms), known))
            for (states, atoms), known in zip(self._places, self._known, strict=True)
        )
        return StepStates(*map(self._symbolic.encoding.any_choice, self._symbolic.union(parts)))

    def _connect(self, atoms: list[StateSet], node: Formula, operands: list[StateSet]) -> StateSet:
        match node.operation:
            case "atom":
                return atoms[node.index]
            case "not":
                return ~operands[0]
            case "xor":
                return operands[0] ^ operands[1]
            case "and":
                return self._symbolic.space.all(operands)


class TargetStates:
    def __init__(self, symbolic: SymbolicSteps) -> None:
        self._symbolic, self._space = symbolic, symbolic.space
        self._truth = cache(symbolic.encoding.truth)
        rules, relations = symbolic.rules, symbolic.model.relations
        self._rules = [rules.start, *(rule for rule in rules.all if rule in relations)]
        self._guard_of = cache(lambda rule: self._truth(rule.guard))
        self._takes: defaultdict[Transition, dict[StepRule, StateSet]] = defaultdict(dict)
        self._by_event = defaultdict[tuple[str | None, str | None], list[StepRule]](list)
        for rule in self._rules:
            self._by_event[rule.machine, rule.event].append(rule)
            for transition, when in rule.takes:
                earlier = self._takes[transition].get(rule, self._space.false)
                self._takes[transition][rule] = earlier | self._truth(when) & self._guard_of(rule)
        self._steps: dict[tuple[str, str | None], StepStates] = {}

    def _before(self, places: Iterable[tuple[StepRule, StateSet]]) -> StepStates:
        symbolic, any_choice = self._symbolic, self._symbolic.encoding.any_choice
        return symbolic.union(symbolic.at(rule, any_choice(states)) for rule, states in places)

    def of(self, item: items.Structural) -> StepStates:
        """The states in which a step covers the item."""
        symbolic, model = self._symbolic, self._symbolic.test_model
        match item:
            case items.Taken(transition, event):
                takes = self._takes[transition].items()
                return self._before(pair for pair in takes if event in (None, pair[0].event))
            case items.Visited(state):
                return symbolic.empty._replace(passed=self._truth(symbolic.reduced.active(state)))
            case items.TakenInTurn(first, second) if second.source.kind == "state":
                entry = {model.entry_variables[second.source]: model.entry_number(first)}
                return self.of(items.Taken(second)).within(symbolic.encoding.states_with(entry))
            case items.TakenInTurn(first, second):
                earlier, later = self._takes[first], self._takes[second]
                return self._before((r, later[r] & earlier[r]) for r in later if r in earlier)
            case items.Ignored(state, event):
                rules = self._by_event[model.owners[state].name, event]
                idle = (rule for rule in rules if rule.outside and not (rule.takes or rule.updates))
                active = self._truth(symbolic.reduced.active(state))
                return self._before((rule, self._guard_of(rule) & active) for rule in idle)
            case items.TimedOut(transition, timer, aspect):
                aspects = model.timing.aspects(transition, timer)
                history = self._truth(aspects.get(aspect, aspects["due"]))
                takes = self._takes[transition].items()
                places = [pair for pair in takes if pair[0].event == timer.event]
                if model.may_pass_unseen(transition):
                    places = [(rule, states & self._shows(rule)) for rule, states in places]
                return self._before(places).within(history & self._stimuli_for(aspect))
            case _:
                assert_never(item)

    def _shows(self, rule: StepRule) -> StateSet:
        """Where a rule sends something, or changes a state or a variable that a test can see."""
        regions = (name for name, _ in self._symbolic.reduced.state_encoding.values())
        seen = rule.updates.keys() & {*regions, *self._symbolic.test_model.observable}
        changes = (Compare("!=", Var(name), rule.updates[name]) for name in sorted(seen))
        sends = (when for what, when, _ in rule.substeps if not isinstance(what, Transition))
        return self._space.any(map(self._truth, (*changes, *sends)))

    def _stimuli_for(self, aspect: items.Aspect) -> StateSet:
        """After a wait that stops short of a timer, it fires in a step with no stimulus."""
        match aspect:
            case "due" | "again" | "inner":
                return self._space.true
            case "early" | "restart":
                return self._symbolic.no_event
            case "unbroken" | "whole":
                return self._symbolic.timeout

    @cached_property
    def _guard_sites(self) -> Mapping[Transition, Sequence[Callable[[], Iterator[_GuardSite]]]]:
        """For each transition, functions that work out where its guard is read, when asked."""
        finders = defaultdict(list)
        for rule in self._rules:
            for what, when, values in rule.substeps:
                if isinstance(what, Transition):
                    finders[what].append(partial(self._site_within_step, what, rule, when, values))
        for name, machine in self._symbolic.reduced.machines.items():
            for move in machine.moves:
                rivals = [rival.guard for rival in machine.preempted_by.get(move, ())]
                find = partial(self._sites_before_step, name, move.event, rivals)
                for transition, when in move.guard_reads:
                    finders[transition].append(partial(find, transition, when))
        return finders

    def _site_within_step(
        self, transition: Transition, rule: StepRule, when: Expr, values: Mapping[str, Expr]
    ) -> Iterator[_GuardSite]:
        states = self._symbolic.at(rule, self._truth(when) & self._guard_of(rule))
        yield _GuardSite(states, self._takes[transition].get(rule, self._space.false), values)

    def _sites_before_step(
        self, machine: str, event: str | None, rivals: list[Expr], taken: Transition, when: Expr
    ) -> Iterator[_GuardSite]:
        """The places where a guard is read before a step and, if it needs no event, in a pause."""
        symbolic, space = self._symbolic, self._space
        ready = self._truth(when) & ~space.any(map(self._truth, rivals))
        for rule, fires in self._takes[taken].items():
            if rule.machine == machine and rule.event == event:
                yield _GuardSite(symbolic.at(rule, ready & fires), fires, {})
        yield _GuardSite(self._stepping(machine, event).within(ready), space.false, {})

    def _stepping(self, machine: str, event: str | None) -> StepStates:
        if (machine, event) not in self._steps:
            rules = self._by_event[machine, event] if event else self._rules
            states = self._before((r, self._guard_of(r)) for r in rules if r.machine == machine)
            if not event:
                moves = self._symbolic.reduced.machines[machine].moves
                eager = self._space.any(self._truth(move.guard) for move in moves if not move.event)
                states = states._replace(last=~eager)
            self._steps[machine, event] = states
        return self._steps[machine, event]

    def _sites_of(self, transition: Transition) -> Iterator[_GuardSite]:
        return (site for find in self._guard_sites.get(transition, ()) for site in find())

    def _expanded(self, expr: Expr) -> Expr:
        """The expression with its tests of states written out."""
        tests, active = self._symbolic.test_model.finite.state_tests, self._symbolic.reduced.active
        return substituted(expr, {name: active(state) for name, state in tests.items()})

    def guard_read(self, transition: Transition, *, enabled: bool = False) -> StepStates:
        """The states in which a transition's guard is read; with `enabled`, read as true."""
        guards = self._symbolic.test_model.finite.guards
        guard = self._expanded(guards[transition]) if enabled else TRUE
        return self._symbolic.union(
            states.within(self._truth(substituted(guard, values)))
            for states, _, values in self._sites_of(transition)
        )

    def guard_states(
        self, transition: Transition, guard: Structure, more: Iterable[Expr] = ()
    ) -> GuardStates:
        """Where a guard is read, by vector. `more` conditions are numbered on from its atoms."""
        predicate, places = guard.decision.predicate, []
        exprs = [*map(self._expanded, (predicate, has_value(predicate), *guard.atoms, *more))]
        for states, fires, values in self._sites_of(transition):
            true, defined, *atoms = (self._truth(substituted(expr, values)) for expr in exprs)
            places.append((states.within(defined & (fires | ~true)), atoms))
        return GuardStates(self._symbolic, places)

    def blocked(self, chosen: Callable[[StepBound], bool]) -> StepStates:
        """The states in which one of the `chosen` bounds blocks a step."""
        symbolic, total = self._symbolic, self._symbolic.empty
        for rule in (symbolic.rules.start, *symbolic.rules.all):
            if held := [when for bound, when in rule.blocks if chosen(bound)]:
                before = symbolic.at(rule, self._space.any(map(symbolic.encoding.possible, held)))
                total |= before._replace(passed=before.internal)
        return total

    def ties(self) -> StepStates:
        """The states in which a machine can take a transition, or as well not take it."""
        any_choice, space, places = self._symbolic.encoding.any_choice, self._space, []
        for rules in self._by_event.values():
            for rivals in ([r for r in rules if r.outside == side] for side in (False, True)):
                once = twice = space.false
                for rule in rivals:
                    enabled = self._guard_of(rule)
                    once, twice = once | any_choice(enabled), twice | once & any_choice(enabled)
                    for transition, _ in rule.takes:
                        takes = self._takes[transition][rule]
                        twice |= any_choice(takes) & any_choice(enabled & ~takes)
                places += [(rule, twice) for rule in rivals[:1]]
        return self._before(places)

    def races(self) -> StepStates:
        """The states in which several machines or timers can step."""
        once = twice = self._space.false
        for group in self._symbolic.own_steps:
            once, twice = once | group.enabled, twice | once & group.enabled
        return self._symbolic.empty._replace(internal=twice)
