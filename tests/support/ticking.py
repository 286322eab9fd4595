"""Random timed machines, and a plain simulator of them that shares nothing with the product.

A machine has the states `Z` and `P`. `P` has two regions of simple states. Time is in seconds.
"""

import itertools
from fractions import Fraction
from typing import NamedTuple

REGIONS = (("A0", "A1", "A2"), ("B0", "B1"))
EVENTS = ("a", "b")


class Arrow(NamedTuple):
    source: str
    target: str | None
    """None for an internal transition."""
    trigger: str
    seconds: Fraction | None
    guard: str
    action: str


def random_arrows(random):
    arrows = []
    for states in (("Z", "P"), *REGIONS):
        for source in states:
            kinds = random.sample([*EVENTS, "after", "after", "every"], random.choice([1, 2, 2]))
            for kind in kinds if source != "Z" else ["a"]:
                seconds = None if kind in EVENTS else Fraction(random.choice([1, 2, 2, 3]))
                trigger = f"{kind}(T{len(arrows)})" if seconds else kind
                target = random.choice([*states, None]) if source != "Z" else "P"
                guard = random.choice(["", "", "", "", "i", "x", "!x"]) if source != "Z" else "i"
                action = random.choice([f"o{len(arrows)}()"] * 3 + ["x = true", "x = false", ""])
                action = action or "x = true" * (not target)
                arrows.append(Arrow(source, target, trigger, seconds, guard, action))
    return arrows


def label(arrow):
    return (
        arrow.trigger
        + f" [{arrow.guard}]" * bool(arrow.guard)
        + f" / {arrow.action}" * bool(arrow.action)
    )


def as_text(arrows):
    """The body of the diagram, its `.ctl` file, and the arrows by the ids of their obligations."""

    def lines(states):
        yield f"[*] --> {states[0]}"
        yield from (f"state {state}" for state in states if state != "P")
        for a in (arrow for arrow in arrows if arrow.source in states):
            yield (
                f"{a.source} --> {a.target} : {label(a)}"
                if a.target
                else f"{a.source} : {label(a)}"
            )

    body = ["state P {", *lines(REGIONS[0]), "--", *lines(REGIONS[1]), "}", *lines(("P", "Z"))]
    constants = (f"const T{n} = {a.seconds}s" for n, a in enumerate(arrows) if a.seconds)
    return "\n".join(body), "\n".join(["var x : bool = false", "input i : bool", *constants])


class State(NamedTuple):
    active: frozenset
    x: bool
    left: frozenset
    """Each running timer, as its arrow and the seconds until it is due."""

    @property
    def seen(self):
        return sorted(self.active - {"P"}), self.x


