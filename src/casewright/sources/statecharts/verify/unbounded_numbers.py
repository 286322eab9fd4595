"""A finite system with the same runs, in place of one whose numbers have only guessed ranges.

Every rewriting keeps which transitions can fire, and so the findings. It does not keep all the
values, so the names that a property reads have to be left alone.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Set
from dataclasses import replace

from casewright.core import expressions as exp
from casewright.core.definedness import may_fail
from casewright.core.expressions import Apply, Compare, Conditional, Const, Expr, Var, names_in
from casewright.core.printing import show
from casewright.core.types import Number
from casewright.core.values import is_number
from casewright.model.statecharts.semantics import (
    Action,
    Assign,
    If,
    StateVariable,
    without_assignments,
)
from casewright.sources.statecharts.semantics.components import (
    actions_of,
    read_by_actions,
    with_variables,
)
from casewright.sources.statecharts.semantics.system import System


def without_unread(system: System, kept: Collection[str]) -> System:
    """The system without the undeclared variables that calculate, and that no test depends on.

    They could only leave their guessed ranges. Those that the `kept` ones depend on stay too.
    """
    known, assigns = system.variables.all, actions_of(system, Assign)
    needed = {*kept, *names_in(*system.tests), *(name for name in known if known[name].declared)}
    unset = {name for name, var in known.items() if var.role == "input" and not var.declared}
    needed |= {a.variable for a in assigns if may_fail(_without_named_bits(a.value, unset))}
    while more := {*names_in(*(a.value for a in assigns if a.variable in needed))} - needed:
        needed |= more
    if not (unread := {a.variable for a in assigns if names_in(a.value)} - needed):
        return system
    needed |= {name for name in known if known[name].role == "variable"} - unread
    smaller = with_variables(system, (known[name] for name in known if name in needed))
    smaller.actions = {site: without_assignments(a, unread) for site, a in system.actions.items()}
    return smaller


def _without_named_bits(value: Expr, unset: Set[str]) -> Expr:
    """The value with 1 for each `1 << PIN` of an undeclared constant, which cannot overflow."""

    def bit(node: Expr) -> Expr | None:
        match node:
            case Apply("<<", (Const() as one, place)) if read := {*names_in(place)}:
                return one if read <= unset else None
            case Apply("fit", (shifted,)):
                return bit(shifted)
        return None

    return exp.rewritten(value, bit)


def without_guessed_ranges(system: System, kept: Collection[str]) -> System | None:
    """The system with fewer numbers that can leave their guessed ranges; None if none can go."""
    simpler = with_variables(system, system.variables.all.values())
    for name in _guessed(simpler, kept):
        _compare_by_sign(simpler, name)
    simpler = without_unread(simpler, kept)
    for name in _guessed(simpler, kept):
        _saturate(simpler, name)
    is_same = (simpler.guards, simpler.actions) == (system.guards, system.actions)
    return None if is_same else simpler


def _guessed(system: System, kept: Collection[str]) -> list[str]:
    known = (var for var in system.variables.all.values() if var.name not in kept)
    return [var.name for var in known if isinstance(var.type, Number) and not var.declared]


def _change_assignments(system: System, change: Callable[[Assign], Assign]) -> None:
    def changed(actions: Iterable[Action]) -> tuple[Action, ...]:
        result: list[Action] = []
        for action in actions:
            if isinstance(action, If):
                result.append(If(action.test, changed(action.then), changed(action.otherwise)))
            else:
                result.append(change(action) if isinstance(action, Assign) else action)
        return (*result,)

    system.actions = {site: changed(actions) for site, actions in system.actions.items()}


def _compare_by_sign(system: System, name: str) -> None:
    """Replaces an input that meets only one expression by the sign of their difference.

    Whatever that expression is, the environment can make the input less, equal or greater.
    """
    known = system.variables.all
    if known[name].role == "variable" or name in names_in(*read_by_actions(system)):
        return
    sources = defaultdict(set)
    for transition, guard in system.guards.items():
        for test in (test for test in exp.conditions_in(guard) if name in names_in(test)):
            sources[_other_side(test, name)].add(transition.source)
    other, *more = [*sources] or [None]
    if more or not other or may_fail(other) or not names_in(other):
        return
    # After a choice, one step could compare the input with two values of the expression.
    is_steady = all(known[read].role != "variable" for read in names_in(other) if read in known)
    if not (
        is_steady or len(sources[other]) == 1 or all(v.kind == "state" for v in sources[other])
    ):
        return
    sign = f"{name} against {show(other)}"

    def by_sign(node: Expr) -> Expr | None:
        if not (isinstance(node, Compare) and _other_side(node, name)):
            return None
        sides = (Var(sign), Const(0))
        return Compare(node.relation, *(sides if node.left == Var(name) else sides[::-1]))

    system.guards = {t: exp.rewritten(guard, by_sign) for t, guard in system.guards.items()}
    del known[name]
    known[sign] = StateVariable(sign, Number(True, -1, 1), "input", 0, False)


def _other_side(test: Expr, name: str) -> Expr | None:
    """The `e` of a comparison between a variable and `e`, if the variable is not in it."""
    if not isinstance(test, Compare):
        return None
    pairs = ((test.left, test.right), (test.right, test.left))
    return next((b for a, b in pairs if a == Var(name) and name not in names_in(b)), None)


def _saturate(system: System, name: str) -> None:
    """Stops a counter at the end of its range, if it moves one way and meets only constants."""
    variable, assigns = system.variables.all[name], actions_of(system, Assign)
    own = [assign.value for assign in assigns if assign.variable == name]
    steps = [_step(value, name) for value in own if not isinstance(value, Const)]
    tests = (t for test in system.tests for t in exp.conditions_in(test) if name in names_in(t))
    marks = [_other_side(test, name) for test in tests]
    is_copied = any(name in names_in(a.value) for a in assigns if a.variable != name)
    constants = [m.value for m in (*marks, *own) if isinstance(m, Const) and is_number(m.value)]
    if (
        is_copied
        or variable.role != "variable"
        or {*steps} not in ({1}, {-1})
        or not all(isinstance(m, Const) for m in marks)
    ):
        return
    assert isinstance(variable.type, Number) and is_number(variable.initial)
    low, high = (min([variable.initial, *constants]) - 1, max([variable.initial, *constants]) + 1)
    if not (variable.type.integral and isinstance(low, int) and isinstance(high, int)):
        return
    end = Const(high if steps[0] > 0 else low)

    def saturating(assign: Assign) -> Assign:
        is_past = Compare(">" if steps[0] > 0 else "<", assign.value, end)
        is_step = assign.variable == name and not isinstance(assign.value, Const)
        return Assign(name, Conditional(is_past, end, assign.value)) if is_step else assign

    _change_assignments(system, saturating)
    system.variables.all[name] = replace(variable, type=Number(True, low, high))


def _step(value: Expr, name: str) -> int:
    """1 if the value is the variable plus a positive constant, -1 if minus one, and otherwise 0."""
    match value:
        case Apply("+" | "-" as sign, (Var(counter), Const(int(size)))) if counter == name:
            return (1 if sign == "+" else -1) * (size > 0)
    return 0
