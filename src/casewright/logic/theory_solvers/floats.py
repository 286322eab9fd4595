"""The theory solver for floats. It finds cases among the reals, and proofs in IEEE arithmetic.

Reals give plain values quickly, but say nothing of rounding. So each candidate is rounded and
replayed, and only where none will do is the far slower query over floats asked.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import cast

from casewright.core.definedness import total
from casewright.core.expressions import Expr, names_in
from casewright.core.formulas import Cube
from casewright.core.machine.numbers import MachineFloat
from casewright.core.machine.readings import exact_type, has_special_constant, without_rounding
from casewright.core.types import ClosedScalar, Number
from casewright.core.values import FloatSpecial, Inputs, Numeric, Value, is_number
from casewright.logic.theory_solvers.base import Component, TheorySolver, distance_at
from casewright.runtime.deadline import Deadline
from casewright.runtime.work import spend
from casewright.solve.smt.answers import NoValues
from casewright.solve.smt.machine import MachineProblem

_QUERY_SHARE = 0.25
_WORK_TO_REPLAY = 40
_NUDGES = (1, -1, 2, -2, 8, -8, 1024, -1024)
"""The numbers of values by which a variable is moved, if rounding has spoilt a candidate."""


class _NumberLine:
    """The values of a number's type, each at a whole position."""

    def __init__(self, declared: Number, resolution: Fraction) -> None:
        machine = None if declared.spacing else declared.machine
        self.format = machine if isinstance(machine, MachineFloat) else None
        self._declared, self._spacing = declared, declared.spacing or resolution

    def moved(self, value: Numeric, steps: int) -> Numeric | None:
        """The value so many positions on, or None if the type ends before that."""
        if not self.format:
            moved = self._declared.cast(value + steps * self._spacing)
        elif abs(position := self.format.ordinal(value) + steps) <= self.format.last_ordinal:
            moved = self.format.at_ordinal(position)
        else:
            return None
        return moved if moved in self._declared else None

    def stored(self, value: Value) -> Value:
        """The value that a variable of the type holds when it is given `value`."""
        if not (self.format and is_number(value)):
            return value
        held = self.format.written(self.format.nearest(value))
        return self._declared.nearest(held) if is_number(held) else held

    def is_subnormal(self, value: Value) -> bool:
        if not (self.format and is_number(value)):
            return False
        return 0 < abs(self.format.ordinal(value)) < 1 << self.format.precision - 1

    @property
    def strides(self) -> list[int]:
        """The powers of two that can cross the type, largest first."""
        return [1 << bit for bit in reversed(range(self.format.bits - 1 if self.format else 40))]


