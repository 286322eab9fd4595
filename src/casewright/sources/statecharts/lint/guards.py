"""Guards that never hold, that hold together, or that leave a choice with no way on.

These are questions about the guards alone. Whether a run gets there is left open, so only a
guard that contradicts itself or its declarations is an error.
"""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from casewright.core.definedness import may_fail, total
from casewright.core.expressions import (
    TRUE,
    Compare,
    Const,
    Expr,
    Gate,
    Not,
    Var,
    conjunction,
    disjunction,
    names_in,
)
from casewright.core.formulas import Cube
from casewright.core.types import Boolean, Number, Variable
from casewright.core.values import Inputs, Value, listed, show_value
from casewright.logic.parts import Piece, part_of
from casewright.model.results import Finding
from casewright.model.statecharts.diagrams import Transition, Vertex
from casewright.runtime.deadline import Deadline
from casewright.sources.statecharts.charts import Chart, is_else
from casewright.sources.statecharts.lint.findings import finding
from casewright.sources.statecharts.system import System

_MOST_RIVALS = 30


def faults(chart: Chart, system: System, seconds: float) -> Iterator[Finding]:
    checker = _Checker(chart, system, Deadline(seconds))
    for vertex, leaving in chart.leaving.items():
        yield from (each for transition in leaving for each in checker.dead(transition))
        yield from checker.overlaps(vertex, leaving)
        if leaving and vertex.kind in ("choice", "initial"):
            yield from checker.gap(vertex, leaving)
    if checker.unsettled:
        message = f"{checker.unsettled:,} questions about its guards were not settled in time"
        yield finding("undecided", chart.name, message, chart.drawing.place, "raise --time-limit")


def dead_guards(chart: Chart, system: System, deadline: Deadline) -> Iterator[Finding]:
    """The written guards that can never hold. An idle `else` is only a precaution."""
    checker = _Checker(chart, system, deadline)
    for transition in chart.transitions:
        yield from () if is_else(transition) else checker.dead(transition)


