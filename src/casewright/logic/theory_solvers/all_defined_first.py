"""The theory solver for conditions that only the rule against undefined behaviour ties together.

That rule spares a condition that is skipped, and so links it to all before it. Without that
exception the conditions fall into small components again, and most cases do not need it.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property

from casewright.core.definedness import total
from casewright.core.expressions import Expr, Gate, conjuncts, names_in
from casewright.core.formulas import Cube
from casewright.core.values import Inputs, Value
from casewright.logic.theory_solvers.base import Component, TheorySolver
from casewright.model.decisions import NO_UNDEFINED_BEHAVIOUR


def with_all_defined(component: Component) -> Component:
    """The component in which a condition must have a value even where it is skipped."""
    assumptions = []
    for assumption in component.assumptions:
        if assumption.text == NO_UNDEFINED_BEHAVIOUR:
            assumptions += [replace(assumption, expr=total(n)) for n in _needs(assumption.expr)]
        else:
            assumptions.append(assumption)
    return replace(component, assumptions=tuple(dict.fromkeys(assumptions)))


def _needs(expr: Expr) -> list[Expr]:
    """Conditions that together imply `expr`. Of a disjunction they keep the last operand."""
    if isinstance(expr, Gate) and expr.kind == "or":
        return _needs(expr.operands[-1])
    parts = conjuncts(expr)
    return parts if parts == [expr] else [need for part in parts for need in _needs(part)]


class AllDefinedFirstSolver(TheorySolver):
    """Asks the parts of `with_all_defined` first, and the whole only where those have no case."""

    def __init__(
        self,
        component: Component,
        parts: Sequence[Component],
        solver_for: Callable[[Component], TheorySolver],
    ) -> None:
        super().__init__(component)
        self._parts, self._solver_for = [*map(solver_for, parts)], solver_for
        self._choose = cache(lambda part, cube, distances: part.choose(cube, distances))

    @cached_property
    def _whole(self) -> TheorySolver:
        return self._solver_for(self.component)

    def _parts_admit(self, cube: Cube) -> bool:
        return all(part.admits(Cube.of(cube.bits, cube.mask & part.mask)) for part in self._parts)

    def admits(self, cube: Cube) -> bool | None:
        return self._parts_admit(cube) or self._whole.admits(cube)

    def why_unsettled(self, cube: Cube) -> str:
        return self._whole.why_unsettled(cube)

    def choose(self, cube: Cube, distances: Sequence[Expr]) -> Inputs:
        if not self._parts_admit(cube):
            return self._whole.choose(cube, distances)
        inputs: dict[str, Value] = {}
        for part in self._parts:
            names = {variable.name for variable in part.component.variables}
            own = tuple(d for d in distances if not names.isdisjoint(names_in(d)))
            inputs |= self._choose(part, Cube.of(cube.bits, cube.mask & part.mask), own)
        return inputs