class FloatSolver(TheorySolver):
    def __init__(
        self,
        component: Component,
        types: Mapping[str, ClosedScalar],
        deadline: Deadline,
        solver_for: Callable[[Component], TheorySolver],
    ) -> None:
        super().__init__(component)
        self._types, self._deadline = types, deadline
        self._lines = {
            name: _NumberLine(declared, component.resolution)
            for name, declared in types.items()
            if isinstance(declared, Number)
        }
        has_twin = not has_special_constant(*component.exprs)
        self._reals = solver_for(_over_reals(component)) if has_twin else None
        self._problem = MachineProblem(types, has_floats=True)
        self._witnesses: dict[int, Inputs] = {}
        self._answers: dict[Cube, bool | None] = {}

    def admits(self, cube: Cube) -> bool | None:
        if cube not in self._answers:
            is_known = any(map(cube.holds, self._witnesses)) or self._from_reals(cube, ())
            self._answers[cube] = True if is_known else self._ask(cube)
        return self._answers[cube]

    def _meets(self, cube: Cube, inputs: Inputs) -> bool:
        """Whether the inputs give `cube`. Valid ones are kept as the witness of their pattern."""
        spend(_WORK_TO_REPLAY * (len(self.component.atoms) + len(self.component.assumptions)))
        is_typed = all(inputs[name] in declared for name, declared in self._types.items())
        if not is_typed or (pattern := self.pattern(inputs)) is None:
            return False
        self._witnesses.setdefault(pattern, inputs)
        return cube.holds(pattern)

    def _from_reals(self, cube: Cube, distances: Sequence[Expr]) -> Inputs | None:
        """Inputs for `cube` at or near those that exact arithmetic suggests, if any will do."""
        if not (self._reals and self._reals.admits(cube)):
            return None
        exact = self._reals.choose(cube, [*map(without_rounding, distances)])
        rounded = {**exact, **{n: line.stored(exact[n]) for n, line in self._lines.items()}}
        return next((near for near in self._around(rounded) if self._meets(cube, near)), None)

    def _around(self, inputs: Inputs) -> Iterator[Inputs]:
        yield inputs
        for steps in _NUDGES:
            for name, line in self._lines.items():
                if (
                    is_number(value := inputs[name])
                    and (moved := line.moved(value, steps)) is not None
                ):
                    yield {**inputs, name: moved}

    def _ask(self, cube: Cube) -> bool | None:
        deadline = Deadline(self._deadline.seconds * _QUERY_SHARE, within=self._deadline)
        constraints = self.component.constraints(*self.component.literals(cube))
        answer = self._problem.solve(constraints, deadline)
        if isinstance(answer, NoValues):
            return False if answer is NoValues.IMPOSSIBLE else None
        return any(self._meets(cube, near) for near in self._around(answer)) or None

    def choose(self, cube: Cube, distances: Sequence[Expr]) -> Inputs:
        best = self._from_reals(cube, distances) or self._plainest(cube)
        for count, distance in enumerate(distances, 1):
            if distance_at(distance, best):
                best = self._nearest_boundary(cube, best, distances[:count])
        return best

    def _plainest(self, cube: Cube) -> Inputs:
        """A witness of `cube`, with each number as short as the others allow."""
        best = next(inputs for pattern, inputs in self._witnesses.items() if cube.holds(pattern))
        for name, line in self._lines.items():
            simpler = (
                {**best, name: line.stored(value)} for value in self._simpler(name, best[name])
            )
            best = next((inputs for inputs in simpler if self._meets(cube, inputs)), best)
        return best

    def _simpler(self, name: str, value: Value) -> Iterator[Value]:
        declared = cast(Number, self._types[name])
        yield from map(declared.cast, (0, 1, -1, *self.component.numbers))
        if is_number(value):
            yield from (declared.cast(Fraction(f"{float(value):.{n}e}")) for n in range(16))
        elif value is not FloatSpecial.NAN:
            yield value

    def _nearest_boundary(self, cube: Cube, start: Inputs, distances: Sequence[Expr]) -> Inputs:
        """`start`, with one variable moved to make the last distance least, and no other larger."""

        def cost(inputs: Inputs) -> list[Numeric | float]:
            return [distance_at(distance, inputs) for distance in distances]

        fallback = start
        for name in (name for name in names_in(distances[-1]) if name in self._lines):
            ends = (self._bisected(cube, start, name, sign, cost) for sign in (1, -1))
            if cost(end := min(ends, key=cost)) < cost(start):
                # Many processors flush a subnormal to zero, so another variable had better move.
                if not self._lines[name].is_subnormal(end[name]):
                    return end
                fallback = end
        return fallback

    def _bisected(
        self,
        cube: Cube,
        best: Inputs,
        name: str,
        sign: int,
        cost: Callable[[Inputs], list[Numeric | float]],
    ) -> Inputs:
        """`best`, with one variable moved as far in one direction as does not raise the cost."""
        line, least = self._lines[name], cost(best)
        for stride in line.strides if is_number(best[name]) and math.inf not in least else ():
            if (moved := line.moved(cast(Numeric, best[name]), sign * stride)) is not None:
                now = cost(inputs := {**best, name: moved})
                if now <= least and self._meets(cube, inputs):
                    best, least = inputs, now
        return best


def _over_reals(component: Component) -> Component:
    """The component with exact reals in place of its floats."""
    return Component(
        {index: total(without_rounding(atom)) for index, atom in component.atoms.items()},
        tuple(replace(v, type=exact_type(v.type), inferred=False) for v in component.variables),
        tuple(
            replace(assumption, expr=total(without_rounding(assumption.expr)))
            for assumption in component.assumptions
        ),
    )
