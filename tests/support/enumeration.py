"""CTL by listing every state on the interpreter, with fair cycles from strong components."""

import itertools

from casewright.sources.statecharts.semantics.interpreter import Interpreter


class TooMany(Exception):
    pass


class Graph:
    """A state is a configuration, the value of the input `i`, and whether `watched` just came."""

    def __init__(self, system, watched, fair, most):
        self.system, self.fair = system, fair
        starts = {s for i in (False, True) for s in Interpreter(system, {"i": i}).initial_steps()}
        self.initial = {successor for step in starts for successor in self.after(step, watched)}
        self.edges, pending = {}, [*self.initial]
        while pending:
            if (state := pending.pop()) not in self.edges:
                self.edges[state] = [*self.onward(state, watched)]
                pending += [target for _, target in self.edges[state]]
            if len(self.edges) > most or len(pending) > 20 * most:
                raise TooMany
        self.all = {*self.edges}

    def after(self, step, watched):
        sent = any(message.message == watched for message in step.sent)
        return [(step.after, i, sent or (step.outside and step.event == watched)) for i in (0, 1)]

    def onward(self, state, watched):
        plain = Interpreter(self.system, {"i": bool(state[1])})
        steps = plain.internal_steps(state[0])
        if not steps:
            yield from ((None, (state[0], i, False)) for i in (0, 1))
        for machine in self.system.charts:
            for event in self.system.outside_events(machine):
                steps += plain.event_steps(state[0], machine, event)
        for step in steps:
            duty = step.machine, step.event if step.outside else None
            yield from ((duty, successor) for successor in self.after(step, watched))

    def ex(self, goal):
        return {s for s, edges in self.edges.items() if any(t in goal for _, t in edges)}

    def eu(self, way, goal):
        while more := (way & self.ex(goal)) - goal:
            goal = goal | more
        return goal

    def eg(self, way):
        reach = {}
        for state in way:
            seen, ring = set(), {state}
            while ring := {t for s in ring for _, t in self.edges[s] if t in way} - seen:
                seen |= ring
            reach[state] = seen
        parts = {frozenset(t for t in reach[s] if s in reach[t]) for s in way if s in reach[s]}
        return self.eu(way, set().union(*filter(self.is_fair, parts)))

    def is_fair(self, part):
        if self.fair is None:
            return True
        done = {duty for s in part for duty, t in self.edges[s] if t in part}
        return all(
            duty in done or any(all(own != duty for own, _ in self.edges[s]) for s in part)
            for duty in itertools.product(self.system.charts, [None, *self.fair])
        )
