"""The labels of some machines as untyped guards and actions, with their messages routed."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import chain
from typing import Literal

from casewright.core import expressions as exp
from casewright.core.diagnostics import Place
from casewright.core.expressions import TRUE, Compare, Expr, Not, Var
from casewright.core.machine.numbers import MachineInteger
from casewright.core.types import Boolean, Number
from casewright.model.statecharts.diagrams import Reception, Transition, Vertex
from casewright.model.statecharts.semantics import (
    Action,
    Assign,
    If,
    Stop,
    expressions_in,
    flattened,
    is_read_after_write,
    rewritten_actions,
)
from casewright.sources.statecharts.action_language.declarations import (
    LocalDeclaration,
    local_declarations,
)
from casewright.sources.statecharts.action_language.expressions import (
    LabelScope,
)
from casewright.sources.statecharts.action_language.guards import ordered_names, parse_guard
from casewright.sources.statecharts.action_language.names import is_read_anew, words_in
from casewright.sources.statecharts.action_language.side_effects import (
    DefinednessCheck,
    PureExpression,
)
from casewright.sources.statecharts.action_language.statements import parse_actions
from casewright.sources.statecharts.action_language.writes import assigned_names, counted_names
from casewright.sources.statecharts.readers.ctl_file import CtlDeclarations, CtlVariable
from casewright.sources.statecharts.semantics.call_readings import CallReadings
from casewright.sources.statecharts.semantics.charts import Chart, is_else
from casewright.sources.statecharts.semantics.event_parameters import (
    EventParameters,
    parameter_name,
)
from casewright.sources.statecharts.semantics.events import (
    arguments_of,
    event_name,
    triggers_of,
)
from casewright.sources.statecharts.semantics.message_routing import MessageRouter, Sender
from casewright.sources.statecharts.semantics.state_tests import StateTests
from casewright.sources.statecharts.semantics.trigger_code import TriggerCode
from casewright.sources.statecharts.semantics.triggers import ChangeTrigger, parse_trigger

Behaviour = Literal["entry", "do", "exit"]
BEHAVIOURS: tuple[Behaviour, ...] = ("entry", "do", "exit")
ActionSite = Transition | tuple[Vertex, Behaviour | Reception]
"""Where actions are written: on a transition, in a state, or in a reception of the first state."""
_Locals = Mapping[str, list[tuple[ActionSite, LocalDeclaration]]]
_SCOPED_TARGET = re.compile(r"\b(\w+)::(\w+)\s*(?:[-+*/%&|^]?=(?!=)|\+\+|--)")


def vertex_of(site: ActionSite) -> Vertex:
    return site.source if isinstance(site, Transition) else site[0]


def place_of(site: ActionSite) -> Place:
    return (site if isinstance(site, Transition) else site[0]).place


class ParsedLabels:
    """What the labels say, before any name has a type."""

    def __init__(self, charts: Mapping[str, Chart], declarations: CtlDeclarations) -> None:
        self._charts = charts
        self._transitions = [t for chart in charts.values() for t in chart.transitions]
        self.parameters = EventParameters(declarations)
        texts = {chart: _action_texts(chart) for chart in charts.values()}
        self.owners = {site: chart for chart in texts for site in texts[chart]}
        written = {site: text for of_chart in texts.values() for site, text in of_chart.items()}
        self._locals = _locals_by_name(written, declarations)
        variables = {**dict(_local_variables(self._locals, declarations)), **declarations.variables}
        self.scope = self._scope({*written.values()}, replace(declarations, variables=variables))
        parse = cache(partial(parse_actions, scope=self.scope))
        actions = {site: parse(text) for site, text in written.items()}
        self.router = MessageRouter(charts, chain(*actions.values()), self.parameters, self.scope)
        self.events, self.listeners = self.router.events, self.router.listeners
        self.actions = {site: self._routed(actions[site], site) for site in actions}
        self.declared = {**variables, **dict(self._parameters(declarations))}
        """The declared variables and inputs, with the parameters of events."""
        self.state_tests = StateTests(charts, variables={*self.declared, *self.scope.assigned})
        self._trigger_code = TriggerCode(
            self.scope, self.declared, self.parameters.of_event, declarations.events
        )
        self._parse_guard = cache(partial(parse_guard, scope=self.scope))
        self.guards = {transition: self._guard(transition) for transition in self._transitions}
        self._stop_at_unclear_names(written, declarations)
        self._resolve_names()
        self.initial = [start for chart in charts.values() for start in self._initialisers(chart)]
        """The first values that the diagrams' own files give."""

    def _scope(self, texts: Collection[str], declarations: CtlDeclarations) -> LabelScope:
        """The declared names and the parameters, with what the action `texts` and guards show."""
        assigned = {name for text in texts for name in assigned_names(text)}
        guards = {transition.label.guard or "" for transition in self._transitions}
        numeric = {*chain(*map(counted_names, texts), *map(ordered_names, guards))}
        parameters, declared = self.parameters.types(self._transitions), declarations.scope
        types = {name: parameters[name] for name in parameters if name not in assigned}
        names = replace(declared, types={**types, **declared.types})
        return LabelScope(names, declarations.arrays, assigned, numeric)

    def _routed(self, actions: Iterable[Action], site: ActionSite) -> tuple[Action, ...]:
        handled = self.events[site] if isinstance(site, Transition) else ()
        return self.router.routed(
            actions, Sender(self.owners[site], vertex_of(site), place_of(site), handled)
        )

    def _parameters(self, declarations: CtlDeclarations) -> Iterator[tuple[str, CtlVariable]]:
        """The variable of each parameter. It is an input, unless a machine sends the event."""
        for event, parameters in self.parameters.of_event.items():
            place = declarations.events[event].place
            is_input = event not in self.router.sent_arguments
            for name, its_type in parameters.values():
                yield name, CtlVariable(its_type, None, is_input, place)

    def _guard(self, transition: Transition) -> PureExpression:
        label = transition.label
        triggers = map(parse_trigger, label.triggers)
        texts = [trigger.condition for trigger in triggers if isinstance(trigger, ChangeTrigger)]
        texts += self._trigger_code.conditions(transition)
        texts += [label.guard] if label.guard and not is_else(transition) else []
        parts = [*map(self._parse_guard, texts)]
        effects = (*chain(*(part.effects for part in parts)),)
        needs = (*chain(*(part.requirements for part in parts)),)
        if (matches := self.parameters.constants_test(transition)) != TRUE:
            effects = (If(matches, effects),) if effects else ()
            needs = (
                *(r._replace(condition=exp.disjunction(Not(matches), r.condition)) for r in needs),
            )
            parts.insert(0, PureExpression(matches))
        return PureExpression(exp.conjunction(*(part.value for part in parts)), effects, needs)

    def _stop_at_unclear_names(
        self, written: Mapping[ActionSite, str], declarations: CtlDeclarations
    ) -> None:
        """Stops at each label in which one name may stand for two things."""
        for site, why in chain(_namesakes(written), self._shadows(written, declarations)):
            self.actions[site] = (Stop("unmodelled", why), *self.actions[site])
        for chart in self._charts.values():
            for transition in chart.transitions:
                reasons = chain(
                    self._ambiguous_parameters(transition, chart),
                    self._undeclared_parameters(transition),
                    self._foreign_parameters(transition, chart),
                    self._trigger_code.unread(transition),
                    _repeated_calls(self.guards[transition].value),
                )
                if why := next(reasons, ""):
                    stop = DefinednessCheck(exp.FALSE, Stop("unmodelled", why))
                    self.guards[transition] = PureExpression(
                        self.guards[transition].value, (), (stop,)
                    )

    def _shadows(
        self, written: Mapping[ActionSite, str], declarations: CtlDeclarations
    ) -> Iterator[tuple[ActionSite, str]]:
        """The sites that declare a variable whose name another variable may have."""
        for name, found in self._locals.items():
            inner = [(site, local) for site, local in found if not _is_first(site)]
            others = [text for site, text in written.items() if site not in dict(inner)]
            others += [transition.label.guard or "" for transition in self._transitions]
            is_shared = name in declarations.variables or name in words_in("\n".join(others))
            has_two_types = len({local.kind for _, local in found}) > 1
            for site, local in inner:
                if has_two_types or local.follows_use or (is_shared and not local.is_static):
                    why = f"a label declares `{name}`, which may hide another `{name}`; "
                    yield site, why + "rename it, or declare it only in the .ctl file"

    def _ambiguous_parameters(self, transition: Transition, chart: Chart) -> Iterator[str]:
        """A reason for each name of a declared parameter that may also mean something else."""
        code, actions = str(transition.label), self.actions.get(transition, ())
        for name, meanings in self._aliases(transition, chart).items():
            reads_member = re.search(rf"\b(?:this|self)(?:->|\.){name}\b(?!\s*=(?!=))", code)
            is_ambiguous = meanings[1:] or reads_member or is_read_after_write(name, actions)
            if is_ambiguous and name in self._read_by(transition):
                yield f"the parameter `{name}` shares its name, or is assigned; rename it"

    def _foreign_parameters(self, transition: Transition, chart: Chart) -> Iterator[str]:
        """A reason for each parameter that is read in a step that its event does not start."""
        if transition.source.kind != "state" or not self.parameters.of_event:
            return
        own = {
            *chain(*self._aliases(transition, chart).values()),
            *self._aliases(transition, chart),
        }
        for event, parameters in self.parameters.of_event.items():
            for name, _ in parameters.values():
                if (
                    name not in own
                    and name in self._read_by(transition)
                    and not self._is_stored(name)
                ):
                    yield f"`{name}` has a value only on `{event}`; copy it to a variable there"

    def _undeclared_parameters(self, transition: Transition) -> Iterator[str]:
        """A reason for each parameter that is not declared, and cannot pass for an input."""
        for trigger in triggers_of(transition):
            if (event := event_name(trigger)) in self.parameters.of_event:
                continue
            awaited = self.router.names.awaited(trigger)
            sent = [*chain(*(self.router.sent_arguments.get(e, ()) for e in awaited))]
            for position, name in enumerate(map(parameter_name, arguments_of(trigger))):
                if not (name and name in self._read_by(transition)):
                    continue
                passed = {arguments[position] for arguments in sent if arguments[position:]}
                if passed - {name} if passed else self._is_stored(name):
                    advice = f"declare it, as in event {event}({name}: 0..9)"
                    yield f"`{name}` gets its value from `{event}`; {advice}"

    def _read_by(self, transition: Transition) -> Collection[str]:
        guard, actions = self.guards[transition], self.actions.get(transition, ())
        return exp.names_in(guard.value, *expressions_in([*guard.effects, *actions]))

    def _is_stored(self, name: str) -> bool:
        """Whether a name is that of a state variable, and not of an input."""
        declared = self.declared.get(name)
        return not declared.is_input if declared else name in self._assigned

    @cached_property
    def _assigned(self) -> set[str]:
        actions = flattened(chain(*self.actions.values()))
        return {action.variable for action in actions if isinstance(action, Assign)}

    def _aliases(self, site: ActionSite, chart: Chart) -> dict[str, list[str]]:
        """The variables of the parameters that each name at a site may mean."""
        if not (isinstance(site, Transition) and self.parameters.of_event):
            return {}
        return self.parameters.aliases(site, chart, {*self.declared, *self.scope.assigned})

    def _resolve_names(self) -> None:
        """Replaces the tests of states, the names of parameters, and the readings of calls."""
        for chart in self._charts.values():
            for transition in chart.transitions:
                resolve = self._resolver(transition, chart)
                self.guards[transition] = self.guards[transition].rewritten(resolve)
        for site, chart in self.owners.items():
            self.actions[site] = rewritten_actions(self.actions[site], self._resolver(site, chart))
        values = {transition: guard.value for transition, guard in self.guards.items()}
        readings = CallReadings(self._charts.values(), self.events, values, self.actions)
        for transition, guard in self.guards.items():
            self.guards[transition] = guard.rewritten(readings.of_guard(transition))
        for site, actions in self.actions.items():
            self.actions[site] = rewritten_actions(actions, readings.of_actions(site))

    def _resolver(self, site: ActionSite, chart: Chart) -> Callable[[Expr], Expr]:
        near = site.source if isinstance(site, Transition) else site[0]
        aliases = {name: Var(meant[0]) for name, meant in self._aliases(site, chart).items()}
        if not aliases:
            return partial(self.state_tests.resolved, home=chart, near=near)
        return lambda expr: self.state_tests.resolved(exp.substituted(expr, aliases), chart, near)

    def _initialisers(self, chart: Chart) -> Iterator[tuple[Assign, Chart]]:
        for name, text in chart.drawing.initial_values.items():
            actions = parse_actions(f"{name} = {text}", self.scope)
            known = (action for action in actions if isinstance(action, Assign))
            yield next(known, Assign(name, Var(f"({text})"))), chart


