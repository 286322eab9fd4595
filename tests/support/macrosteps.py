"""The steps of a test, by listing every run of the interpreter with every value of the inputs."""

import itertools

from casewright.core.evaluate import try_evaluate
from casewright.sources.statecharts.semantics.interpreter import Interpreter

from support.enumeration import TooMany


class Steps:
    """For machines whose inputs are truth values."""

    def __init__(self, system):
        self.system, system.timers_lapse = system, True
        self.names = [n for n, e in system.variables.all.items() if e.role != "variable"]
        self.events = [(m, e) for m in system.charts for e in system.outside_events(m)]

    def can_loop(self, plain, now):
        """Whether some configurations are left once those that lead nowhere are peeled off."""
        graph, pending = {}, [now]
        while pending:
            if (node := pending.pop()) not in graph:
                pending += graph.setdefault(
                    node, {step.after for step in plain.internal_steps(node)}
                )
            if len(graph) > 60:
                raise TooMany
        while dead := [node for node, later in graph.items() if not later & graph.keys()]:
            graph = {node: later for node, later in graph.items() if node not in dead}
        return bool(graph)

    def pauses(self, plain, now):
        return not plain.internal_steps(now) or self.can_loop(plain, now)

    def runs(self, now, inputs, event):
        """Each as the configurations before its moves, the moves, and where it ends."""
        plain = Interpreter(self.system, inputs)
        if now is None:
            moves = plain.initial_steps()
        elif event:
            moves = plain.event_steps(now, *event) if self.pauses(plain, now) else []
        elif not (moves := plain.internal_steps(now)):
            return [([], now)]
        pending, done = [[(now, move)] for move in moves], []
        while pending:
            last = (run := pending.pop())[-1][1].after
            if self.pauses(plain, last):
                done.append((run, last))
            else:
                pending += [[*run, (last, step)] for step in plain.internal_steps(last)]
            if len(done) > 100:
                raise TooMany
        return done

    def facts(self, run, end, inputs):
        """Arrows taken, states visited, and each guard with a value that counts."""
        plain, system = Interpreter(self.system, inputs), self.system
        waiting = (m for m in system.charts if not plain.has_eventless_step(end, m))
        read = [(a, end, ()) for m in waiting for a in plain.guards_read(end, m, None)]
        for now, move in run:
            yield from ((transition, move.event) for transition in move.fired)
            yield from move.after.active
            read += [(*reading, move.fired) for reading in move.guards_read]
            for event in {None, move.event} if now else ():
                read += [(a, now, move.fired) for a in plain.guards_read(now, move.machine, event)]
        for transition, now, fired in read:
            if (
                not (value := try_evaluate(system.guards[transition], plain.values(now)))
                or transition in fired
            ):
                yield transition, bool(value)

    def everything(self, most):
        """All the facts that any test can meet."""
        values = itertools.product((False, True), repeat=len(self.names))
        settings = [dict(zip(self.names, row, strict=True)) for row in values]
        found, seen, pending = set(), {None}, [None]
        while pending:
            now = pending.pop()
            for inputs, event in itertools.product(settings, [None, *(self.events if now else ())]):
                for run, end in self.runs(now, inputs, event):
                    found.update(self.facts(run, end, inputs))
                    pending += {end} - seen
                    seen.add(end)
            if len(seen) > most:
                raise TooMany
        return found

    def replay(self, case):
        """The facts on the runs that give what `case` expects. It must list all outcomes."""
        possible, found = {None}, set()
        for step in case.steps:
            inputs = dict.fromkeys(self.names, False) | step.inputs
            named = (e for e in self.events if step.event in (e[1], ".".join(e)))
            event = next((e for e in named if e[0] in step.expected.states), None)
            assert bool(event) == bool(step.event)
            runs = [run for now in possible for run in self.runs(now, inputs, event)]
            seen = [self.observe(*run, step.expected) for run in runs]
            listed = [
                (e.states, e.variables, [*e.outputs]) for e in (step.expected, *step.alternatives)
            ]
            assert sorted({*map(repr, seen)}) == sorted(map(repr, listed))
            like = [
                run
                for run, own in zip(runs, seen, strict=True)
                if own[:2] == listed[0][:2] and sorted(own[2]) == sorted(listed[0][2])
            ]
            possible = {end for _, end in like}
            found.update(fact for similar in like for fact in self.facts(*similar, inputs))
        return found

    def observe(self, run, end, like):
        states = {name: self.system.charts[name].innermost(end.active) for name in like.states}
        variables = {name: value for name, value in end.variables if name in like.variables}
        return states, variables, [text for _, move in run for text in move.outputs]
