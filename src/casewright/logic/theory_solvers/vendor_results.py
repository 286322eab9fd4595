"""Keeps proofs about Structured Text from resting on what only some controllers do.

Cases avoid each result on which vendors differ. But unlike C's undefined behaviour, such a result
is no mistake on the controller that has it. So in a proof it is an unknown value, and a `TIME`
may be negative.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from casewright.core.definedness import has_value, total
from casewright.core.expressions import (
    TRUE,
    Apply,
    Compare,
    Conditional,
    Const,
    Defined,
    Expr,
    Gate,
    Not,
    Var,
    conjunction,
    names_in,
    rewritten,
    walk,
)
from casewright.core.formulas import Cube
from casewright.core.machine.failures import describe_failure, first_undefined
from casewright.core.machine.readings import is_float
from casewright.core.machine.st_types import LTIME, TIME, values_of
from casewright.core.types import Boolean, Number, Type, Variable
from casewright.core.values import Inputs, listed, show_value
from casewright.logic.boolean_structure import Structure
from casewright.logic.theory_solvers import Component, TheorySolver, theory_solver
from casewright.model.decisions import NO_UNDEFINED_BEHAVIOUR
from casewright.runtime.deadline import Deadline

_ANY_INTEGER = Number(True, -(2**63), 2**64 - 1)
_WITH_SIGN: dict[Type, Type] = {
    values_of(kind): Number(True, -(2 ** (kind.bits - 1)), kind.high) for kind in (TIME, LTIME)
}
"""The durations, each with the values that it has with a sign or without."""


class _UnknownResults:
    """Rewrites conditions so that a result without a value is an input, one for each term."""

    def __init__(self, signed_times: Sequence[str]) -> None:
        self.variables: dict[Expr, Variable] = {}
        self._signed_times = signed_times

    def within(self, expr: Expr) -> Expr:
        return rewritten(expr, self._condition)

    def _condition(self, node: Expr) -> Expr | None:
        match node:
            case Defined():
                return TRUE
            case Compare(_, left, right) if not any(map(is_float, walk(node))):
                return replace(node, left=self._integer(left), right=self._integer(right))
            case Compare() if (is_known := self._is_known(node)) != TRUE:
                unknown = conjunction(Not(is_known), self._unknown(node, Boolean()))
                return Gate("or", (conjunction(is_known, node), unknown))
        return None if isinstance(node, Gate | Not) else node

    def _integer(self, term: Expr) -> Expr:
        if isinstance(term, Var) or (is_known := self._is_known(term)) == TRUE:
            return term
        return Apply("choice", (Conditional(is_known, term, self._unknown(term, _ANY_INTEGER)),))

    def _is_known(self, expr: Expr) -> Expr:
        """Where all vendors agree. Calculations were written for times that have no sign."""
        times = (name for name in names_in(expr) if name in self._signed_times)
        natural = (Compare(">=", Var(name), Const(0), numeric=True) for name in times)
        return conjunction(*natural, has_value(expr))

    def _unknown(self, expr: Expr, values: Type) -> Var:
        new = Variable(f"<result {len(self.variables)}>", values)
        return Var(self.variables.setdefault(expr, new).name)


class AnyVendorSolver(TheorySolver):
    """Admits a cube if some controller might give it. Its inputs are witnesses, and no cases."""

    def __init__(self, component: Component, deadline: Deadline, structure: Structure) -> None:
        super().__init__(component)
        self._deadline, exprs = deadline, [*structure.index]
        # On some controller each result has a value, so the atoms that say so are true.
        self._written = {
            i: TRUE if structure.all_defined >> i & 1 else exprs[i] for i in component.atoms
        }
        self._signed_times = [v.name for v in component.variables if v.type in _WITH_SIGN]
        self._variables = [
            replace(v, type=_WITH_SIGN.get(v.type, v.type)) for v in component.variables
        ]
        # What stays is that no null pointer is read, which is shared.
        self._facts = [
            a for a in component.assumptions if a.shared or a.text != NO_UNDEFINED_BEHAVIOUR
        ]

    @cached_property
    def with_unknown_results(self) -> Component:
        results = _UnknownResults(self._signed_times)
        atoms = {i: results.within(atom) for i, atom in self._written.items()}
        facts = [replace(fact, expr=results.within(fact.expr)) for fact in self._facts]
        return Component(atoms, (*self._variables, *results.variables.values()), (*facts,))

    @cached_property
    def _unknown(self) -> TheorySolver:
        return theory_solver(self.with_unknown_results, self._deadline)

    @cached_property
    def _in_wide_registers(self) -> TheorySolver:
        """A controller on which nothing overflows, whose witnesses are the easiest to believe."""
        atoms = {i: total(_without_overflow(atom)) for i, atom in self._written.items()}
        component = Component(atoms, (*self._variables,), (*self._facts,))
        return theory_solver(component, self._deadline)

    def admits(self, cube: Cube) -> bool | None:
        return self._unknown.admits(cube)

    def choose(self, cube: Cube, distances: Sequence[Expr]) -> Inputs:
        if self._in_wide_registers.admits(cube):
            inputs = self._in_wide_registers.choose(cube, distances)
            if self.differences(inputs):
                return inputs
        return self._unknown.choose(cube, distances)

    def differences(self, inputs: Inputs) -> list[str]:
        """What vendors differ on, for these inputs."""
        negative = (name for name in self._signed_times if inputs[name] in Number(high=-1))
        exprs = (*self._written.values(), *(fact.expr for fact in self._facts))
        failed = filter(None, (first_undefined(expr, inputs) for expr in exprs))
        return [
            *(f"`{name}` is negative" for name in negative),
            *(describe_failure(operation, "st") for operation in failed),
        ]


def _without_overflow(expr: Expr) -> Expr:
    def exact(node: Expr) -> Expr | None:
        match node:
            case Apply("fit", (result,)):
                return _without_overflow(result)
        return None

    return rewritten(expr, exact)


class EveryVendorSolver(TheorySolver):
    """Admits a cube if one case gives it on every controller, and refutes it if none could."""

    def __init__(self, component: Component, deadline: Deadline, structure: Structure) -> None:
        super().__init__(component)
        self._agreed = theory_solver(component, deadline)
        self._any = AnyVendorSolver(component, deadline, structure)

    def admits(self, cube: Cube) -> bool | None:
        answer = self._agreed.admits(cube)
        if answer is not False or self._any.with_unknown_results == self.component:
            return answer
        return False if self._any.admits(cube) is False else None

    def why_unsettled(self, cube: Cube) -> str:
        if self._agreed.admits(cube) is None or not self._any.admits(cube):
            return self._agreed.why_unsettled(cube)
        inputs = self._any.choose(cube, ())
        values = (
            f"{v.name} = {show_value(inputs[v.name])} {v.unit}".rstrip()
            for v in self.component.variables
        )
        where = "".join(f", where {cause}" for cause in self._any.differences(inputs)[:1])
        return f"controllers differ on a case that it needs, such as {listed([*values])}{where}"

    def choose(self, cube: Cube, distances: Sequence[Expr]) -> Inputs:
        return self._agreed.choose(cube, distances)