def _is_first(site: ActionSite) -> bool:
    """Whether a site is an initial transition, where a declaration is for all the labels."""
    return isinstance(site, Transition) and site.source.kind == "initial"


def _locals_by_name(written: Mapping[ActionSite, str], declarations: CtlDeclarations) -> _Locals:
    found = defaultdict[str, list[tuple[ActionSite, LocalDeclaration]]](list)
    for site, text in written.items():
        for local in local_declarations(text, declarations.target):
            found[local.name].append((site, local))
    return found


def _local_variables(
    found: _Locals, declarations: CtlDeclarations
) -> Iterator[tuple[str, CtlVariable]]:
    """The variables that labels declare, if they agree on a type that is no plain `int`."""
    for name, ((site, first), *others) in found.items():
        kind = first.kind
        agree = all(local.kind == kind for _, local in others)
        if agree and isinstance(kind, Boolean):
            yield name, CtlVariable(kind, None, False, place_of(site))
        elif agree and isinstance(kind, MachineInteger) and kind != declarations.target.signed_int:
            yield name, CtlVariable(Number.of_machine(kind), None, False, place_of(site))


def _namesakes(written: Mapping[ActionSite, str]) -> Iterator[tuple[ActionSite, str]]:
    """The sites that assign `A::n` where `B::n` is assigned too, since both are read as `n`."""
    sites = defaultdict[str, dict[ActionSite, set[str]]](dict)
    for site, text in written.items():
        for owner, name in _SCOPED_TARGET.findall(text):
            sites[name].setdefault(site, set()).add(owner)
    for name, owners in sites.items():
        if len(set().union(*owners.values())) > 1:
            why = f"two classes have a variable `{name}`; write . in place of ::"
            yield from ((site, why) for site in owners)


def _repeated_calls(guard: Expr) -> Iterator[str]:
    """A reason for each call that one comparison makes twice, as `adc() != adc()` does."""
    if not any(name.endswith(")") for name in exp.names_in(guard)):
        return
    for comparison in (node for node in exp.walk(guard) if isinstance(node, Compare)):
        written = {(v.name, v.span) for v in exp.walk(comparison) if isinstance(v, Var)}
        calls = Counter(name for name, _ in written if name.endswith(")") and is_read_anew(name))
        for call in sorted(call for call in calls if calls[call] > 1):
            yield f"one comparison reads `{call}` twice; assign each reading to a variable first"


def _action_texts(chart: Chart) -> dict[ActionSite, str]:
    texts: dict[ActionSite, str] = {}
    for transition in chart.transitions:
        if transition.label.action and transition.source.kind != "final":
            texts[transition] = transition.label.action
    for state in chart.vertices:
        for behaviour in BEHAVIOURS:
            if lines := getattr(state, behaviour):
                texts[state, behaviour] = "\n".join(lines)
    for reception in chart.drawing.receptions:
        texts[chart.vertices[0], reception] = reception.action
    return texts
