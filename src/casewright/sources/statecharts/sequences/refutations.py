"""Why no sequence can meet an obligation."""

from casewright.core.formulas import ALWAYS
from casewright.core.values import listed, show_value
from casewright.logic.goals import Goal
from casewright.logic.space import Impossible, Space
from casewright.model.statecharts.diagrams import Transition, Vertex
from casewright.runtime.deadline import Deadline
from casewright.sources.statecharts.charts import RESTING
from casewright.sources.statecharts.lint.structure import Reach
from casewright.sources.statecharts.sequences.checklist import named
from casewright.sources.statecharts.sequences.context import Context
from casewright.sources.statecharts.sequences.facts import (
    Followed,
    Ignored,
    Plain,
    Took,
    Visited,
    about,
)
from casewright.sources.statecharts.sequences.terrain import Terrain

_HURRIED = (
    "it needs an input to change, or an event to come, before the machines are stable; "
    "no step of a test can arrange that"
)


class Refutations:
    def __init__(self, terrain: Terrain) -> None:
        self._terrain, self._sightings = terrain, terrain.sightings
        charts = terrain.runs.rig.charts.values()
        self._connected = {vertex for chart in charts for vertex in Reach(chart).vertices}

    def of_fact(self, fact: Plain) -> str | None:
        """None if it can be met, or that is not known."""
        terrain = self._terrain
        vertex = part if isinstance(part := about(fact), Vertex) else part.source
        if (spots := self._sightings.of(fact)).met(terrain.seen):
            return None
        if terrain.doubt:
            return self._disconnected(vertex)
        if spots.met(terrain.anyhow):
            return _HURRIED
        return self._unreached(vertex) or self._cause(fact)

    def _disconnected(self, vertex: Vertex) -> str | None:
        if vertex in self._connected:
            return None
        if vertex.kind == "initial" and vertex.parent in self._connected:
            return f"every arrow into {named(vertex.parent)} goes past its initial state"
        first = vertex.parent if vertex.kind == "initial" and vertex.parent else vertex
        return f"no arrow from the start leads to {named(first)}"

    def _unreached(self, vertex: Vertex) -> str | None:
        state = vertex.parent if vertex.kind == "initial" and vertex.parent else vertex
        is_dead = state.kind in RESTING and not self._is_visited(state)
        return self._disconnected(vertex) or (f"no run reaches {named(state)}" if is_dead else None)

    def _is_visited(self, state: Vertex) -> bool:
        return bool(self._sightings.of(Visited(state)).met(self._terrain.anyhow))

    def _cause(self, fact: Plain) -> str:
        match fact:
            case Ignored(_, event):
                return f"there, `{event}` cannot arrive, or always fires a transition"
            case Followed(first, second):
                return self._untaken(first) or self._untaken(second) or "no run takes them in turn"
            case Took(transition, event):
                return self._untaken(transition) or f"`{event}` never fires it"
        return "no run reaches it"

    def _untaken(self, transition: Transition) -> str | None:
        anyhow = self._terrain.anyhow
        if self._sightings.of(Took(transition)).met(anyhow):
            return None
        if reason := self._unreached(transition.source):
            return reason
        if not self._sightings.tried(transition).met(anyhow):
            return (
                f"no run tries `{transition}`: its event does not come there, or another arrow wins"
            )
        if not self._sightings.tried(transition, open=True).met(anyhow):
            return f"in no run is the guard of `{transition}` true when it is read"
        return f"wherever `{transition}` is open, its step is blocked or does not need it"

    def of_goal(self, transition: Transition, goal: Goal, proof: Impossible, space: Space) -> str:
        terrain, guard = self._terrain, space.structure
        readings = self._sightings.readings(transition, guard)
        if not terrain.doubt:
            deadline = Deadline(space.deadline.seconds)
            context = Context(guard, readings, terrain.anyhow, deadline, whole=True)
            if isinstance(Space(guard, deadline, context=context).find(goal.need), tuple):
                return _HURRIED
            if not readings.where(ALWAYS).met(terrain.anyhow):
                return self._untaken(transition) or goal.hopeless
        if proof.conflicts is None:
            return "every combination of the conditions that a run has was tried"
        cubes = (
            listed(
                [
                    f"`{guard.names[at]}` {show_value(value)}"
                    for at, value in conflict.cube.literals()
                ]
            )
            for conflict in proof.conflicts
        )
        return "; ".join(f"no step reads the guard with {cube}" for cube in cubes) or goal.hopeless
