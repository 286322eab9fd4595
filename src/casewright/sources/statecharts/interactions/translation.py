"""Translates an interaction into a regular term over the messages that involve the machines."""

import re
from collections.abc import Sequence
from typing import TypeGuard, assert_never

from casewright.core import limits
from casewright.core.diagnostics import closest
from casewright.core.expressions import TRUE, Expr
from casewright.core.values import Numeric
from casewright.model.statecharts import diagrams as uml
from casewright.model.statecharts.diagrams import Fragment, Interaction, InteractionUse, Message
from casewright.model.statecharts.semantics import Output
from casewright.solve.bdd import ResourcesExhausted
from casewright.sources.statecharts.interactions import regular_terms as terms
from casewright.sources.statecharts.interactions.fragment_guards import FREE, GuardReader, bare
from casewright.sources.statecharts.interactions.lifecycles import Lifecycles
from casewright.sources.statecharts.interactions.regular_terms import (
    Gap,
    Guard,
    Occurrence,
    Regex,
    Term,
)
from casewright.sources.statecharts.semantics.components import actions_of
from casewright.sources.statecharts.semantics.events import event_name
from casewright.sources.statecharts.semantics.system import System
from casewright.sources.statecharts.semantics.triggers import TimeTrigger, parse_trigger
from casewright.sources.statecharts.verify.predicates import message_name
from casewright.sources.statecharts.verify.step_rules import both, either

