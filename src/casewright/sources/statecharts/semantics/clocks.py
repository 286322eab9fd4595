"""The hidden variables that count the timers of some machines down.

Time is counted in ticks, the greatest common divisor of the durations. Since every timer fires
exactly when it is due, whole ticks give the same runs, and the same least and greatest delays,
as real time does (Henzinger, Manna and Pnueli, "What good are digital clocks?", 1992).

States that are never active together share clocks, and a clock counts to one timer after another.
A delayed send takes a clock of its region or, if that is in use, a spare one of its machine.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import pairwise

from casewright.core import expressions as exp
from casewright.core.expressions import Compare, Const, Expr, Var
from casewright.core.types import Number
from casewright.core.values import Numeric, listed
from casewright.model.statecharts.diagrams import Vertex
from casewright.model.statecharts.semantics import (
    Action,
    Assign,
    Cancel,
    DelayedSend,
    If,
    StateVariable,
    Stop,
)
from casewright.sources.statecharts.semantics.timers import Timer

STOPPED, DUE = 0, 1
"""Values of a clock. One that runs holds `DUE` plus the ticks that are left."""
_DEFAULT_TICK = Fraction(1, 1000)
_SPARE_CLOCKS = 2


class _Clock:
    """Two variables: the ticks that are left, and the number of the timer that they lead to."""

    def __init__(self, name: str, timers: Sequence[Timer]) -> None:
        self.name, self._awaited = name, f"{name} timer"
        self.numbers = {timer: number for number, timer in enumerate(timers, 1)}
        self.greatest = STOPPED

    def start(self, timer: Timer, ticks: int | None) -> tuple[Action, ...]:
        """The actions that set it to a timer. With no `ticks`, it holds that and does not run."""
        count = STOPPED if ticks is None else DUE + ticks
        self.greatest = max(self.greatest, count)
        return Assign(self.name, Const(count)), Assign(self._awaited, Const(self.numbers[timer]))

    def stop(self) -> tuple[Action, ...]:
        return Assign(self.name, Const(STOPPED)), Assign(self._awaited, Const(0))

    def holds(self, timer: Timer | None) -> Expr:
        return Compare("=", Var(self._awaited), Const(self.numbers[timer] if timer else 0))

    def gives(self, timer: Timer) -> Expr:
        """The condition that the event of a timer can come from this clock."""
        is_due = exp.TRUE if timer.seconds is None else Compare("=", Var(self.name), Const(DUE))
        return exp.conjunction(is_due, self.holds(timer))

    def variables(self) -> Iterator[StateVariable]:
        for name, greatest in ((self.name, self.greatest), (self._awaited, len(self.numbers))):
            yield StateVariable(name, Number(True, 0, greatest), "variable", 0, True)


class Clocks:
    """The clocks of some timers, with the actions that set them."""

    def __init__(
        self, timers: Iterable[Timer], *, spares: int = _SPARE_CLOCKS, tick: Fraction | None = None
    ) -> None:
        """Gives each timer a clock. A `tick` has to divide all the durations.

        A machine gets `spares` more clocks if a delayed event of it can outlive its state.
        """
        self.timers = [*timers]
        lengths = {t: Fraction(t.seconds) for t in self.timers if t.seconds is not None}
        self.tick = tick or _greatest_common_divisor(lengths.values()) or _DEFAULT_TICK
        """The seconds in a tick."""
        self._ticks = {timer: int(length / self.tick) for timer, length in lengths.items()}
        self.on_entry = defaultdict[Vertex, tuple[Action, ...]](tuple)
        self.on_exit = defaultdict[Vertex, tuple[Action, ...]](tuple)
        self.on_expiry = defaultdict[tuple[str, str], tuple[Action, ...]](tuple)
        """By machine and event: what stops the clock, or sets it for the next timer."""
        self.pending: dict[Timer, Expr] = {}
        """For each delayed send, the condition that its event is on its way."""
        self.stops: list[Stop] = []
        """The reasons for which the actions on clocks can stop a run."""
        self._clocks: list[_Clock] = []
        self._can_come: dict[Timer, Expr] = {}
        self._actions = defaultdict[DelayedSend | Cancel, tuple[Action, ...]](tuple)
        for chains in self._chains_by_clock():
            self._add_chains(chains)
        self._add_delayed_sends({t.send: t for t in self.timers if t.send}, spares)
        self.due = {timer: test for timer, test in self._can_come.items() if timer in lengths}
        """For each timer of a known duration, the condition that it is due."""
        self.events = _by_event(self.due)
        """By machine and event: the condition that a timer with that event is due."""
        self.arrivals = _by_event(self._can_come)
        """The same, and for an event of unknown delay the condition that it is on its way."""
        self.variables = [variable for clock in self._clocks for variable in clock.variables()]
        self.names = [clock.name for clock in self._clocks if clock.greatest]
        """The variables that count down."""

    def of_machines(self, machines: Collection[str]) -> "Clocks":
        return Clocks(timer for timer in self.timers if timer.machine in machines)

    def measuring(self, lengths: Iterable[Numeric]) -> "Clocks":
        """The same timers, with a tick that also divides some other lengths of time."""
        tick = _greatest_common_divisor([self.tick, *map(Fraction, lengths)])
        return Clocks(self.timers, tick=tick)

    def actions_for(self, action: DelayedSend | Cancel) -> tuple[Action, ...]:
        """What a delayed send or a cancellation does to the clocks."""
        return self._actions.get(action, ())

    def _new_clock(self, timers: Sequence[Timer]) -> _Clock:
        self._clocks.append(_Clock(f"{timers[0].machine} clock {len(self._clocks)}", timers))
        return self._clocks[-1]

    # Time triggers

    def _chains_by_clock(self) -> Iterator[list[list[Timer]]]:
        """For each clock, its chains: timers of one state, each of which is due after the last."""
        chains = defaultdict[Vertex, dict[object, list[Timer]]](dict)
        rivals, breaks = Counter[object](), Counter[Vertex]()
        for timer in sorted((t for t in self._ticks if not t.send), key=self._ticks.__getitem__):
            # A periodic timer needs a clock to itself, and so does the second of two equal ones.
            rivals[kind := (timer.state, None if timer.is_periodic else timer.seconds)] += 1
            key = timer.is_periodic, rivals[kind], breaks[timer.state]
            chains[timer.state].setdefault(key, []).append(timer)
            breaks[timer.state] += timer.may_block and not timer.is_periodic  # It stays due then.
        clocks = defaultdict[object, list[list[Timer]]](list)
        for state, own in chains.items():
            regions = enumerate(vertex.region.number for vertex in reversed(state.lineage))
            branch = (*((depth, number) for depth, number in regions if number),)
            taken = sum(len(chains.get(outer, ())) for outer in state.lineage[1:])
            for number, chain in enumerate(own.values(), taken):
                clocks[chain[0].machine, branch, number].append(chain)
        return iter(clocks.values())

    def _add_chains(self, chains: Sequence[Sequence[Timer]]) -> None:
        clock, ticks = self._new_clock([timer for chain in chains for timer in chain]), self._ticks
        for chain in chains:
            self.on_entry[chain[0].state] += clock.start(chain[0], ticks[chain[0]])
            self.on_exit[chain[0].state] += clock.stop()
            starts = [clock.start(b, ticks[b] - ticks[a]) for a, b in pairwise(chain)]
            last = chain[-1]
            starts.append(clock.start(last, ticks[last]) if last.is_periodic else clock.stop())
            for timer, following in zip(chain, starts, strict=True):
                self._can_come[timer] = clock.gives(timer)
                self.on_expiry[timer.machine, timer.event] += (If(clock.gives(timer), following),)

    # Delayed sends

    def _add_delayed_sends(self, timers: Mapping[DelayedSend, Timer], spares: int) -> None:
        users, earlier = defaultdict[object, list[Timer]](list), Counter[Vertex]()
        for timer in timers.values():
            users[timer.machine, timer.state.region, earlier[timer.state]].append(timer)
            earlier[timer.state] += 1
        groups = [*users.values()]
        for machine in dict.fromkeys(t.machine for t in timers.values() if t.outlives_state):
            groups += [[timer for timer in timers.values() if timer.machine == machine]] * spares
        clocks = [*map(self._new_clock, groups)]
        for send, timer in timers.items():
            self._add_delayed_send(send, timer, [c for c in clocks if timer in c.numbers])
        for send in (send for send in timers if send.has_new_id):
            pending = (
                self.pending[timers[s]] for s in timers if (s.by, s.id) == (send.by, send.id)
            )
            why = f"`{send.id}` can get a new id while the event with its last one is pending"
            self._actions[send] = (
                If(exp.disjunction(*pending), self._stop(why), self._actions[send]),
            )
        for clock in reversed(clocks):
            for key, gives in _by_event({t: clock.gives(t) for t in clock.numbers}).items():
                self.on_expiry[key] = (If(gives, clock.stop(), self.on_expiry[key]),)
        ids = Counter(key[:2] for key in {(send.by, send.event, send.id) for send in timers})
        for key, another in _by_event({t: self._can_come[t] for t in timers.values()}).items():
            if ids[key] > 1:  # What a cancellation leaves depends on which of two has come.
                why = f"two delayed `{key[1]}` can come at once, and may have different ids"
                self.on_expiry[key] += (If(another, self._stop(why)),)

    def _add_delayed_send(self, send: DelayedSend, timer: Timer, clocks: Sequence[_Clock]) -> None:
        self._can_come[timer] = exp.disjunction(*(clock.gives(timer) for clock in clocks))
        self.pending[timer] = exp.disjunction(*(clock.holds(timer) for clock in clocks))
        lasting = (t for t in self.timers if t.outlives_state and t.machine == timer.machine)
        names = sorted({f"`{t.event}`" for t in lasting}) or [f"`{send.event}`"]
        start = self._stop(
            "too many delayed events can be pending at once; "
            f"<cancel> {listed(names)} in the <onexit> of the state that sends it"
        )
        for clock in reversed(clocks):
            start = (If(clock.holds(None), clock.start(timer, self._ticks.get(timer)), start),)
            for id in (send.id, None):
                self._actions[Cancel(id, send.by)] += (If(clock.holds(timer), clock.stop()),)
        self._actions[send] = start

    def _stop(self, why: str) -> tuple[Action, ...]:
        self.stops.append(Stop("unmodelled", why))
        return (self.stops[-1],)


def _by_event(conditions: Mapping[Timer, Expr]) -> dict[tuple[str, str], Expr]:
    parts = defaultdict[tuple[str, str], list[Expr]](list)
    for timer, condition in conditions.items():
        parts[timer.machine, timer.event].append(condition)
    return {key: exp.disjunction(*alternatives) for key, alternatives in parts.items()}


def _greatest_common_divisor(fractions: Collection[Fraction]) -> Fraction:
    scale = math.lcm(*(fraction.denominator for fraction in fractions))
    return Fraction(math.gcd(*(int(fraction * scale) for fraction in fractions)), scale)