class Ticking:
    def __init__(self, arrows):
        self.arrows = arrows
        self.start = self._enter(State(frozenset(), False, frozenset()), "P")

    def _enter(self, now, state):
        entered = {state, *(region[0] for region in REGIONS if state == "P")}
        timers = {(a, a.seconds) for a in self.arrows if a.seconds and a.source in entered}
        return now._replace(active=now.active | entered, left=now.left | timers)

    def send(self, now, trigger, i):
        """The state after an event or a timeout, and the arrows that are taken."""
        values = {"": True, "i": i, "x": now.x, "!x": not now.x}
        able = [a for a in self.arrows if a.trigger == trigger and a.source in now.active]
        able = [arrow for arrow in able if values[arrow.guard]]
        taken = [arrow for arrow in able if arrow.source != "P"] or able
        for arrow in taken:
            if arrow.action.startswith("x"):
                now = now._replace(x=arrow.action == "x = true")
            if arrow.target:
                kept = now.active - (now.active if arrow.source == "P" else {arrow.source})
                timers = frozenset(pair for pair in now.left if pair[0].source in kept)
                now = self._enter(State(kept, now.x, timers), arrow.target)
        return now, taken

    def timeout(self, now, arrow, i):
        again = {(arrow, arrow.seconds)} if arrow.trigger.startswith("every") else set()
        return self.send(now._replace(left=now.left - {(arrow, 0)} | again), arrow.trigger, i)

    def timeouts(self, now, i):
        return [self.timeout(now, arrow, i) for arrow, left in now.left if not left]

    def later(self, now, seconds):
        return now._replace(left=frozenset((arrow, left - seconds) for arrow, left in now.left))

    def wait(self, now, seconds, i, taken=()):
        """Each state and the arrows taken, once the time is over and nothing is due."""
        if runs := self.timeouts(now, i):
            for after, more in runs:
                yield from self.wait(after, seconds, i, (*taken, *more))
        elif seconds:
            jump = min([seconds, *(left for _, left in now.left)])
            yield from self.wait(self.later(now, jump), seconds - jump, i, taken)
        else:
            yield now, taken

    def possible_arrows(self):
        """The arrows that any run takes, tick by tick, with events also beside timers."""
        found, seen, pending = set(), {self.start}, [self.start]
        while pending:
            now = pending.pop()
            runs = [run for i in (False, True) for run in self.timeouts(now, i)]
            runs += [] if runs else [(self.later(now, 1), [])]
            runs += [self.send(now, *pair) for pair in itertools.product(EVENTS, (False, True))]
            for after, taken in runs:
                found.update(taken)
                pending += {after} - seen
                seen.add(after)
        return found

    def step(self, now, step, i):
        """The outcomes of a step of a test, where `i` is the input of the step before."""
        new = step.inputs.get("i", False)
        for after, taken in self.wait(now, step.wait, new if step.is_timeout else i):
            if step.event and not step.is_timeout:
                after, more = self.send(after, step.event, new)
                taken = (*taken, *more)
            yield after, taken

    def run(self, case):
        """The arrows that a case is sure to take. None if it can have an outcome that it lacks."""
        possible, i = {self.start: frozenset()}, False
        for step in case.steps:
            allowed, earlier, possible = (
                [*map(_shown, (step.expected, *step.alternatives))],
                possible,
                {},
            )
            for now, before in earlier.items():
                for after, taken in self.step(now, step, i):
                    seen = (*after.seen, [a.action for a in taken if a.action.startswith("o")])
                    if seen not in allowed:
                        return None
                    if seen[:2] == allowed[0][:2] and sorted(seen[2]) == sorted(allowed[0][2]):
                        possible[after] = possible.get(after, before | {*taken}) & (
                            before | {*taken}
                        )
            if not possible:
                return None
            i = step.inputs.get("i", False)
        return frozenset.intersection(*possible.values())


def _shown(observation):
    x = observation.variables.get("x", False)
    return sorted(observation.states["M"]), x, [*observation.outputs]


def jittered_log(plain, random, *, names_timeouts):
    """A table of a random run whose timers are up to 4% off, and the arrows that it takes."""

    def jittered(old, new):
        timers = (
            (a, left * Fraction(random.randint(96, 104), 100) if (a, left) not in old else left)
            for a, left in sorted(new.left, key=lambda pair: pair[0].trigger)
        )
        return new._replace(left=frozenset(timers))

    now, time, i, taken, outputs = jittered((), plain.start), 0, False, set(), []
    events = [arrow.trigger for arrow in plain.arrows if not arrow.seconds]
    rows = ["time,event,i,state,outputs", "0,(start),False,,"]
    while len(rows) < 14:
        pause = Fraction(random.randint(1, 2500), 1000)
        due = min(now.left, key=lambda pair: (pair[1], pair[0].trigger), default=None)
        is_timeout = due and due[1] <= pause
        time += (pause := due[1] if is_timeout else pause)
        before = plain.later(now, pause)
        if is_timeout:
            event, (now, more) = due[0].trigger, plain.timeout(before, due[0], i)
        else:
            event, i = random.choice(events), random.random() < 0.5
            now, more = plain.send(before, event, i)
        now = jittered(before.left, now)
        outputs += [arrow.action for arrow in more if arrow.action.startswith("o")]
        taken.update(more)
        if names_timeouts or not is_timeout:
            rows.append(f'{float(time)},{event},{i},"{",".join(now.seen[0])}",{";".join(outputs)}')
            outputs = []
    return "\n".join(rows), taken
