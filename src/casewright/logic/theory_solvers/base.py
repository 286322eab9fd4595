"""A component of a decision, and the interface of the theory solvers that answer for one."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import cast

from casewright.core.components import components
from casewright.core.definedness import total
from casewright.core.evaluate import evaluate, try_evaluate
from casewright.core.expressions import (
    Const,
    ConversionConst,
    Expr,
    Not,
    constants_in,
    has_machine_operator,
    is_scalar,
    names_in,
    walk,
)
from casewright.core.formulas import Cube
from casewright.core.machine.numbers import Target
from casewright.core.machine.readings import is_float, no_wrapping
from casewright.core.surds import Surd
from casewright.core.typecheck.math_functions import no_rounding_ties
from casewright.core.types import ClosedScalar, Enumeration, Number, Scalar, Variable, close_texts
from casewright.core.values import Inputs, Numeric, decimal_places, is_number
from casewright.model.decisions import Assumption
from casewright.runtime.deadline import Deadline

_MOST_PATTERNS = 1024


@dataclass(frozen=True)
class Component:
    """Atoms, by their numbers, with the variables and assumptions that tie them together."""

    atoms: Mapping[int, Expr]
    variables: tuple[Variable, ...]
    assumptions: tuple[Assumption, ...]
    target: Target | None = None
    """If the atoms may be meant exactly or as a machine calculates them: that machine."""

    @property
    def exprs(self) -> list[Expr]:
        return [*self.atoms.values(), *(self.constraints() if self.assumptions else ())]

    def split(self) -> list["Component"]:
        """The connected components of the atoms and assumptions, linked by their variables."""
        exprs, numbers = self.exprs, [*self.atoms]
        read, count = [*map(names_in, exprs)], len(numbers)

        def part(indices: list[int]) -> Component:
            names = {name for i in indices for name in read[i]}
            return Component(
                {numbers[i]: exprs[i] for i in indices if i < count},
                tuple([variable for variable in self.variables if variable.name in names]),
                tuple([self.assumptions[i - count] for i in indices if i >= count]),
                self.target,
            )

        groups, used = components(range(len(exprs)), read.__getitem__), set[str]().union(*read)
        unused = [Component({}, (v,), ()) for v in self.variables if v.name not in used]
        return [*unused, *map(part, sorted(groups, key=max))]

    def with_usual_values(self, only: str | None = None) -> "Component":
        """A copy in which all variables, or `only` one, lack the values that cases avoid."""
        narrowed = (v.with_usual_values() if only in (None, v.name) else v for v in self.variables)
        return replace(self, variables=tuple(narrowed))

    def literals(self, cube: Cube) -> list[Expr]:
        """The atoms that `cube` fixes, each negated if it is false there."""
        return [self.atoms[i] if value else Not(self.atoms[i]) for i, value in cube.literals()]

    def constraints(self, *more: Expr) -> list[Expr]:
        """The assumptions, followed by `more`."""
        return [*(assumption.expr for assumption in self.assumptions), *more]

    @property
    def closed_types(self) -> dict[str, ClosedScalar]:
        """The types of a scalar component, as `close_texts` leaves them."""
        scalars = {v.name: v.type for v in self.variables if isinstance(v.type, Scalar)}
        return close_texts(scalars, (n.value for n in walk(*self.exprs) if isinstance(n, Const)))

    @property
    def is_scalar(self) -> bool:
        """Whether its types and operators are all of those that a requirement can have."""
        for variable in self.variables:
            if not isinstance(variable.type, Scalar):
                return False
        return all(map(is_scalar, walk(*self.exprs))) or self.has_machine_operator

    @cached_property
    def has_machine_operator(self) -> bool:
        return has_machine_operator(*self.exprs)

    @cached_property
    def has_floats(self) -> bool:
        return any(map(is_float, walk(*self.exprs)))

    @cached_property
    def numbers(self) -> list[Numeric]:
        """Every number that is written in the expressions or in the types."""
        types = [variable.type for variable in self.variables]
        written = [
            *(value for t in types if isinstance(t, Enumeration) for value in t.values),
            *constants_in(*self.exprs),
            *(bound for t in types if isinstance(t, Number) for bound in (t.low, t.high, t.step)),
        ]
        return [value for value in written if is_number(value)]

    @cached_property
    def preferences(self) -> list[Expr]:
        """What should hold in a case if it can, so that the case means the same in any language."""
        ties = (preference for expr in self.exprs for preference in no_rounding_ties(expr))
        wraps = no_wrapping(*self.atoms.values()) if self.has_machine_operator else ()
        return [*map(total, dict.fromkeys((*ties, *wraps)))]

    @cached_property
    def resolution(self) -> Fraction:
        """How far a real with no step stands from a boundary: the last decimal place written."""
        unwritten = {node.value for node in walk(*self.exprs) if isinstance(node, ConversionConst)}
        written = (number for number in self.numbers if number not in unwritten)
        return Fraction(1, 10 ** max([1, *map(_places_written, written)]))


def _places_written(number: Numeric) -> int:
    """The decimal places of a number. One that has no end, as 250/9, counts with three digits."""
    places = decimal_places(number)
    return 2 - math.floor(math.log10(abs(Fraction(number)))) if places is None else places


class TheorySolver(ABC):
    """Solves one component. A *pattern* is a vector in which only its atoms can be set."""

    has_plainest_patterns_first = False
    """Whether `patterns` is quick, and in the order of the plainest values that give each."""

    def __init__(self, component: Component) -> None:
        self.component = component
        self.mask = sum([1 << i for i in component.atoms])

    def pattern(self, inputs: Inputs) -> int | None:
        """The pattern of `inputs`, or None if they break an assumption."""
        for assumption in self.component.assumptions:
            if not evaluate(assumption.expr, inputs):
                return None
        return sum([1 << i for i, atom in self.component.atoms.items() if evaluate(atom, inputs)])

    @abstractmethod
    def admits(self, cube: Cube) -> bool | None:
        """Whether some inputs give the atoms these values; None if that is not known."""

    def searched_to(self, cube: Cube) -> int:
        """If `admits` did not know: a size of collections up to which there are no inputs."""
        return 0

    def why_unsettled(self, cube: Cube) -> str:
        """If `admits` did not know for a reason that the user can remove: that reason."""
        return ""

    def patterns(self, deadline: Deadline) -> list[int] | None:
        """All feasible patterns, or None if they are too many or some are in doubt."""
        cubes = [Cube()]
        for index in self.component.atoms:
            longer = [cube.fixing(index, value) for cube in cubes for value in (False, True)]
            cubes = []
            for cube in longer:
                if deadline.passed or (admitted := self.admits(cube)) is None:
                    return None
                if admitted:
                    cubes.append(cube)
            if len(cubes) > _MOST_PATTERNS:
                return None
        return [cube.bits for cube in cubes]

    @abstractmethod
    def choose(self, cube: Cube, distances: Sequence[Expr]) -> Inputs:
        """Inputs for an admitted cube that make each distance least in turn, then are plainest."""


def distance_at(distance: Expr, inputs: Inputs) -> Numeric | float:
    """The value of a distance from a boundary. It is infinite where it has none, or is NaN."""
    size = cast(Numeric | Surd | float | None, try_evaluate(distance, inputs))
    return (
        math.inf
        if size is None or size != size
        else float(size)
        if isinstance(size, Surd)
        else size
    )
