"""Reads a sequence diagram as what it asks of the machines."""

import re
from collections.abc import Sequence

from casewright.core import limits
from casewright.core.diagnostics import closest
from casewright.core.diagrams import Fragment, Interaction, Message, Operand, Reference
from casewright.core.systems import Output
from casewright.solve.bdd import Exhausted
from casewright.statecharts.scenarios.terms import DONE, Line, Term, optional, sequence
from casewright.statecharts.system import System, event_name

_COUNT = re.compile(
    r"(?i)\(?\s*(\d{1,9})\s*(?:(?:,|\.\.|to)\s*(\d{1,9}|\*|n))?\s*\)?\s*(?:times|x)?"
)


def referred(name: str, interactions: Sequence[Interaction]) -> Interaction | None:
    """The diagram of that name; or the only one that has it after a number, as in `1.2 Pay`."""

    def plain(text: str) -> str:
        return re.sub(r"^[\d. ]+", "", text).casefold()

    exact = [each for each in interactions if each.name == name]
    found = exact or [each for each in interactions if plain(each.name) == plain(name)]
    return found[0] if len(found) == 1 else None


def outermost(interactions: Sequence[Interaction]) -> list[Interaction]:
    """A diagram that another refers to is checked as a part of that one."""
    inner = {
        referred(step.name, interactions)
        for each in interactions
        for step in each.steps()
        if isinstance(step, Reference) and referred(step.name, interactions) is not each
    }
    return [each for each in interactions if each not in inner] or [*interactions]


class Reader:
    def __init__(self, system: System, interactions: Sequence[Interaction]) -> None:
        self._system, self._interactions = system, interactions
        actions = (each for own in system.actions.values() for each in own)
        self._outputs = {
            alias for each in actions if isinstance(each, Output) for alias in aliases(each.text)
        }
        self._open: list[Interaction] = []
        self._size = 0
        self.problem: str | None = None
        """Why the term is not all of the diagram."""
        self.is_guarded = False

    def term(self, interaction: Interaction) -> Term:
        """Raises `Exhausted`."""
        if len(self._open) > limits.DIAGRAM_NESTING or interaction in self._open:
            self.problem = f"`{interaction.name}` refers to itself; draw a loop"
            return DONE
        self._open.append(interaction)
        found = self._steps(interaction.body.steps)
        self._open.pop()
        return found

    def _steps(self, steps: Sequence[Message | Reference | Fragment]) -> Term:
        parts: list[Term | Line] = []
        for at, step in enumerate(steps):
            if isinstance(step, Fragment) and step.operator == "break":
                instead = sequence(*map(self._operand, step.operands))
                return sequence(*parts, Term("alt", (instead, self._steps(steps[at + 1 :]))))
            parts.append(self._step(step))
        return sequence(*parts)

    def _operand(self, operand: Operand) -> Term:
        return self._steps(operand.steps)

    def _step(self, step: Message | Reference | Fragment) -> Term | Line:
        self._size += 1
        if self._size > limits.SCENARIO_MESSAGES:
            raise Exhausted(f"it has more than {limits.SCENARIO_MESSAGES:,} messages, written out")
        if isinstance(step, Message):
            return self._line(step) or DONE
        if isinstance(step, Reference):
            if inner := referred(step.name, self._interactions):
                return self.term(inner)
            near = closest(step.name, (each.name for each in self._interactions))
            advice = f"did you mean `{near}`?" if near else "give its file too"
            self.problem = f"it refers to `{step.name}`, which was not read; {advice}"
            return DONE
        if step.operator == "loop":
            return self._loop(step)
        parts = (*map(self._operand, step.operands),)
        self.is_guarded |= step.operator in ("alt", "opt") and any(e.guard for e in step.operands)
        if step.operator == "par" or (step.operator == "alt" and parts[1:]):
            return Term("par" if step.operator == "par" else "alt", parts)
        return optional(sequence(*parts)) if step.operator in ("alt", "opt") else sequence(*parts)

    def _loop(self, fragment: Fragment) -> Term:
        def body() -> Term:
            self._step(Fragment("seq", fragment.place))  # Even an empty turn counts to the limit.
            return sequence(*map(self._operand, fragment.operands))

        guard = fragment.operands[0].guard.strip("[] ") if fragment.operands else ""
        if not (count := _COUNT.fullmatch(guard)):
            return Term("loop", (body(),))
        least, most = int(count[1]), count[2] or count[1]
        turns = [body() for _ in range(least)]
        if not most.isdigit():
            return sequence(*turns, Term("loop", (body(),)))
        return sequence(*turns, *(optional(body()) for _ in range(int(most) - least)))

    def _machine(self, lifeline: str | None) -> str | None:
        """Of `gate : Gate`, either side may name it."""
        names = [lifeline or "", *map(str.strip, reversed((lifeline or "").split(":")))]
        folded = {each.casefold(): each for each in self._system.charts}
        exact = (each for each in names if each in self._system.charts)
        return next(exact, None) or next(
            filter(None, (folded.get(e.casefold()) for e in names)), None
        )

    def _line(self, message: Message) -> Line | None:
        """None if it touches no machine, or is a reply that no machine knows by name."""
        sender, receiver = self._machine(message.sender), self._machine(message.receiver)
        name, system = event_name(message.text), self._system
        is_sent = (name, receiver) in system.sent
        if receiver and name in system.outside(receiver) and sender in (None, receiver):
            return Line(message, "arrival", name, None, receiver)
        is_known = is_sent or name in self._outputs or receiver in system.listeners.get(name, ())
        if not (name and (sender or receiver)) or (message.sort == "reply" and not is_known):
            return None
        if is_sent or not sender or (receiver not in (None, sender) and name not in self._outputs):
            return Line(message, "send", name, sender, receiver)
        return Line(message, "output", name, sender, None)


def aliases(output: str) -> set[str]:
    """`lamp.on()` is drawn as `lamp.on`, or as `on`."""
    return {name := event_name(output), name.rpartition(".")[2]}
