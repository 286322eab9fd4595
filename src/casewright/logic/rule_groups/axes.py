"""The inputs of a table as axes: lists of values among which is every behaviour of its conditions.

A *box* gives each axis a set of its values, as a bit set. A row of a decision table is a box.
"""

import itertools
import math
import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from casewright.core.definedness import total
from casewright.core.evaluate import evaluate
from casewright.core.expressions import Expr
from casewright.core.formulas import Cube, lowest_bit, set_bits
from casewright.core.types import Enumeration, Number, Variable
from casewright.core.values import Inputs, Value, is_number
from casewright.logic.column_evaluation import RowEvaluator, rows_of
from casewright.logic.theory_solvers import Component, theory_solver
from casewright.logic.theory_solvers.enumeration import deciding_values
from casewright.model.decisions import Decision
from casewright.runtime.deadline import Deadline
from casewright.runtime.work import spend

Box = tuple[int, ...]
_MOST_COMBINATIONS = 20_000


def intersection(one: Box, other: Box) -> Box | None:
    box = tuple(map(operator.and_, one, other))
    return box if all(box) else None


def outside(box: Box, other: Box) -> Iterator[Box]:
    """Disjoint boxes that make up the part of `box` that is not in `other`."""
    inside = intersection(box, other)
    return around(box, inside) if inside else iter([box])


def around(box: Box, inside: Box) -> Iterator[Box]:
    """Disjoint boxes that make up the rest of `box`, given a box within it."""
    for at, values in enumerate(box):
        if values != inside[at]:
            yield (*inside[:at], values ^ inside[at], *box[at + 1 :])


def volume(box: Iterable[int]) -> int:
    return math.prod(map(int.bit_count, box))


@dataclass(frozen=True)
class Axis:
    """The inputs that some conditions tie together, and their values as a list of points."""

    component: Component
    points: Sequence[Inputs]
    usual: int
    """The points that cases prefer, such as whole numbers."""
    is_ordered: bool = False
    """Whether one input is a number. It ascends while the others stay the same."""

    @cached_property
    def whole(self) -> int:
        return (1 << len(self.points)) - 1

    @cached_property
    def _evaluator(self) -> RowEvaluator:
        return RowEvaluator(self.points)

    def where(self, predicate: Expr) -> int:
        return self._evaluator.where(total(predicate))

    @cached_property
    def _plainest(self) -> int:
        """The position of the least number that is not negative, or else of the first point."""
        negative = (any(is_number(v) and v < 0 for v in point.values()) for point in self.points)
        return sum(itertools.takewhile(bool, negative)) if self.is_ordered else 0

    def point_in(self, values: int, condition: int | None = None) -> int:
        """The position of the plainest of some points, or the nearest to a condition's edge."""
        values = values & self.usual or values
        changes = (condition ^ condition >> 1) & self.whole >> 1 if condition else 0
        split = lowest_bit(changes) + 1 if changes and self.is_ordered else self._plainest
        below, above = values & (1 << split) - 1, values >> split
        is_below_nearer = (
            changes and below and above and split - below.bit_length() < lowest_bit(above)
        )
        if above and not is_below_nearer:
            return split + lowest_bit(above)
        return below.bit_length() - 1


class Axes(Sequence[Axis]):
    """The axes of a group, and for each atom its axis and the points at which it holds."""

    def __init__(self, axes: Sequence[Axis], atoms: Sequence[Expr]) -> None:
        self._axes, self.whole = axes, tuple(axis.whole for axis in axes)
        self.usual = tuple(axis.usual for axis in axes)
        self.atoms = {
            atoms[index]: (at, axis.where(atoms[index]))
            for at, axis in enumerate(axes)
            for index in axis.component.atoms
        }

    def __getitem__(self, at: int) -> Axis:  # type: ignore[override]
        return self._axes[at]

    def __iter__(self) -> Iterator[Axis]:
        return iter(self._axes)

    def __len__(self) -> int:
        return len(self._axes)

    def box_of(self, cube: Cube, atoms: Sequence[tuple[int, int]]) -> Box | None:
        """The box of a cube whose atoms have these axes and points. None if it is empty."""
        box = [*self.whole]
        for index, value in cube.literals():
            at, where = atoms[index]
            box[at] &= where if value else ~where
        return tuple(box) if all(box) else None

    def boxes_like(self, rows: Sequence[Inputs]) -> list[Box]:
        """For each row, the points at which every atom is as it is there."""
        evaluator, boxes = RowEvaluator(rows), [[*self.whole] for _ in rows]
        for at, axis in enumerate(self._axes):
            classes = [((1 << len(rows)) - 1, axis.whole)]
            for atom in axis.component.atoms.values():
                true, where = evaluator.where(atom), axis.where(atom)
                halves = (((r & true, p & where), (r & ~true, p & ~where)) for r, p in classes)
                classes = [half for both in halves for half in both if half[0]]
            for alike, points in classes:
                for row in set_bits(alike):
                    boxes[row][at] = points
        return [*map(tuple, boxes)]

    def point_in(self, box: Box, conditions: Iterable[tuple[int, int]] = ()) -> Box:
        """A box's plainest point, at the boundary of the first of `conditions` on each axis."""
        first = dict(reversed([*conditions]))
        return tuple(
            1 << axis.point_in(box[at], first.get(at)) if box[at].bit_count() > 1 else box[at]
            for at, axis in enumerate(self._axes)
        )

    def inputs_in(self, box: Box, conditions: Iterable[tuple[int, int]] = ()) -> dict[str, Value]:
        """The inputs at that point."""
        sides = zip(self._axes, self.point_in(box, conditions), strict=True)
        points = (axis.points[side.bit_length() - 1] for axis, side in sides)
        return {name: value for point in points for name, value in point.items()}


