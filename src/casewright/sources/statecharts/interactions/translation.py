"""Translates an interaction into a regular term over the messages that involve the machines."""

import re
from collections.abc import Sequence
from typing import TypeGuard

from casewright.core import limits
from casewright.core.diagnostics import closest
from casewright.model.statecharts.diagrams import (
    CALLS,
    Fragment,
    Interaction,
    InteractionStep,
    InteractionUse,
    Message,
)
from casewright.model.statecharts.semantics import Output
from casewright.solve.bdd import ResourcesExhausted
from casewright.sources.statecharts.interactions import regular_terms as terms
from casewright.sources.statecharts.interactions.regular_terms import Occurrence, Regex
from casewright.sources.statecharts.semantics.components import actions_of
from casewright.sources.statecharts.semantics.system import System, event_name
from casewright.sources.statecharts.verify.predicates import message_name

_Element = InteractionStep
_COUNT = re.compile(
    r"(?i)\(?\s*(\d{1,9})\s*(?:(?:,|\.\.|to)\s*(\d{1,9}|\*|n))?\s*\)?\s*(?:[^\W\d]+)?"
)


def referenced_diagram(name: str, interactions: Sequence[Interaction]) -> Interaction | None:
    """The diagram of that name; or the only one that has it after a number, as in `1.2 Pay`."""

    def plain(text: str) -> str:
        return re.sub(r"^[\d. ]+", "", text).casefold()

    exact = [diagram for diagram in interactions if diagram.name == name]
    matches = exact or [diagram for diagram in interactions if plain(diagram.name) == plain(name)]
    return matches[0] if len(matches) == 1 else None


def outermost(interactions: Sequence[Interaction]) -> list[Interaction]:
    """The interactions to check. One that another refers to is checked as a part of that one."""
    pairs = ((d, s.name) for d in interactions for s in d.steps() if isinstance(s, InteractionUse))
    links = ((outer, referenced_diagram(name, interactions)) for outer, name in pairs)
    inner = {target for outer, target in links if target is not outer}
    return [diagram for diagram in interactions if diagram not in inner] or [*interactions]


class InteractionTranslator:
    def __init__(self, system: System, interactions: Sequence[Interaction]) -> None:
        self._system, self._interactions = system, interactions
        self._outputs = {event_name(output.text) for output in actions_of(system, Output)}
        self._instances: dict[str, str] = {}
        self._open: list[Interaction] = []
        self._size = 0
        self.problem: str | None = None
        """Why the term is not all of the diagram."""
        self.is_guarded = False
        self.unknown_replies: dict[str, None] = {}

    def term(self, interaction: Interaction) -> Regex:
        """The regular term of an interaction. Raises `ResourcesExhausted`."""
        if len(self._open) > limits.DIAGRAM_NESTING or interaction in self._open:
            self.problem = f"`{interaction.name}` refers to itself; draw a loop"
            return terms.DONE
        self._open.append(interaction)
        term = self._steps(interaction.body.steps)
        self._open.pop()
        return term

    def _steps(self, steps: Sequence[_Element], then: Regex = terms.DONE) -> Regex:
        """The term of some steps, with `then` after them unless they break off."""
        parts: list[Regex | Occurrence] = []
        for index, step in enumerate(steps):
            if _is_break(step):
                instead = terms.sequence(*(self._steps(operand.steps) for operand in step.operands))
                rest = self._steps(steps[index + 1 :], then)
                return terms.sequence(*parts, Regex("alt", (instead, rest)))
            parts.append(self._step(step))
        return terms.sequence(*parts, then)

    def _count(self) -> None:
        self._size += 1
        if self._size > limits.INTERACTION_MESSAGES:
            reason = f"it has more than {limits.INTERACTION_MESSAGES:,} messages, written out"
            raise ResourcesExhausted(reason)

    def _step(self, step: _Element) -> Regex | Occurrence:
        self._count()
        if isinstance(step, Message):
            return self._occurrence(step) or terms.DONE
        if isinstance(step, InteractionUse):
            if inner := referenced_diagram(step.name, self._interactions):
                return self.term(inner)
            near = closest(step.name, (interaction.name for interaction in self._interactions))
            advice = f"did you mean `{near}`?" if near else "give its file too"
            self.problem = f"it refers to `{step.name}`, which was not read; {advice}"
            return terms.DONE
        if not isinstance(step, Fragment):
            return terms.DONE
        if step.operator == "loop":
            return self._loop(step)
        parts = (*(self._steps(operand.steps) for operand in step.operands),)
        if step.operator in ("alt", "opt") and any(operand.guard for operand in step.operands):
            self.is_guarded = True
        if step.operator == "par" or (step.operator == "alt" and parts[1:]):
            return Regex("par" if step.operator == "par" else "alt", parts)
        whole = terms.sequence(*parts)
        return terms.optional(whole) if step.operator in ("alt", "opt") else whole

    def _loop(self, fragment: Fragment) -> Regex:
        steps = [step for operand in fragment.operands for step in operand.steps]
        guard = fragment.operands[0].guard.strip("[] ") if fragment.operands else ""
        count, term = _COUNT.fullmatch(guard), terms.DONE
        least, most = (int(count[1]), count[2] or count[1]) if count else (0, "*")
        if not most.isdigit():
            going = self._steps([step for step in steps if not _is_break(step)])
            breaks = any(map(_is_break, steps))
            last = terms.optional(self._steps(steps, terms.NEVER)) if breaks else terms.DONE
            term = terms.sequence(Regex("loop", (going,)), last)
        elif int(most) < least:
            self.problem = f"`loop {guard}` has its bounds the wrong way round"
        for turn in reversed(range(int(most) if most.isdigit() else least)):
            self._count()
            term = self._steps(steps, term)
            term = term if turn < least else terms.optional(term)
        return term

    def _machine(self, lifeline: str | None) -> str | None:
        machine = self._system.machine_named(lifeline, self._open[-1].aliases)
        instance = (lifeline or "").rpartition(":")[0].strip()
        if machine and instance and self._instances.setdefault(machine, instance) != instance:
            self.problem = f"it has several instances of {machine}; draw a machine for each"
        return machine

    def _occurrence(self, message: Message) -> Occurrence | None:
        """A message's occurrence; None if it touches no machine, or is a reply that none knows."""
        sender, receiver = self._machine(message.sender), self._machine(message.receiver)
        name, system = event_name(message.text), self._system
        if receiver and name in system.outside_events(receiver) and sender in (None, receiver):
            return Occurrence(message, "arrival", name, None, receiver)
        is_heard = (name, receiver) in system.sent or receiver in system.listeners.get(name, ())
        output = message_name(message, self._outputs)
        is_reply = message.sort not in CALLS
        if not (name and (sender or receiver)):
            return None
        if is_reply and not (is_heard or output):
            self.unknown_replies[f"`{message.text}`"] = None
            return None
        if sender and not is_heard and (is_reply or receiver in (None, sender)):
            return Occurrence(message, "output", output or name, sender, None)
        return Occurrence(message, "send", name, sender, receiver)


def _is_break(step: _Element) -> TypeGuard[Fragment]:
    return isinstance(step, Fragment) and step.operator == "break"
