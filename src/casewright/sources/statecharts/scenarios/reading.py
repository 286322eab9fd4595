"""Reads a sequence diagram as what it asks of the machines."""

import re
from collections.abc import Collection, Sequence
from typing import TypeGuard

from casewright.core import limits
from casewright.core.diagnostics import closest
from casewright.model.statecharts.designs import Output
from casewright.model.statecharts.diagrams import Fragment, Interaction, Message, Operand, Reference
from casewright.solve.bdd import Exhausted
from casewright.sources.statecharts.scenarios.terms import (
    DONE,
    NEVER,
    Line,
    Term,
    optional,
    sequence,
)
from casewright.sources.statecharts.system import System, event_name

Step = Message | Reference | Fragment
_COUNT = re.compile(
    r"(?i)\(?\s*(\d{1,9})\s*(?:(?:,|\.\.|to)\s*(\d{1,9}|\*|n))?\s*\)?\s*(?:[^\W\d]+)?"
)


def referred(name: str, interactions: Sequence[Interaction]) -> Interaction | None:
    """The diagram of that name; or the only one that has it after a number, as in `1.2 Pay`."""

    def plain(text: str) -> str:
        return re.sub(r"^[\d. ]+", "", text).casefold()

    exact = [interaction for interaction in interactions if interaction.name == name]
    found = exact or [
        interaction for interaction in interactions if plain(interaction.name) == plain(name)
    ]
    return found[0] if len(found) == 1 else None


def outermost(interactions: Sequence[Interaction]) -> list[Interaction]:
    """A diagram that another refers to is checked as a part of that one."""
    inner = {
        referred(step.name, interactions)
        for interaction in interactions
        for step in interaction.steps()
        if isinstance(step, Reference) and referred(step.name, interactions) is not interaction
    }
    return [interaction for interaction in interactions if interaction not in inner] or [
        *interactions
    ]


class Reader:
    def __init__(self, system: System, interactions: Sequence[Interaction]) -> None:
        self._system, self._interactions = system, interactions
        actions = (each for own in system.actions.values() for each in own)
        self._outputs = {
            event_name(action.text) for action in actions if isinstance(action, Output)
        }
        self._instances: dict[str, str] = {}
        self._open: list[Interaction] = []
        self._size = 0
        self.problem: str | None = None
        """Why the term is not all of the diagram."""
        self.is_guarded = False
        self.unknown_replies: dict[str, None] = {}

    def term(self, interaction: Interaction) -> Term:
        """Raises `Exhausted`."""
        if len(self._open) > limits.DIAGRAM_NESTING or interaction in self._open:
            self.problem = f"`{interaction.name}` refers to itself; draw a loop"
            return DONE
        self._open.append(interaction)
        found = self._steps(interaction.body.steps)
        self._open.pop()
        return found

    def _steps(self, steps: Sequence[Step], then: Term = DONE) -> Term:
        """`then` comes after them, unless they break off."""
        parts: list[Term | Line] = []
        for at, step in enumerate(steps):
            if _is_break(step):
                instead = sequence(*map(self._operand, step.operands))
                return sequence(*parts, Term("alt", (instead, self._steps(steps[at + 1 :], then))))
            parts.append(self._step(step))
        return sequence(*parts, then)

    def _operand(self, operand: Operand) -> Term:
        return self._steps(operand.steps)

    def _count(self) -> None:
        self._size += 1
        if self._size > limits.SCENARIO_MESSAGES:
            raise Exhausted(f"it has more than {limits.SCENARIO_MESSAGES:,} messages, written out")

    def _step(self, step: Step) -> Term | Line:
        self._count()
        if isinstance(step, Message):
            return self._line(step) or DONE
        if isinstance(step, Reference):
            if inner := referred(step.name, self._interactions):
                return self.term(inner)
            near = closest(step.name, (interaction.name for interaction in self._interactions))
            advice = f"did you mean `{near}`?" if near else "give its file too"
            self.problem = f"it refers to `{step.name}`, which was not read; {advice}"
            return DONE
        if step.operator == "loop":
            return self._loop(step)
        parts = (*map(self._operand, step.operands),)
        self.is_guarded |= step.operator in ("alt", "opt") and any(
            operand.guard for operand in step.operands
        )
        if step.operator == "par" or (step.operator == "alt" and parts[1:]):
            return Term("par" if step.operator == "par" else "alt", parts)
        return optional(sequence(*parts)) if step.operator in ("alt", "opt") else sequence(*parts)

    def _loop(self, fragment: Fragment) -> Term:
        steps = [step for own in fragment.operands for step in own.steps]
        guard = fragment.operands[0].guard.strip("[] ") if fragment.operands else ""
        count, found = _COUNT.fullmatch(guard), DONE
        least, most = (int(count[1]), count[2] or count[1]) if count else (0, "*")
        if not most.isdigit():
            going = self._steps([step for step in steps if not _is_break(step)])
            last = optional(self._steps(steps, NEVER)) if any(map(_is_break, steps)) else DONE
            found = sequence(Term("loop", (going,)), last)
        elif int(most) < least:
            self.problem = f"`loop {guard}` has its bounds the wrong way round"
        for turn in reversed(range(int(most) if most.isdigit() else least)):
            self._count()
            found = self._steps(steps, found)
            found = found if turn < least else optional(found)
        return found

    def _machine(self, lifeline: str | None) -> str | None:
        found = self._system.machine_named(lifeline, self._open[-1].aliases)
        instance = (lifeline or "").rpartition(":")[0].strip()
        if found and instance and self._instances.setdefault(found, instance) != instance:
            self.problem = f"it has several instances of {found}; draw a machine for each"
        return found

    def _line(self, message: Message) -> Line | None:
        """None if it touches no machine, or is a reply that no machine knows by name."""
        sender, receiver = self._machine(message.sender), self._machine(message.receiver)
        name, system = event_name(message.text), self._system
        if receiver and name in system.outside(receiver) and sender in (None, receiver):
            return Line(message, "arrival", name, None, receiver)
        is_heard = (name, receiver) in system.sent or receiver in system.listeners.get(name, ())
        output = spoken(message, self._outputs)
        is_reply = message.sort == "reply"
        if not (name and (sender or receiver)):
            return None
        if is_reply and not (is_heard or output):
            self.unknown_replies[f"`{message.text}`"] = None
            return None
        if sender and not is_heard and (is_reply or receiver in (None, sender)):
            return Line(message, "output", output or name, sender, None)
        return Line(message, "send", name, sender, receiver)


def _is_break(step: Step) -> TypeGuard[Fragment]:
    return isinstance(step, Fragment) and step.operator == "break"


def spoken(message: Message, names: Collection[str]) -> str | None:
    """Its name among `names`. To the lifeline `Lamp`, the message `on` may be `lamp.on`."""
    name = event_name(message.text)
    dotted = {f"{each.strip()}.{name}".casefold() for each in (message.receiver or "").split(":")}
    return (
        name
        if name in names
        else next((name for name in sorted(names) if name.casefold() in dotted), None)
    )
