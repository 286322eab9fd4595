"""Explains in words why a witness leads to an undefined value, no result or a broken invariant."""

from casewright.core import expressions as exp
from casewright.core.diagnostics import Place
from casewright.core.evaluate import try_evaluate
from casewright.core.values import Inputs, Value, listed, show_value
from casewright.model.decisions import Assumption
from casewright.model.findings import Finding
from casewright.model.processes import Process, Scenario
from casewright.solve.smt import Inconclusive, Unsat
from casewright.sources.sofl.analysis.result_solver import ResultRelation, Solution
from casewright.sources.sofl.semantics.finite_domains import without_cast

_CAUSES = {
    "map": "gives one key two values",
    "lookup": "looks up a key that the map lacks",
    "index": "is out of range",
    "slice": "is out of range",
    "inverse": "inverts a map that is not one-to-one",
    **dict.fromkeys(("hd", "tl", "get", "dinter"), "is applied to an empty collection"),
    **dict.fromkeys(("div", "rem", "mod"), "divides by zero"),
}


def _undefined_part(expr: exp.Expr, values: Inputs) -> exp.Expr | None:
    """An innermost part that has no value, among those whose variables are known."""
    known = values.keys() >= {*exp.names_in(expr)} and not exp.unbound_in(expr)
    if known and try_evaluate(expr, values) is not None:
        return None
    parts = exp.children(expr)
    if (
        known
        and isinstance(expr, exp.Conditional)
        and (test := try_evaluate(expr.test, values)) is not None
    ):
        parts = (expr.then if test else expr.otherwise,)
        if isinstance(expr.test, exp.Defined) and not test:
            parts = exp.children(expr.test)
    inner = (_undefined_part(part, values) for part in parts if part != exp.UNDEFINED)
    return next(filter(None, inner), expr if known else None)


def describe_undefined(expr: exp.Expr, values: Inputs, process: Process) -> str:
    """The part of an expression that is undefined for the values, and why, as a phrase."""
    part = _undefined_part(expr, values) or expr
    cause = "is undefined"
    if isinstance(part, exp.Binding) and part.kind == "map":
        cause = "gives one key two values, or has a part that is undefined"
    if isinstance(part, exp.Apply):
        cause = _CAUSES.get(part.name, cause)
        if part.name == "as" and (value := try_evaluate(part.arguments[0], values)) is not None:
            cause = f"is {show_value(value)}, and not of type {part.detail}"
    return f"`{process.show(part)}` {cause}"


def _equated_values(scenario: Scenario, inputs: Inputs) -> dict[str, Value]:
    """The inputs, and the outputs that follow from them by plain equations."""
    values = dict(inputs)
    for conjunct in exp.conjuncts(scenario.defines) * 2:
        if isinstance(conjunct, exp.Compare) and conjunct.relation == "=":
            target = without_cast(conjunct.left)
            known = {*exp.names_in(conjunct.right)} <= {*values}
            value = try_evaluate(conjunct.right, values) if known else None
            if isinstance(target, exp.Var) and value is not None:
                values.setdefault(target.name, value)
    return values


def no_result(
    relation: ResultRelation, scenario: Scenario, inputs: Inputs, process: Process
) -> tuple[str, str]:
    """Why the scenario has no result for the inputs: the code of the finding, and its reason."""
    values = _equated_values(scenario, inputs)
    for name, declared in scenario.types.items():
        if name in values and values[name] not in declared:
            shown = show_value(values[name])
            return "infeasible", f"`{name}` would be {shown}, which is not of type {declared}"
    if relation.loose_in():
        undefined = _undefined_part(scenario.defines, values) is not None
    else:
        undefined = try_evaluate(relation.exists(), inputs) is None
    if undefined:
        return "undefined", describe_undefined(scenario.defines, values, process)
    parts = exp.conjuncts(scenario.defines) + exp.conjuncts(scenario.constraints)
    for part in parts:
        if values.keys() >= {*exp.names_in(part)} and try_evaluate(part, values) is False:
            outputs = {name: values[name] for name in exp.names_in(part) if name in scenario.types}
            broken = f"make `{process.show(part)}` false"
            broken = "break an invariant of its type" if _is_type_invariant(part) else broken
            return "infeasible", f"{show_equations(outputs) or 'it'} would {broken}"
    return "infeasible", f"no result satisfies `{process.show(exp.conjunction(*parts))}`"


def _is_type_invariant(fact: exp.Expr) -> bool:
    called = (node.function for node in exp.walk(fact) if isinstance(node, exp.Call))
    return any(f.name == f"is_{declared}" for f in called for declared in f.parameters.values())


def undecided_finding(process: Process, message: str, place: Place) -> Finding:
    return Finding(
        code="undecided", severity="warning", subject=process.subject, message=message, place=place
    )


def show_equations(values: Inputs) -> str:
    """The values as a list in words, such as "`x = 1` and `y = 2`"."""
    return listed([f"`{name} = {show_value(value)}`" for name, value in values.items()])


def describe_violation(invariant: Assumption, scenario: Scenario, after: Solution) -> str:
    """How the result `after` breaks the invariant, as the end of a sentence; empty if not known."""
    stores = [name for name in exp.names_in(invariant.expr) if name in scenario.types]
    constrained = exp.names_in(scenario.defines, scenario.constraints)
    if free := [f"`{name}`" for name in stores if name not in constrained]:
        return f", since it leaves {listed(free)} unconstrained"
    if isinstance(after, Unsat | Inconclusive):
        return ""
    return f", with {show_equations({name: after[name] for name in stores})} afterwards"