def axes_for(context: Decision, atoms: Sequence[Expr], deadline: Deadline) -> Axes | None:
    """The axes of some atoms, or None if their behaviours cannot all be listed."""
    if context.notation == "st":  # What a controller does can turn on other conditions.
        return None
    totals = dict(enumerate(map(total, atoms)))
    whole = Component(totals, context.variables, context.assumptions, context.target)
    axes = [_axis(component, deadline) for component in whole.split()]
    listed = [axis for axis in axes if axis and axis.points]
    return Axes(listed, atoms) if len(listed) == len(axes) else None


def _axis(component: Component, deadline: Deadline) -> Axis | None:
    if _is_exact(component) and (axis := _listed_axis(component)):
        return axis
    theory = theory_solver(component, deadline)
    if (patterns := theory.patterns(deadline)) is None or any(
        map(_is_guessed, component.variables)
    ):
        return None
    chosen = [theory.choose(Cube.of(pattern, theory.mask), ()) for pattern in patterns]
    return Axis(component, chosen, (1 << len(chosen)) - 1)


def _listed_axis(component: Component) -> Axis | None:
    """The axis of all allowed combinations of deciding values, unless those are too many."""
    if (lists := deciding_values(component)) is None:
        return None
    narrowed = component.with_usual_values()
    usual_lists = lists if narrowed == component else deciding_values(narrowed) or lists
    numbers: dict[str, list[Value]] = {}
    others: dict[str, list[Value]] = {}
    preferred = {}
    for variable, values, usual in zip(component.variables, lists, usual_lists, strict=True):
        every = [*dict.fromkeys([*usual, *values])]
        if isinstance(variable.type, Number):
            numbers[variable.name] = sorted(every)  # type: ignore[type-var]
        else:
            others[variable.name] = every
        preferred[variable.name] = {v for v in usual if _is_plain(v, variable, component)}
    columns = others | numbers  # The last varies fastest, so a number's neighbours stay adjacent.
    if len(columns) > 1 and math.prod(map(len, columns.values())) > _MOST_COMBINATIONS:
        return None
    points = [dict(zip(columns, row, strict=True)) for row in itertools.product(*columns.values())]
    spend(len(points) * (2 + len(columns) + 3 * len(component.assumptions)))
    points = [p for p in points if all(evaluate(a.expr, p) for a in component.assumptions)]
    is_usual = (all(value in preferred[name] for name, value in p.items()) for p in points)
    return Axis(component, points, rows_of(is_usual), is_ordered=len(numbers) == 1)


def _is_plain(value: Value, variable: Variable, component: Component) -> bool:
    """Whether a value is named by its enumeration, and has no more places than were written."""
    if isinstance(variable.type, Enumeration) and value not in variable.type.values:
        return False
    has_step = isinstance(variable.type, Number) and variable.type.spacing
    return not is_number(value) or bool(has_step) or value % component.resolution == 0


def _is_guessed(variable: Variable) -> bool:
    """Whether a program may hold it in another type, of which a list of values proves nothing."""
    return variable.may_be_nan or variable.has_guessed_machine_type


def _is_exact(component: Component) -> bool:
    """Whether it has variables, and means the same in any arithmetic."""
    variables = component.variables
    if not variables or not component.is_scalar or component.has_floats:
        return False
    has_specials = any(isinstance(v.type, Number) and v.type.specials for v in variables)
    has_one_reading = all(assumption.role == "fact" for assumption in component.assumptions)
    is_inexact = has_specials or component.has_machine_operator or any(map(_is_guessed, variables))
    return has_one_reading and not is_inexact
