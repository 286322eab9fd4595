"""Whether it matters that a sequence diagram creates or destroys a machine.

Every machine runs from the start of a run to its end. That is exact unless it could be noticed.
"""

from functools import cached_property

from casewright.model.statecharts.diagrams import CALLS, Message, Vertex
from casewright.sources.statecharts.semantics.components import machine_groups
from casewright.sources.statecharts.semantics.system import System


class Lifecycles:
    """Follows the messages of a diagram from top to bottom."""

    def __init__(self, system: System) -> None:
        self._system, self._has_begun = system, False
        self.ended: frozenset[str] = frozenset()
        """The machines that may have been destroyed on the way here."""
        self.problem: str | None = None
        """Why the diagram cannot be judged with machines that always run."""

    def note(self, message: Message, receiver: str | None, *, occurs: bool) -> None:
        """Takes in a message to a machine or to None. It `occurs` if a machine has a part in it."""
        for machine in sorted(self.ended) if occurs and message.sort in CALLS else ():
            if machine == receiver or machine not in self._loners:
                self.problem = f"it goes on after {machine} is destroyed, which is not modelled"
        is_late = message.sort == "create" and self._has_begun
        if is_late and receiver and self._acts_at_its_start(receiver):
            self.problem = f"{receiver} acts as it starts, so creating it later is not modelled"
        if message.sort == "create":
            self.ended -= {receiver}
        elif message.sort == "destroy":
            self.end(receiver)
        self._has_begun |= occurs

    def end(self, machine: str | None) -> None:
        self.ended |= {machine} if machine else set()

    @cached_property
    def _loners(self) -> set[str]:
        """The machines that share nothing with any other, and that no timer keeps going."""
        timed = {timer.machine for timer in self._system.clocks.timers}
        return {group[0] for group in machine_groups(self._system) if not group[1:]} - timed

    def _acts_at_its_start(self, machine: str) -> bool:
        """Whether it may take an action, or leave a state, before any event has come."""
        system, chart = self._system, self._system.charts[machine]
        pending, seen = [v for v in chart.subvertices(None) if v.kind == "initial"], set[Vertex]()
        while pending:
            seen.add(vertex := pending.pop())
            onward = [out for out in chart.outgoing[vertex] if not system.events[out]]
            is_state = vertex.kind == "state"
            if system.on_entry(vertex) or any(map(system.effect, onward)) or (is_state and onward):
                return True
            inner = (child for child in chart.subvertices(vertex) if child.kind == "initial")
            entered = (outer for out in onward for outer in out.target.lineage)
            pending += [other for other in (*inner, *entered) if other not in seen]
        return False
