"""Random machines as PlantUML, and a plain executor of the reduced form."""

import itertools
from pathlib import Path

import casewright
from casewright.core.diagnostics import Log
from casewright.core.evaluate import try_evaluate
from casewright.model.statecharts.diagrams import Transition
from casewright.model.statecharts.semantics import Assign, Output, Send
from casewright.sources.statecharts.readers import read_diagrams
from casewright.sources.statecharts.readers.ctl_file import read_declarations
from casewright.sources.statecharts.semantics.normalisation import build_chart
from casewright.sources.statecharts.semantics.system import System

from support import write


def puml(*bodies, ctl=None):
    """Writes machines M, N and so on, whose lines ` ;; ` separates. Gives the files."""
    texts = (
        f"@startuml {name}\n{body.replace(' ;; ', chr(10))}\n@enduml\n"
        for name, body in zip("MNO", bodies, strict=False)
    )
    return [write("model.puml", "".join(texts)), *([write("model.ctl", ctl)] if ctl else [])]


def system_of(files):
    log, paths = Log(), [*map(Path, files)]
    machines = {diagram.name: diagram for diagram in read_diagrams(paths[:1], None, log)}
    system = System(
        [build_chart(machine, machines) for machine in machines.values()],
        read_declarations(paths[1:], (), None, log),
        log,
    )
    assert not log.failed, [*log]
    return system


def explained(*files, **options):
    result = casewright.explain(*files, **options)
    errors = [diagnostic for diagnostic in result.diagnostics if diagnostic.severity == "error"]
    assert not errors, errors
    return result.design


def run_of(files, events=""):
    return explained(*files, events=events).run


def calculate_by_bits(monkeypatch):
    """Has the engines treat every number as a wide one, and leap wherever one is counted."""
    for name, value in {
        "verify.value_lists._MOST_TABULATED": 0,
        "verify.encoding._FEW_COMBINATIONS": 0,
        "verify.symbolic_model.PATIENCE": 1,
        "verify.witnesses._LARGE_SET": 0,
        "verify.smv_expressions._MOST_LISTED": 0,
        "sequences.reachability.LONG_WAY": 1,
        "sequences.greedy_walks.LONG_WAY": 1,
    }.items():
        monkeypatch.setattr(f"casewright.sources.statecharts.{name}", value)
    monkeypatch.setattr("casewright.solve.bdd_leaps.PATIENCE", 0)
    for module in ("bdd_leaps", "bdd_periods"):
        monkeypatch.setattr(f"casewright.solve.{module}.MANY_TURNS", 1)


FIRMWARE_ACTIONS = [
    "x ^= 1",
    "x = (x << 1 | i) & 3",
    "x = (uint8_t)(x - 1) % 3",
    "x = i ? x / 2 : ~x & 2",
    "x = 2 / x",
    "x = -x % 2 + 1",
    "if (x > 0) { x--; } else { x = 2; }",
    "if (i && x == 2) { x = 1 << (x - 3); }",
]
FIRMWARE_GUARDS = ["x & 1", "(x >> 1) == i", "x && 2 % x == 0", "2 / x > 1", "x - 1u > 1"]


def random_machine(random, own, other, depth=2, *, firmware=False):
    """It hears the events `own`, and sends those of `other`. `firmware` adds C's operators."""
    choose, numbers, lines = random.choice, itertools.count(), []
    states, stops, parallels = [], [], []

    def action():
        if firmware and random.random() < 0.5:
            return choose(FIRMWARE_ACTIONS)
        sends = [f"^{choose(other)}", f"^{choose(own)}"]
        return choose(
            [
                f"o{next(numbers)}()",
                f"o{next(numbers)}()",
                "x = x + 1",
                "x = 0",
                *sends[: choose([0, 0, 2])],
            ]
        )

    def guard():
        if firmware and random.random() < 0.5:
            return choose(FIRMWARE_GUARDS)
        return choose(["x < 1", "x > 0", "i", "!i", f"in({choose(states)})"])

    def label(triggered):
        trigger = choose([*own, *own, "e", "f", "e | f", ""]) * triggered
        guarded = random.random() < (0.9 if triggered and not trigger else 0.3)
        return f"{trigger} {f'[{guard()}]' * guarded} {f'/ {action()}' * (random.random() < 0.5)}"

    def region(depth):
        here = [f"s{next(numbers)}" for _ in range(choose([1, 2, 2, 3]))]
        for state in here:
            lines.append(f"state {state} {{")
            inner = []
            for at in range(choose([0, 0, 1, 2]) if depth else 0):
                lines.extend(["--"] * (at > 0))
                inner.append(region(depth - 1))
            parallels.extend([inner] * (len(inner) > 1))
            lines.append("}")
            lines.extend(
                f"{state} : {word} / {action()}"
                for word in ("entry", "exit")
                if random.random() < 0.4
            )
            lines.extend([f"{state} : {choose(own)} / defer"] * (random.random() < 0.1))
        for kind in ("end", "history", "history*", "choice", "junction"):
            if random.random() < 0.3:
                stops.append((name := f"p{next(numbers)}", kind))
                lines.append(f"state {name} <<{kind}>>")
        lines.extend([f"[*] --> {choose(here)} : / {action()}"] * (random.random() < 0.9))
        states.extend(here)
        return here

    region(depth)
    for at, (name, kind) in enumerate(stops):
        onward = [*states, *(later for later, _ in stops[at + 1 :])]
        branches = choose([1, 2, 2]) * (kind in ("choice", "junction"))
        lines += [f"{name} --> {choose(onward)} : {label(False)}" for _ in range(branches)]
    for at, regions in enumerate(parallels):
        lines += [f"state fork{at} <<fork>>", f"{choose(states)} --> fork{at} : {label(True)}"]
        lines += [f"fork{at} --> {choose(region)} : / {action()}" for region in regions]
        lines += [f"state join{at} <<join>>", f"join{at} --> {choose(states)} : {label(True)}"]
        lines += [f"{choose(region)} --> join{at}" for region in regions]
    for source in states * 2:
        target = choose([*states, *(name for name, _ in stops)])
        lines.append(
            f"{source} --> {target} : {'<<local>>' * (random.random() < 0.5)} {label(True)}"
        )
    lines += [
        f"{state} : Internal: {choose(own)} / {action()}"
        for state in states
        if random.random() < 0.2
    ]
    return "\n".join(lines)


