"""An undeclared number is read as an integer. No proof may rest on that guess."""

from collections.abc import Iterable
from dataclasses import replace

from casewright.core.expressions import Apply, Call, Expr, Operation, names_in, walk
from casewright.core.processes import Process
from casewright.core.suites import Status, Suite
from casewright.core.types import Number, Variable
from casewright.core.values import listed


def guessed_integers(variables: Iterable[Variable], *exprs: Expr) -> list[str]:
    """The undeclared variables that are read as integers, though nothing in `exprs` needs one."""
    operations = (
        node
        for node in walk(*exprs)
        if isinstance(node, Operation | Call) or (isinstance(node, Apply) and node.function == "%")
    )
    typed = names_in(*operations)
    return [
        variable.name
        for variable in variables
        if variable.inferred
        and isinstance(variable.type, Number)
        and variable.type.integral
        and variable.name not in typed
    ]


def _guessed_inputs(process: Process) -> list[str]:
    parts = (part for s in process.scenarios for part in (s.guard, s.defines))
    return guessed_integers(process.inputs, process.pre, *parts)


def with_reals(process: Process) -> Process | None:
    """The process with reals for its `guessed_integers`, or None if it has none."""
    if not (names := _guessed_inputs(process)):
        return None
    inputs = (
        replace(variable, type=Number(integral=False)) if variable.name in names else variable
        for variable in process.inputs
    )
    return replace(process, decision=replace(process.decision, variables=tuple(inputs)))


def without_guessed_proofs(suite: Suite, of_reals: Suite) -> Suite:
    """What is infeasible in `suite` becomes undecided, unless it is so for reals too."""
    assert suite.process
    names = listed([f"`{name}`" for name in _guessed_inputs(suite.process)])
    reason = f"no whole numbers meet it, but a fraction may; declare {names}"
    possible = {o.id for o in of_reals.obligations if o.status != Status.INFEASIBLE}
    obligations = (
        replace(obligation, status=Status.UNDECIDED, reason=reason)
        if obligation.status == Status.INFEASIBLE and obligation.id in possible
        else obligation
        for obligation in suite.obligations
    )
    return replace(suite, obligations=tuple(obligations))
