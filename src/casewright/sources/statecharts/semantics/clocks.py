"""The timers of some machines, and the hidden variables that count them down.

Time is counted in ticks, the greatest common divisor of the durations. Since every timer fires
exactly when it is due, whole ticks give the same runs, and the same least and greatest delays,
as real time does (Henzinger, Manna and Pnueli, "What good are digital clocks?", 1992).

The states of a region share their clocks, and a clock counts down to one timer after another.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

from casewright.core import expressions as exp
from casewright.core.diagnostics import Log, Place
from casewright.core.expressions import Compare, Const, Expr, Var
from casewright.core.types import Number
from casewright.core.values import Numeric
from casewright.model.statecharts.diagrams import Transition, Vertex
from casewright.model.statecharts.semantics import Action, Assign, If, StateVariable
from casewright.sources.statecharts.action_language.durations import DurationReader
from casewright.sources.statecharts.semantics.charts import Chart
from casewright.sources.statecharts.semantics.triggers import TimeTrigger, parse_trigger

STOPPED, DUE = 0, 1
"""Values of a clock. One that runs holds `DUE` plus the ticks that are left."""
_DEFAULT_TICK = Fraction(1, 1000)


@dataclass(frozen=True, slots=True)
class Timer:
    """A time trigger of one state. It starts when the state is entered."""

    machine: str
    state: Vertex
    event: str
    seconds: Numeric | None
    """None if its duration is not known. Then it has no clock, and may come at any time."""
    is_periodic: bool
    place: Place


def timers_of(
    chart: Chart, events: Mapping[Transition, Sequence[str]], durations: DurationReader, log: Log
) -> list[Timer]:
    """One timer for each state and time trigger of a chart."""
    timers: dict[tuple[Vertex, str], Timer] = {}
    for transition in chart.transitions:
        state, place = transition.source, transition.place
        for event in events[transition]:
            if isinstance(trigger := parse_trigger(event), TimeTrigger):
                length = durations.seconds(trigger.duration, trigger.default_unit)
                if trigger.is_periodic and length == 0:
                    log.error("value", f"`{event}` would fire for ever", place, "give it a period")
                length = length if state.kind == "state" else None
                timer = Timer(chart.name, state, event, length, trigger.is_periodic, place)
                timers.setdefault((state, event), timer)
    return [*timers.values()]


class Clocks:
    """The clocks of some timers, with the actions that set them."""

    def __init__(self, timers: Iterable[Timer]) -> None:
        self.timers = [*timers]
        lengths = {timer: Fraction(timer.seconds) for timer in self.timers if timer.seconds}
        self.tick = _greatest_common_divisor(lengths.values()) or _DEFAULT_TICK
        """The seconds in a tick."""
        self._ticks = {timer: int(lengths.get(timer, 0) / self.tick) for timer in self.timers}
        self.on_entry = defaultdict[Vertex, tuple[Action, ...]](tuple)
        self.on_exit = defaultdict[Vertex, tuple[Action, ...]](tuple)
        self.on_expiry = defaultdict[tuple[str, str], tuple[Action, ...]](tuple)
        """By machine and event: what sets the clock for the next timer."""
        self.due: dict[Timer, Expr] = {}
        """For each timer that has a clock, the condition that it is due."""
        self.variables: list[StateVariable] = []
        self.names: list[str] = []
        """The variables that count down."""
        for number, chains in enumerate(self._chains_by_clock()):
            self._add_clock(f"{chains[0][0].machine} clock {number}", chains)
        conditions = defaultdict[tuple[str, str], list[Expr]](list)
        for timer, condition in self.due.items():
            conditions[timer.machine, timer.event].append(condition)
        self.events = {key: exp.disjunction(*parts) for key, parts in conditions.items()}
        """By machine and event: the condition that a timer with that event is due."""

    def of_machines(self, machines: Collection[str]) -> "Clocks":
        return Clocks(timer for timer in self.timers if timer.machine in machines)

    def _chains_by_clock(self) -> Iterator[list[list[Timer]]]:
        """For each clock, its chains: timers of one state, each of which is due after the last."""
        clocks = defaultdict[object, dict[Vertex, list[Timer]]](dict)
        rivals = Counter[object]()
        known = (timer for timer in self.timers if timer.seconds is not None)
        for timer in sorted(known, key=self._ticks.__getitem__):
            # A periodic timer needs a clock to itself, and so does the second of two equal ones.
            rivals[kind := (timer.state, None if timer.is_periodic else timer.seconds)] += 1
            clock = timer.machine, timer.state.region, timer.is_periodic, rivals[kind]
            clocks[clock].setdefault(timer.state, []).append(timer)
        return ([*chains.values()] for chains in clocks.values())

    def _add_clock(self, name: str, chains: Sequence[Sequence[Timer]]) -> None:
        timers = [timer for chain in chains for timer in chain]
        numbers, awaited = {timer: n for n, timer in enumerate(timers, 1)}, f"{name} timer"
        counts = [0]

        def setting(timer: Timer | None, elapsed: int = 0) -> tuple[Action, ...]:
            counts.append(DUE + self._ticks[timer] - elapsed if timer else STOPPED)
            number = numbers[timer] if timer else 0
            return Assign(name, Const(counts[-1])), Assign(awaited, Const(number))

        for chain in chains:
            self.on_entry[chain[0].state] += setting(chain[0])
            self.on_exit[chain[0].state] += setting(None)
            for timer, following in pairwise([*chain, None]):
                assert timer
                is_due = exp.conjunction(_equals(name, DUE), _equals(awaited, numbers[timer]))
                again = setting(timer) if timer.is_periodic else None
                key, self.due[timer] = (timer.machine, timer.event), is_due
                actions = again or setting(following, self._ticks[timer])
                self.on_expiry[key] = (If(is_due, actions, self.on_expiry[key]),)
        self.names.append(name)
        self.variables += (
            StateVariable(variable, Number(True, 0, greatest), "variable", 0, True)
            for variable, greatest in ((name, max(counts)), (awaited, len(timers)))
        )


def _equals(name: str, value: int) -> Expr:
    return Compare("=", Var(name), Const(value))


def _greatest_common_divisor(fractions: Collection[Fraction]) -> Fraction:
    scale = math.lcm(*(fraction.denominator for fraction in fractions))
    return Fraction(math.gcd(*(int(fraction * scale) for fraction in fractions)), scale)
