"""Reads the diagrams of a command, and the declarations that go with them."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from casewright.core.expressions import TRUE, disjunction
from casewright.core.machine.numbers import DEFAULT_TARGET, TARGETS
from casewright.core.printing import show
from casewright.model.result import Result
from casewright.model.statecharts.diagrams import Interaction, Machine
from casewright.model.statecharts.semantics import Design, LabelMeaning, TimerMeaning
from casewright.runtime.arguments import one_of
from casewright.sources.base.invocation import Invocation
from casewright.sources.base.request import Request
from casewright.sources.statecharts.interactions.translation import outermost
from casewright.sources.statecharts.readers import read_diagrams
from casewright.sources.statecharts.readers.ctl_file import read_declarations
from casewright.sources.statecharts.semantics.inexact_notations import NOTATIONS, unsupported
from casewright.sources.statecharts.semantics.normalisation import build_chart
from casewright.sources.statecharts.semantics.parsed_labels import BEHAVIOURS
from casewright.sources.statecharts.semantics.system import System


class DiagramsInvocation(Invocation):
    """A command that has read its diagrams. All machines run; `only` chooses those shown."""

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        log, paths = self.log, [*map(Path, request.files)]
        controls = [path for path in paths if path.suffix.lower() == ".ctl"]
        drawings = [path for path in paths if path not in controls]
        diagrams = read_diagrams(drawings, self.encoding, log)
        written = (text for d in diagrams if isinstance(d, Machine) for text in d.declarations)
        target = TARGETS[
            one_of(request.options.get("target") or DEFAULT_TARGET, TARGETS, "data model")
        ]
        self.declarations = read_declarations(
            controls, self.declared, self.encoding, log, target=target, in_diagrams=written
        )
        machines = {diagram.name: diagram for diagram in diagrams if isinstance(diagram, Machine)}
        vertices = ((machine, v) for machine in machines.values() for v in machine.vertices)
        inner = {v.submachine for machine, v in vertices if v.submachine != machine.name}
        self.charts = []
        for machine in [m for m in machines.values() if m.name not in inner] or machines.values():
            with log.catching():
                self.charts.append(build_chart(machine, machines))
        self.interactions = [diagram for diagram in diagrams if isinstance(diagram, Interaction)]
        self.system = System(self.charts, self.declarations, log)
        for remark in (remark for chart in self.charts for remark in chart.remarks):
            if NOTATIONS[remark.notation].fate == "refused":
                log.add(unsupported(*remark).diagnostic)
        names = self.select([diagram.name for diagram in diagrams], {})
        self.chosen = [diagram for diagram in diagrams if diagram.name in names]
        if not diagrams and not log.failed:
            hint = "give the diagrams beside the .ctl file"
            log.error("empty", "there is no diagram to read", hint=hint)

    @property
    def scenarios(self) -> list[Interaction]:
        """The chosen sequence diagrams that are no part of another, if there are machines."""
        diagrams = outermost(self.interactions)
        return [diagram for diagram in diagrams if diagram in self.chosen and self.charts]

    def design(self) -> Design:
        """The chosen diagrams, with how each of their labels was read."""
        system, readings = self.system, dict[object, LabelMeaning]()
        timers_by_event = defaultdict(list)
        for timer in system.clocks.timers:
            timers_by_event[timer.machine, timer.event].append(timer)
        for chart in self.charts:
            copies_of = defaultdict(list)
            for transition, drawn in chart.drawn_transition.items():
                copies_of[drawn].append(transition)
            for drawn, copies in copies_of.items():
                events = dict.fromkeys(event for copy in copies for event in system.events[copy])
                guard = disjunction(*dict.fromkeys(system.guards[copy] for copy in copies))
                shown = None if guard == TRUE else show(guard)
                timers = (timer for event in events for timer in timers_by_event[chart.name, event])
                sources = {copy.source for copy in copies}
                own = (
                    TimerMeaning(timer.event, timer.seconds, timer.is_periodic)
                    for timer in timers
                    if timer.send or timer.state in sources
                )
                effect = system.effect(copies[0])
                readings[drawn] = LabelMeaning((*events,), shown, effect, (*dict.fromkeys(own),))
            for state, drawn_state in chart.drawn_vertex.items():
                for behaviour in BEHAVIOURS:
                    if (state, behaviour) in system.actions:
                        action = system.actions[state, behaviour]
                        readings[drawn_state, behaviour] = LabelMeaning((), None, action)
        received = (event for name in system.charts for event in system.outside_events(name))
        outside, variables = dict.fromkeys(received), system.variables.all.values()
        return Design(
            machines=tuple(diagram for diagram in self.chosen if isinstance(diagram, Machine)),
            interactions=tuple(d for d in self.chosen if isinstance(d, Interaction)),
            quantities=tuple(v for v in variables if v.name not in system.hidden_variables),
            readings=readings,
            outside=tuple(outside),
        )

    def finish(self, result: Result, **settings: str) -> Result:
        subjects = tuple(diagram.name for diagram in self.chosen)
        return super().finish(replace(result, subjects=subjects), **settings)
