"""The faults that show only in a run, and that need no property to be written."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from casewright.core import limits
from casewright.core.diagnostics import Place
from casewright.model.results import Finding
from casewright.model.statecharts.diagrams import Transition, Vertex
from casewright.model.statecharts.verdicts import Trace
from casewright.solve.bdd import Exhausted, Set
from casewright.sources.statecharts.charts import Chart
from casewright.sources.statecharts.lint.findings import finding
from casewright.sources.statecharts.reduction import Reduced
from casewright.sources.statecharts.system import System
from casewright.sources.statecharts.verify.assumptions import blocks, doubt
from casewright.sources.statecharts.verify.model import Model
from casewright.sources.statecharts.verify.rules import Block, both

_BRANCHES = ("choice", "junction")


class Faults:
    def __init__(
        self, model: Model, system: System, reduced: Reduced, trace: Callable[[Set], Trace]
    ) -> None:
        self._model, self._system, self._reduced, self._trace = model, system, reduced, trace
        quantities = system.quantities.all.values()
        self._exact = not system.unmodelled and all(quantity.declared for quantity in quantities)

    def overflows(self) -> Iterator[Finding]:
        held = blocks(self._model, "overflow")
        return (self._blocked(*key, states) for key, states in held.items())

    def all(self) -> Iterator[Finding]:
        """Those with no trace come last, and only if no guessed range has cut the runs short."""
        held = blocks(self._model, "overflow", "queue")
        yield from (self._blocked(*key, states) for key, states in held.items())
        yield from self._discarded()
        if reason := self._system.unmodelled or doubt(self._model, self._system):
            known = self._system.quantities.all
            if not any(b.code == "overflow" and not known[b.name].declared for _, b in held):
                raise Exhausted(reason)  # An overflow of a guessed range has said it already.
            return
        yield from self._stuck()
        taken = self._taken()
        for chart in self._system.charts.values():
            passed = {
                e
                for transition in chart.transitions
                if transition in taken
                for e in transition.target.lineage
            }
            seen = {
                vertex
                for vertex in chart.vertices
                if vertex.kind == "state" and (vertex in passed or self._rests(vertex))
            }
            yield from self._unreached(chart, seen)
            yield from _untaken(chart, taken, seen | {e for e in passed if e.kind in _BRANCHES})

    def _shown(
        self, code: str, machine: str, message: str, fix: str, states: Set, *, certain: bool = False
    ) -> Finding:
        place: Place = self._system.charts[machine].drawing.place
        certain = certain and self._exact and not doubt(self._model, self._system)
        found = finding(code, machine, message, place, fix, certain=certain)
        return replace(found, trace=self._trace(states))

    def _blocked(self, machine: str, block: Block, states: Set) -> Finding:
        if block.code == "queue":
            message = f"it can have to wait, because the queue of {block.name} is full"
            fix = f"queue {block.name} {self._system.queues[block.name] + 1}"
            return self._shown("full", machine, message, fix, states)
        own = self._system.quantities.all[block.name]
        message = f"a step can leave `{own.name}` with no value in {own.type}"
        if own.declared:
            return self._shown(
                "overflow",
                machine,
                message,
                "guard the step, or widen the range",
                states,
                certain=True,
            )
        message += ", which is only assumed; runs past that are not checked"
        return self._shown("overflow", machine, message, f"var {own.name} : LOW..HIGH", states)

    def _discarded(self) -> Iterator[Finding]:
        model = self._model
        for rule in (relation for relation in model.relations if relation.discards):
            if (states := model.able(rule) & model.reachable).satisfiable():
                message = f"`{rule.event}` can be sent to it in a state that discards it"
                fix = f"STATE : {rule.event} / defer"
                yield self._shown("discarded", rule.machine or "", message, fix, states)

    def _active(self, state: Vertex) -> Set:
        return self._model.encoding.truth(self._reduced.active(state))

    def _stuck(self) -> Iterator[Finding]:
        model, space, charts = self._model, self._model.space, self._system.charts
        firing = space.any(model.able(relation) for relation in model.relations if relation.takes)
        dead = model.reachable & ~model.until(model.reachable, firing & model.reachable)
        for name, chart in charts.items():
            stuck = dead & self._waiting(chart)
            final = model.encoding.truth(self._reduced.finished(chart))
            states = stuck if stuck.satisfiable() else dead & ~final
            if states.satisfiable():
                message = (
                    "no transition can ever fire again, and this machine is not in a final state"
                )
                fix = "draw a way on, or an arrow to [*]"
                yield self._shown("deadlock", name, message, fix, states, certain=states == stuck)
                break
        else:
            yield from self._stuck_alone()
        busy = model.reachable & ~model.until(model.reachable, model.stable & model.reachable)
        for duty in model.own:
            if (states := busy & duty.able).satisfiable():
                message = "the machines can come to step for ever, and never be stable again"
                fix = "give an arrow of the loop a trigger"
                yield self._shown("livelock", duty.machine, message, fix, states)
                break

    def _stuck_alone(self) -> Iterator[Finding]:
        """A machine that only blinks would hide a deadlock of the others."""
        model, space, charts = self._model, self._model.space, self._system.charts
        if len(charts) > limits.STUCK_MACHINES:
            name, chart = next(iter(charts.items()))
            message = (
                f"among more than {limits.STUCK_MACHINES} machines, "
                "one that is stuck while others go on is not looked for"
            )
            yield finding(
                "skipped", name, message, chart.drawing.place, "CTL AG EF MACHINE = STATE"
            )
            return
        for name, chart in charts.items() if len(charts) > 1 else ():
            own = (
                relation
                for relation in model.relations
                if relation.takes and relation.machine == name
            )
            able = space.any(map(model.able, own)) & model.reachable
            states = model.reachable & self._waiting(chart) & ~model.until(model.reachable, able)
            if states.satisfiable():
                message = "it can never take a transition again, though its state has a way out"
                yield self._shown("stuck", name, message, "see what it waits for", states)

    def _waiting(self, chart: Chart) -> Set:
        states = (
            vertex for vertex in chart.vertices if vertex.kind == "state" and chart.leaving[vertex]
        )
        return self._model.space.any(map(self._active, states))

    def _taken(self) -> set[Transition]:
        model, taken = self._model, set[Transition]()
        for rule in (model.rules.start, *model.relations):
            model.space.tick()
            states = model.space.true if rule is model.rules.start else model.reachable
            for transition, when in rule.takes:
                if (
                    transition not in taken
                    and (model.encoding.possible(both(when, rule.guard)) & states).satisfiable()
                ):
                    taken.add(transition)
        return taken

    def _rests(self, state: Vertex) -> bool:
        return (self._active(state) & self._model.reachable).satisfiable()

    def _unreached(self, chart: Chart, seen: set[Vertex]) -> Iterator[Finding]:
        """Only the outermost such states."""
        drawn_seen = {chart.drawn_from.get(each) for each in seen}
        for state, drawn in chart.drawn_from.items():
            if (
                state.kind == "state"
                and state in self._reduced.places
                and drawn not in drawn_seen
                and (not state.parent or state.parent in seen)
            ):
                message, fix = f"no run reaches `{state.name}`", "mend the guards on the way"
                yield finding("unreachable", chart.name, message, state.place, fix)


def _untaken(chart: Chart, taken: set[Transition], reached: set[Vertex]) -> Iterator[Finding]:
    used = {
        chart.drawn_as.get(transition) for transition in chart.transitions if transition in taken
    }
    for transition, drawn in chart.drawn_as.items():
        if transition.source in reached and transition.drawn and drawn not in used:
            message = f"no run takes `{transition}`: its guard is false, "
            message += "its event does not come, or another arrow wins"
            yield finding("dead", chart.name, message, transition.place, "mend it, or delete it")