class _Checker:
    def __init__(self, chart: Chart, system: System, deadline: Deadline) -> None:
        self._chart, self._system, self._deadline = chart, system, deadline
        self._quantities = system.quantities
        self._solve = cache(self._solution)
        self.unsettled = 0

    def _solution(self, fact: Expr, *, as_assigned: bool = True) -> Inputs | bool:
        """Values that meet `fact`, whole ones if they can; or else whether it is still possible."""
        if not (names := names_in(fact)) and fact == TRUE:
            return {}
        known = (
            (n, self._quantities.constants(n))
            for n in names
            if as_assigned and n in self._quantities.all
        )
        sets = (
            disjunction(*(_equal(name, v) for v in dict.fromkeys(values)))
            for name, values in known
            if values
        )
        atoms = {0: _holding(conjunction(fact, *sets))}
        guessed = tuple(Variable(name, self._quantities.types[name]) for name in names)
        widest = tuple(Variable(name, self._quantities.widest_type(name)) for name in names)
        for variables in dict.fromkeys([guessed, widest]):
            part = part_of(Piece(atoms, variables, ()), self._deadline)
            if admitted := part.admits(Cube(1, 1)):
                return part.choose(Cube(1, 1), ())
        self.unsettled += admitted is None
        return admitted is None

    def _unless_whole(self, witness: Inputs) -> str:
        guessed = (name for name in witness if name in self._quantities.maybe_fractional)
        names = [f"`{name}`" for name in guessed if witness[name] not in Number()]
        return f"; if {listed(names)} can only be whole, declare that" if names else ""

    def _caveat(self, *guards: Expr) -> str:
        every = self._quantities.all
        unknown = [f"`{n}`" for n in names_in(*guards) if n in every and every[n].role == "unknown"]
        return f"; this depends on {listed(unknown)}, of which nothing is known" if unknown else ""

    def dead(self, transition: Transition) -> Iterator[Finding]:
        guard, name = self._system.guards[transition], self._chart.name
        if not transition.label.guard or self._solve(guard) is not False:
            return
        if is_else(transition):
            message = f"`{transition}` is never taken, because the other guards leave nothing"
            yield finding("dead", name, message, transition.place, "delete it")
        elif self._solve(guard, as_assigned=False) is False:
            own = [self._quantities.all[n] for n in names_in(guard) if n in self._quantities.all]
            given = [f"`{each.declaration}`" for each in own if each.declared]
            message = (
                f"the guard of `{transition}` can never hold"
                + f", given {listed(given)}" * bool(given)
            )
            # C divides integers otherwise, and what meets a number may not be a flag.
            has_number = re.search(r"\b[0-9]", transition.label.guard)
            typed = all(e.declared or (e.type == Boolean() and not has_number) for e in own)
            certain = (
                typed and not re.search("[/%]", transition.label.guard) and not self._caveat(guard)
            )
            yield finding(
                "dead",
                name,
                message + self._caveat(guard),
                transition.place,
                "mend the guard, or delete the arrow",
                certain=certain,
            )
        else:
            fixed = {
                n: v
                for n in names_in(guard)
                if n in self._quantities.all and (v := self._quantities.constants(n))
            }
            only = [
                f"`{n}` is only ever {' or '.join(dict.fromkeys(map(show_value, v)))}"
                for n, v in fixed.items()
            ]
            message = f"the guard of `{transition}` can never hold: {listed(only)}. "
            message += "If something else changes it, declare an input"
            fix = "\n".join(self._quantities.all[n].as_input().declaration for n in fixed)
            yield finding("dead", name, message, transition.place, fix)

    def overlaps(self, vertex: Vertex, leaving: Sequence[Transition]) -> Iterator[Finding]:
        if vertex.kind not in ("state", "choice", "junction") or self._chart.drawing.ordered:
            return
        rivals: defaultdict[str | None, list[Transition]] = defaultdict(list)
        for transition in (each for each in leaving if each.target.kind != "join"):
            for event in self._system.events[transition] or [None]:
                rivals[event].append(transition)
        for own in rivals.values():
            pairs = itertools.combinations(own[:_MOST_RIVALS], 2)
            if found := next(filter(None, itertools.starmap(self._overlap, pairs)), None):
                yield found
            elif len(own) > _MOST_RIVALS:
                message = f"overlaps are looked for among the first {_MOST_RIVALS} arrows that "
                message += f"leave `{vertex.name}` on one event, and not from this one on"
                place = own[_MOST_RIVALS].place
                yield finding("skipped", self._chart.name, message, place, "split the state")

    def _overlap(self, one: Transition, two: Transition) -> Finding | None:
        first, second = self._system.guards[one], self._system.guards[two]
        if isinstance(witness := self._solve(conjunction(first, second)), bool):
            return None
        message = f"`{one}` and `{two}` can both be taken{self._caveat(first, second)}"
        message += self._unless_whole(witness)
        loose, other = (one, two) if first == TRUE else (two, one)
        written = f"({loose.label.guard}) && " if loose.label.guard else ""
        guard = f"{written}!({other.label.guard})" if other.label.guard else "CONDITION"
        fix = str(
            Transition(
                loose.source,
                loose.target,
                loose.label._replace(guard=guard),
                loose.place,
                loose.internal,
            )
        )
        return finding(
            "overlap", self._chart.name, message, two.place, fix, witness=witness or None
        )

    def gap(self, vertex: Vertex, leaving: Sequence[Transition]) -> Iterator[Finding]:
        guards = [self._system.guards[each] for each in leaving]
        if TRUE in guards or isinstance(witness := self._solve(Not(disjunction(*guards))), bool):
            return
        if vertex.kind == "initial":
            code, message = (
                "initial",
                f"the guard of `{leaving[0]}` can be false, and then nothing starts",
            )
            fix = f"[*] --> {leaving[0].target.name}"
        else:
            code, message, fix = (
                "gap",
                f"the choice `{vertex.name}` can have no open branch",
                f"{vertex.name} --> STATE : [else]",
            )
        yield finding(
            code,
            self._chart.name,
            message + self._caveat(*guards) + self._unless_whole(witness),
            leaving[0].place,
            fix,
            witness=witness,
        )


def _equal(name: str, value: Value) -> Expr:
    return Compare("=", Var(name), Const(value))


def _holding(expr: Expr, value: bool = True) -> Expr:
    """Where it has that value. As when it runs, one operand can decide beside an undefined one."""
    match expr:
        case Not(operand) if may_fail(expr):
            return _holding(operand, not value)
        case Gate("and" | "or" as kind, operands) if may_fail(expr):
            join = conjunction if value == (kind == "and") else disjunction
            return join(*(_holding(operand, value) for operand in operands))
    return total(expr if value else Not(expr))
