"""Runs the actions of a step for the interpreter: assignments, outputs and messages."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar, assert_never

from casewright.core.evaluate import evaluate, try_evaluate
from casewright.core.values import Inputs, show_value
from casewright.model.statecharts import semantics
from casewright.model.statecharts.diagrams import (
    START,
)
from casewright.runtime.work import spend
from casewright.sources.statecharts.semantics.configurations import (
    BlockReason,
    Configuration,
    MachineStep,
)
from casewright.sources.statecharts.semantics.events import overwritten
from casewright.sources.statecharts.semantics.scxml_charts import is_internal
from casewright.sources.statecharts.semantics.system import System

T = TypeVar("T")
_ACTION, _EVALUATION, _NAME = 10, 8, 0.1
"""Microseconds of work."""


class ActionRunner:
    """Runs actions on configurations, for fixed values of the inputs."""

    def __init__(self, system: System, inputs: Inputs) -> None:
        self._system, self._inputs = system, inputs
        self._order = {name: index for index, name in enumerate(system.charts)}
        self.block_reasons: dict[BlockReason, None] = {}

    def values(self, now: Configuration) -> Inputs:
        """The value of each name that a guard can read: inputs, variables and state tests."""
        spend(_EVALUATION + _NAME * (len(self._inputs) + len(now.variables)))
        tests = {name: state in now.active for name, state in self._system.state_tests.items()}
        return {**self._inputs, **dict(now.variables), **tests}

    def execute(self, step: MachineStep, actions: Sequence[semantics.Action]) -> list[MachineStep]:
        """The step continued with the actions; or no step, if one of them blocks it."""
        return in_sequence(step, actions, self._perform)

    def _perform(self, step: MachineStep, action: semantics.Action) -> Iterable[MachineStep]:
        spend(_ACTION)
        match action:
            case semantics.Assign():
                return self._assign(step, action)
            case semantics.Output():
                return [replace(step, emitted=(*step.emitted, action))]
            case semantics.Send(_, receivers):
                step = replace(step, emitted=(*step.emitted, action))
                return in_sequence(step, receivers, lambda s, to: self.enqueue(s, action, to))
            case semantics.DelayedSend() | semantics.Cancel():
                return self.execute(step, self._system.clocks.actions_for(action))
            case semantics.If(test, then, otherwise):
                is_true = evaluate(test, self.values(step.after))
                return self.execute(step, then if is_true else otherwise)
            case semantics.Stop(code, why):
                self.block_reasons[BlockReason(code, why)] = None
                return []
            case _:
                assert_never(action)

    def _assign(self, step: MachineStep, action: semantics.Assign) -> Iterator[MachineStep]:
        declared = self._system.variables.all[action.variable].type
        wanted = try_evaluate(action.value, self.values(step.after))
        if (value := semantics.stored_value(wanted, declared)) is None:
            what = "undefined" if wanted is None else f"{show_value(wanted)}, outside {declared}"
            self.block_reasons[BlockReason("overflow", f"{action.variable} would be {what}")] = None
        else:
            variables = (*(dict(step.after.variables) | {action.variable: value}).items(),)
            yield replace(step, after=replace(step.after, variables=variables))

    def enqueue(
        self, step: MachineStep, send: semantics.Send, receiver: str
    ) -> Iterator[MachineStep]:
        """The step with the message in the receiver's queue, unless that blocks it."""
        now, index = step.after, self._order[receiver]
        is_raised = is_internal(send, self._system.charts[receiver])
        queue = dict(now.raised).get(receiver, ()) if is_raised else now.queues[index]
        if send.message == START and queue:
            return  # It waits for the end of the last invocation.
        if self._system.carries_values(send.message) and send.message in queue:
            self.block_reasons[BlockReason("unmodelled", overwritten(send.message))] = None
        elif len(queue) == self._system.queues[receiver]:
            why = f"the queue of {receiver} has no room for {send.message}"
            self.block_reasons[BlockReason("queue", why)] = None
        elif is_raised:
            yield replace(step, after=with_raised(now, receiver, (*queue, send.message)))
        else:
            queues = replaced(now.queues, index, (*queue, send.message))
            yield replace(step, after=replace(now, queues=queues))


def with_raised(now: Configuration, machine: str, queue: tuple[str, ...]) -> Configuration:
    """The configuration with another internal queue for one machine."""
    queues = dict(now.raised) | {machine: queue}
    return replace(now, raised=frozenset(pair for pair in queues.items() if pair[1]))


def replaced(items: tuple[T, ...], index: int, item: T) -> tuple[T, ...]:
    return (*items[:index], item, *items[index + 1 :])


def in_sequence(
    step: MachineStep, items: Iterable[T], do: Callable[[MachineStep, T], Iterable[MachineStep]]
) -> list[MachineStep]:
    """Every outcome of continuing `step` with `do` for each item in order."""
    steps = [step]
    for item in items:
        steps = [after for step in steps for after in do(step, item)]
    return steps