class Executor:
    """A state is the values of the variables, and the queues, by machine."""

    def __init__(self, reduced, inputs):
        self.reduced, self.inputs = reduced, inputs

    def holds(self, guard, values):
        return try_evaluate(guard, self.inputs | values)

    def run(self, program, runs):
        for command in program:
            runs = [after for run in runs for after in self.command(command, *run)]
        return runs

    def command(self, command, values, queues, trace):
        match command:
            case Transition() | Output():
                return [(values, queues, (*trace, getattr(command, "text", command)))]
            case Assign(variable, expr):
                value = self.holds(expr, values)
                return [(values | {variable: value}, queues, trace)] * (
                    value in self.reduced.types[variable]
                )
            case Send(message, receivers):
                queues = queues | {receiver: (*queues[receiver], message) for receiver in receivers}
                fits = all(
                    len(queues[name]) <= machine.queue
                    for name, machine in self.reduced.machines.items()
                )
                return [(values, queues, trace)] * fits
        taken = [program for guard, program in command.options if self.holds(guard, values)]
        return [
            after for command in taken for after in self.run(command, [(values, queues, trace)])
        ]

    def starts(self):
        program = [command for other in self.reduced.machines.values() for command in other.start]
        return self.run(
            program, [(dict(self.reduced.initial), dict.fromkeys(self.reduced.machines, ()), ())]
        )

    def enabled(self, machine, event, values):
        able = [
            move for move in machine.moves if move.event == event and self.holds(move.guard, values)
        ]
        return [move for move in able if not set(machine.preempted_by.get(move, ())) & set(able)]

    def fire(self, moves, values, queues):
        subsets = (
            subset for n in range(len(moves) + 1) for subset in itertools.combinations(moves, n)
        )
        apart = [
            subset
            for subset in subsets
            if all(
                not a.exit_regions & b.exit_regions for a, b in itertools.combinations(subset, 2)
            )
        ]
        largest = [
            subset for subset in apart if not any(set(subset) < set(other) for other in apart)
        ]
        return [
            after
            for subset in largest
            for after in self.run(
                [command for move in subset for command in move.program], [(values, queues, ())]
            )
        ]

    def steps(self, name, values, queues):
        """Each as its event, whether that is from outside, and where it leads."""
        machine = self.reduced.machines[name]

        def waits(event):
            deferred = event in machine.defers and self.holds(machine.defers[event], values)
            return deferred and not self.enabled(machine, event, values)

        def taking(event, outside, queue):
            runs = self.fire(self.enabled(machine, event, values), values, queues | {name: queue})
            return [(event, outside, *run) for run in runs]

        queue = queues[name]
        if self.enabled(machine, None, values):
            return taking(None, False, queue)
        for at, event in enumerate(queue):
            if not waits(event):
                return taking(event, False, queue[:at] + queue[at + 1 :])
        kept = [event for event in machine.outside if waits(event) and len(queue) < machine.queue]
        steps = [(event, True, values, queues | {name: (*queue, event)}, ()) for event in kept]
        return steps + [
            step
            for event in machine.outside
            if not waits(event)
            for step in taking(event, True, queue)
        ]
