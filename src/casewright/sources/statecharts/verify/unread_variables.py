"""The variables on which nothing depends, such as statistics, so that a search can ignore them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain

from casewright.core import expressions as exp
from casewright.core.definedness import may_fail
from casewright.core.expressions import Apply, Conditional, Const, Expr, Var, names_in
from casewright.core.machine.numbers import MachineInteger
from casewright.core.types import ClosedScalar, Number
from casewright.model.statecharts.semantics import Action, Assign, If, StateVariable
from casewright.sources.statecharts.semantics.components import actions_of
from casewright.sources.statecharts.semantics.system import System


def unread_variables(
    system: System, named: Collection[str] = (), *, only_totals: bool = False
) -> set[str]:
    """The machine integers that cannot overflow and decide nothing, and those that they flow into.

    None is `named`. Without their assignments, the machines take just the same steps. *Totals*
    are counters, and flags that gather.
    """
    assigns = actions_of(system, Assign)
    known = system.variables.all
    sources = {assign.variable for assign in assigns}
    if only_totals:
        sources = {a.variable for a in assigns if _is_fed_back(a, ("+", "-", "*", "|", "^"))}
        sources -= {a.variable for a in assigns if _is_fed_back(a, ("&",))}
    needed = {*named, *names_in(*system.guards.values())}
    needed |= {a.variable for a in assigns if not _fits(a.value, known[a.variable].type, known)}
    flows_into = defaultdict[str, set[str]](set)
    for action, read in _dependencies(chain(*system.actions.values()), frozenset()):
        if isinstance(action, Assign):
            for name in read:
                flows_into[name].add(action.variable)
        else:
            needed |= read
    unread = set[str]()
    for source in sources - needed:
        reached = {source}
        while more := {later for name in reached for later in flows_into[name]} - reached:
            reached |= more
        unread |= reached if needed.isdisjoint(reached) else set()
    return unread


def _is_fed_back(assign: Assign, operators: Collection[str]) -> bool:
    """Whether the new value is calculated from the old one with one of the operators."""
    results = (n for n in exp.walk(assign.value) if isinstance(n, Apply) and n.name in operators)
    return assign.variable in names_in(*results)


def _fits(value: Expr, declared: ClosedScalar, known: Mapping[str, StateVariable]) -> bool:
    """Whether the value is plainly always one of a machine integer's."""
    if not (isinstance(declared, Number) and isinstance(declared.machine, MachineInteger)):
        return False
    if declared != Number.of_machine(declared.machine) or may_fail(value):
        return False
    match value:
        case Const(number):
            return number in declared
        case Var(name):
            return name in known and known[name].type == declared
        case Apply("convert", _, conversion):
            return bool(conversion.type == declared.machine)
        case Apply("|" | "^" | "&" as gate, operands):
            is_mask = gate == "&" and declared.low == 0
            return (any if is_mask else all)(_fits(part, declared, known) for part in operands)
        case Conditional(_, then, otherwise):
            return _fits(then, declared, known) and _fits(otherwise, declared, known)
    return False


def _dependencies(
    actions: Iterable[Action], tested: frozenset[str]
) -> Iterator[tuple[Action, frozenset[str]]]:
    """Each plain action, with the names that its value and the tests around it read."""
    for action in actions:
        if isinstance(action, If):
            inner = (*action.then, *action.otherwise)
            yield from _dependencies(inner, tested.union(names_in(action.test)))
        else:
            yield action, tested.union(names_in(action.value) if isinstance(action, Assign) else ())
