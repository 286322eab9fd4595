"""Says in words what goes wrong for a witness."""

from casewright.core.evaluate import attempt
from casewright.core.expressions import (
    UNDEFINED,
    Binding,
    Call,
    Compare,
    Conditional,
    Defined,
    Expr,
    Operation,
    Var,
    children,
    conjunction,
    conjuncts,
    names_in,
    unbound_in,
    walk,
)
from casewright.core.values import Inputs, Value, listed, show_value
from casewright.model.decisions import Assumption
from casewright.model.processes import Process, Scenario
from casewright.runtime.deadline import Deadline
from casewright.solve.smt import Impossible, Unsettled
from casewright.sources.sofl.results import Relation

_CAUSES = {
    "map": "gives one key two values",
    "lookup": "looks up a key that the map lacks",
    "index": "is out of range",
    "slice": "is out of range",
    "inverse": "inverts a map that is not one-to-one",
    **dict.fromkeys(("hd", "tl", "get", "dinter"), "is applied to an empty collection"),
    **dict.fromkeys(("div", "rem", "mod"), "divides by zero"),
}


def _culprit(expr: Expr, values: Inputs) -> Expr | None:
    """An innermost part that has no value, among those whose variables are known."""
    known = values.keys() >= {*names_in(expr)} and not unbound_in(expr)
    if known and attempt(expr, values) is not None:
        return None
    parts = children(expr)
    if known and isinstance(expr, Conditional) and (test := attempt(expr.test, values)) is not None:
        parts = (expr.then if test else expr.otherwise,)
        parts = children(expr.test) if isinstance(expr.test, Defined) and not test else parts
    inner = (_culprit(part, values) for part in parts if part != UNDEFINED)
    return next(filter(None, inner), expr if known else None)


def undefined_part(expr: Expr, values: Inputs, process: Process) -> str:
    part = _culprit(expr, values) or expr
    cause = "is undefined"
    if isinstance(part, Binding) and part.kind == "map":
        cause = "gives one key two values, or has a part that is undefined"
    if isinstance(part, Operation):
        cause = _CAUSES.get(part.name, cause)
        if part.name == "as":
            value = attempt(part.arguments[0], values)
            cause = (
                cause if value is None else f"is {show_value(value)}, and not of type {part.detail}"
            )
    return f"`{process.show(part)}` {cause}"


def _equations(scenario: Scenario, inputs: Inputs) -> dict[str, Value]:
    """The inputs, and the outputs that follow from them by plain equations."""
    values = dict(inputs)
    for conjunct in conjuncts(scenario.defines) * 2:
        if isinstance(conjunct, Compare) and conjunct.relation == "=":
            target = (
                conjunct.left.arguments[0]
                if isinstance(conjunct.left, Operation) and conjunct.left.name == "as"
                else conjunct.left
            )
            known = values.keys() >= {*names_in(conjunct.right)}
            if (
                isinstance(target, Var)
                and known
                and (value := attempt(conjunct.right, values)) is not None
            ):
                values.setdefault(target.name, value)
    return values


def no_result(
    relation: Relation, scenario: Scenario, inputs: Inputs, process: Process, deadline: Deadline
) -> tuple[str, str]:
    """The code of the finding, and its reason."""
    values = _equations(scenario, inputs)
    for name, declared in scenario.types.items():
        if name in values and values[name] not in declared:
            return (
                "infeasible",
                f"`{name}` would be {show_value(values[name])}, which is not of type {declared}",
            )
    if relation.free_in():
        undefined = _culprit(scenario.defines, values) is not None
    else:
        undefined = attempt(relation.some(), inputs) is None
    if undefined:
        return "undefined", undefined_part(scenario.defines, values, process)
    parts = conjuncts(scenario.defines) + conjuncts(scenario.besides)
    false = (
        part
        for part in parts
        if values.keys() >= {*names_in(part)} and attempt(part, values) is False
    )
    if part := next(false, None):
        outputs = [
            f"`{name} = {show_value(values[name])}`"
            for name in names_in(part)
            if name in scenario.types
        ]
        broken = (
            "break an invariant of its type"
            if _is_narrowing(part)
            else f"make `{process.show(part)}` false"
        )
        return "infeasible", f"{listed(outputs) or 'it'} would {broken}"
    return "infeasible", f"no result satisfies `{process.show(conjunction(*parts))}`"


def _is_narrowing(fact: Expr) -> bool:
    called = (node.function for node in walk(fact) if isinstance(node, Call))
    return any(
        function.name == f"is_{own}" for function in called for own in function.parameters.values()
    )


def breach(
    invariant: Assumption,
    scenario: Scenario,
    after: Inputs | Impossible | Unsettled,
    process: Process,
) -> str:
    stores = [name for name in names_in(invariant.expr) if name in scenario.types]
    if free := [
        f"`{name}`" for name in stores if name not in names_in(scenario.defines, scenario.besides)
    ]:
        return f", since it leaves {listed(free)} unconstrained"
    if isinstance(after, Impossible | Unsettled):
        return ""
    return (
        ", with "
        + listed([f"`{name} = {show_value(after[name])}`" for name in stores])
        + " afterwards"
    )