_COUNT = re.compile(
    r"(?i)[\[(]?\s*(?P<least>\d{1,9})\s*(?:(?:,|\.\.|to)\s*(?P<most>\d{1,9}|\*|n))?\s*\)?"
    r"\s*(?:[^\W\d]+)?\]?\s*(?P<guard>\[.*\]|,?\s*(?:while|until)\b.*)?"
)
_UNTIL = re.compile(r"(?i)until\b(.*)")
_STATES_A_TIME = re.compile(
    r"(?i)[0-9<>≤≥]|\w_\w|^\{.*\.\.|\b(?:an?|one|two|three|four|five|six|seven|eight|nine|ten"
    r"|[a-z]+teen|[a-z]+ty) (?:second|minute|hour|day|week)"
)
_ELSE = ("", "else", "otherwise", "default")
_IN_ORDER = ("strict", "seq", "critical", "assert")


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
    def __init__(
        self, system: System, interactions: Sequence[Interaction], *, is_timed: bool = False
    ) -> None:
        """Unless it `is_timed`, the term leaves out what the diagram says of time."""
        self._system, self._interactions, self._is_timed = system, interactions, is_timed
        self._outputs = {event_name(output.text) for output in actions_of(system, Output)}
        self._instances: dict[str, str] = {}
        self._open: list[Interaction] = []
        self._lifecycles, self._size, self._pars = Lifecycles(system), 0, 0
        self.guards = GuardReader(system)
        self.problem: str | None = None
        """Why the term is not all of the diagram."""
        self.passed_over: dict[str, None] = {}
        """The replies, and the messages that create or destroy, which no machine knows."""
        self.negs: list[tuple[Fragment, Regex]] = []
        self.asserts = False
        self.time_constraints: dict[str, None] = {}
        """The delays and constraints that state a time."""
        self.delays: list[Numeric] = []
        """The seconds of each delay in the term."""

    def with_time(self) -> "InteractionTranslator":
        """A new translator, whose terms have the delays."""
        return InteractionTranslator(self._system, self._interactions, is_timed=True)

    def term(self, interaction: Interaction) -> Regex:
        """The regular term of an interaction. Raises `ResourcesExhausted`."""
        if len(self._open) > limits.DIAGRAM_NESTING or interaction in self._open:
            self.problem = f"`{interaction.name}` refers to itself; draw a loop"
            return terms.DONE
        self._open.append(interaction)
        term = self._steps(interaction.body.steps)
        self._open.pop()
        self.problem = self.problem or self._lifecycles.problem or self.guards.problem
        return term

    def _steps(
        self, steps: Sequence[uml.InteractionStep], then: Term = terms.DONE, *, breaks: bool = True
    ) -> Regex:
        """The term of some steps, with `then` after them unless they may break off, and do."""
        parts: list[Term] = []
        for index, step in enumerate(steps):
            if not _is_break(step):
                parts.append(self._step(step))
                continue
            text = _guard_of(step)
            reading, going = self.guards.read(text), self._lifecycles.ended
            body = self._steps(_steps_of(step)) if breaks else terms.NEVER
            self._lifecycles.ended = going
            rest = self._steps(steps[index + 1 :], then, breaks=breaks)
            instead = terms.sequence(_guard(reading.can_hold, text), body)
            onwards = terms.sequence(_guard(reading.can_fail, text, wanted=False), rest)
            return terms.sequence(*parts, terms.either(instead, onwards))
        return terms.sequence(*parts, then)

    def _count(self) -> None:
        self._size += 1
        if self._size > limits.INTERACTION_MESSAGES:
            reason = f"it has more than {limits.INTERACTION_MESSAGES:,} messages, written out"
            raise ResourcesExhausted(reason)

    def _step(self, step: uml.InteractionStep) -> Term:
        self._count()
        match step:
            case Message():
                return self._message(step)
            case uml.TimeConstraint(text):
                return self._time_constraint(text)
            case InteractionUse():
                return self._reference(step.name)
            case uml.StateInvariant(lifeline, text):
                return _guard(self.guards.read(text, self._machine(lifeline)).can_hold, text)
            case uml.Destruction(lifeline):
                self._lifecycles.end(self._machine(lifeline))
                return terms.DONE
            case Fragment():
                return self._fragment(step)
            case _:
                assert_never(step)

    def _message(self, message: Message) -> Term:
        occurrence = self._occurrence(message)
        self._lifecycles.note(message, self._machine(message.receiver), occurs=bool(occurrence))
        if not occurrence:
            return self._unseen()
        if timeouts := self._timeouts(occurrence):
            return terms.either(*timeouts)
        arguments = self.guards.arguments(occurrence)
        return terms.sequence(*arguments, occurrence) if arguments else occurrence

    def _timeouts(self, occurrence: Occurrence) -> list[Occurrence]:
        """The timers that a message to itself stands for, if it spells them otherwise."""
        system, message = self._system, occurrence.message
        drawn, machine = parse_trigger(message.text), self._machine(message.receiver)
        is_unknown = occurrence.kind == "output" and occurrence.name not in self._outputs
        if not (is_unknown and isinstance(drawn, TimeTrigger)):
            return []
        seconds = system.durations.seconds(drawn.duration, drawn.default_unit)
        events = dict.fromkeys(
            timer.event
            for timer in system.clocks.timers
            if timer.machine == machine and timer.is_periodic == drawn.is_periodic
            if timer.event.startswith(f"{message.text} in ")
            or (seconds is not None and timer.seconds == seconds and not drawn.state)
        )
        return [Occurrence(message, "arrival", event, None, machine) for event in events]

    def _unseen(self) -> Term:
        """The term of messages in which no machine has a part. They may take any time."""
        return terms.gap_guard(Gap(0, is_exact=False)) if self._is_timed else terms.DONE

    def _time_constraint(self, text: str) -> Term:
        delay, seconds = parse_trigger(text), None
        if isinstance(delay, TimeTrigger) and not (delay.is_periodic or delay.state):
            seconds = self._system.durations.seconds(delay.duration, delay.default_unit)
        if seconds is None and not _STATES_A_TIME.search(text):
            return terms.DONE
        self.time_constraints[f"`{text}`"] = None
        if self._is_timed and seconds is not None and not self._pars:
            self.delays.append(seconds)
            return terms.gap_guard(Gap(seconds, is_exact=True))
        if self._is_timed:
            advice = "draw a delay such as `...5 s later...` outside `par`, or state a property"
            self.problem = f"the time `{text}` is not modelled; {advice}"
        return terms.DONE

    def _reference(self, name: str) -> Regex:
        if inner := referenced_diagram(name, self._interactions):
            return self.term(inner)
        near = closest(name, (interaction.name for interaction in self._interactions))
        advice = f"did you mean `{near}`?" if near else "give its file too"
        self.problem = f"it refers to `{name}`, which was not read; {advice}"
        return terms.DONE

    def _fragment(self, fragment: Fragment) -> Term:
        operator, operands = fragment.operator, fragment.operands
        if operator == "loop":
            return self._loop(fragment)
        if operator in ("alt", "opt") or (operator == "critical" and operands[1:]):
            return self._alternatives(fragment)  # Mermaid's `critical` has options.
        self._pars += operator == "par"
        parts = (*(self._steps(operand.steps) for operand in operands),)
        self._pars -= operator == "par"
        whole = Regex("par", parts) if operator == "par" else terms.sequence(*parts)
        if operator == "par" or not any(terms.occurrences_in(whole)):
            return whole
        if self._pars and operator in ("critical", "neg"):
            self.problem = f"`{operator}` inside `par` is not modelled; draw it outside"
        elif operator == "neg":
            text = _guard_of(fragment)
            neg = Regex("neg", (_guard(self.guards.read(text).can_hold, text), whole))
            self.negs.append((fragment, neg))
            return neg
        elif operator not in _IN_ORDER:
            self.problem = f"`{operator}` is not modelled; draw just the messages that matter"
        self.asserts |= operator == "assert"
        return whole

    def _alternatives(self, fragment: Fragment) -> Regex:
        """The operands under their guards. If all of those can be false, it can be passed over."""
        operands, before = fragment.operands, self._lifecycles.ended
        texts = [bare(operand.guard) for operand in operands]
        readings = {
            index: self.guards.read(text)
            for index, text in enumerate(texts)
            if not index or text.lower() not in _ELSE
        }
        none = both(*(reading.can_fail for reading in readings.values()))
        otherwise = _guard(none, " || ".join(texts[index] for index in readings), wanted=False)
        ways, idle, ended = list[Term](), list[Term](), before
        for index, operand in enumerate(operands):
            self._lifecycles.ended = before
            body = self._steps(operand.steps)
            ended |= self._lifecycles.ended
            guard = (
                _guard(readings[index].can_hold, texts[index]) if index in readings else otherwise
            )
            (idle if body == terms.DONE else ways).append(terms.sequence(guard, body))
        self._lifecycles.ended = ended
        is_read = FREE not in readings.values()
        if len(readings) == len(operands) and (is_read or not operands[1:]):
            idle.append(otherwise)
        return terms.either(*ways, *_merged(idle)) if ways else terms.DONE

    def _loop(self, fragment: Fragment) -> Term:
        """The turns that must come; then others while the guard holds, up to the most."""
        steps, text, least, most = _steps_of(fragment), _guard_of(fragment).strip(), 0, "*"
        if count := _COUNT.fullmatch(text):
            least, most = int(count["least"]), count["most"] or count["least"]
            text = (count["guard"] or "").lstrip(", ")
        until = _UNTIL.fullmatch(bare(text))
        reading = self.guards.read(text := until[1] if until else text)
        again = _guard(reading.can_hold, text)
        enough = _guard(reading.can_fail, text, wanted=False)
        again, enough = (enough, again) if until else (again, enough)
        if count and not count["most"] and reading != FREE:
            least = 0  # In `loop 3 [g]`, the guard would otherwise never be read.
        term, delays = terms.DONE, len(self.delays)
        if not most.isdigit():
            going = terms.sequence(again, self._steps(steps, breaks=False))
            if self.delays[delays:] and terms.endings(going):
                self.problem = "a loop with a delay and no message is not modelled; add them up"
            ends = [enough]
            if any(map(_is_break, steps)):
                ends.append(terms.sequence(again, self._steps(steps, terms.NEVER)))
            term = terms.sequence(Regex("loop", (going,)), terms.either(*ends))
        elif int(most) < least:
            self.problem = f"`loop {_guard_of(fragment)}` has its bounds the wrong way round"
        for turn in reversed(range(int(most) if most.isdigit() else least)):
            self._count()
            term = self._steps(steps, term)
            term = term if turn < least else terms.either(terms.sequence(again, term), enough)
        is_idle = not (any(terms.occurrences_in(term)) or self.negs or self.delays[delays:])
        return self._unseen() if is_idle else term

    def _machine(self, lifeline: str | None) -> str | None:
        machine = self._system.machine_named(lifeline, self._open[-1].aliases)
        instance = (lifeline or "").rpartition(":")[0].strip()
        if machine and instance and self._instances.setdefault(machine, instance) != instance:
            self.problem = f"it has several instances of {machine}; draw a machine for each"
        return machine

    def _occurrence(self, message: Message) -> Occurrence | None:
        """A message's occurrence; None if it touches no machine, or is optional and unknown."""
        sender, receiver = self._machine(message.sender), self._machine(message.receiver)
        name, system = self._system.event_names.of_message(message.text), self._system
        if receiver and name in system.outside_events(receiver) and sender in (None, receiver):
            return Occurrence(message, "arrival", name, None, receiver)
        is_heard = (name, receiver) in system.sent or receiver in system.listeners.get(name, ())
        output = message_name(message, self._outputs)
        is_optional = message.sort not in uml.CALLS
        if not (name and (sender or receiver)):
            return None
        if is_optional and not (is_heard or output):
            self.passed_over[f"`{message.text}`"] = None
            return None
        if sender and not is_heard and (is_optional or receiver in (None, sender)):
            return Occurrence(message, "output", output or name, sender, None)
        return Occurrence(message, "send", name, sender, receiver)


def _is_break(step: uml.InteractionStep) -> TypeGuard[Fragment]:
    return isinstance(step, Fragment) and step.operator == "break"


def _steps_of(fragment: Fragment) -> list[uml.InteractionStep]:
    return [step for operand in fragment.operands for step in operand.steps]


def _guard_of(fragment: Fragment) -> str:
    return fragment.operands[0].guard if fragment.operands else ""


def _guard(condition: Expr, text: str, *, wanted: bool = True) -> Term:
    """The term that requires a condition: that of `text` if it is `wanted`, else its opposite."""
    failure = f"`{bare(text)}` {'does not hold' if wanted else 'holds'}"
    return terms.DONE if condition == TRUE else Guard(condition, failure)


def _merged(ways: Sequence[Term]) -> list[Term]:
    """At most one way with no message in place of several, so that ways do not multiply."""
    guards = [leaf for way in ways for leaf in terms.leaves(way) if isinstance(leaf, Guard)]
    if not guards or len(guards) < len(ways):
        return [terms.DONE] * bool(ways)
    return [Guard(either(*(guard.condition for guard in guards)), guards[0].failure)]
