"""Whether the types and queues that were guessed can have cut the runs of a system short."""

from collections import defaultdict
from collections.abc import Iterable

from casewright.core.expressions import Apply, Compare, Const, Expr, Var, names_in, rewritten
from casewright.core.types import Boolean
from casewright.core.values import listed
from casewright.model.statecharts.semantics import Assign
from casewright.solve.bdd import StateSet
from casewright.sources.statecharts.readers.ctl_file import CtlDeclarations
from casewright.sources.statecharts.semantics.components import actions_of
from casewright.sources.statecharts.semantics.system import System
from casewright.sources.statecharts.verify.step_rules import StepBound
from casewright.sources.statecharts.verify.symbolic_model import SymbolicModel


def assumption_notes(system: System, declarations: CtlDeclarations) -> list[str]:
    """The notes on every verdict that say what was assumed, since it was not declared."""
    notes = []
    if lines := [f"`{line}`" for line in _assumed_declarations(system, declarations)]:
        notes.append(f"it assumes {listed(lines)}")
    if events := _internal_events(system):
        named = listed([f"`{event}`" for event in events])
        advice = f"otherwise declare `event {events[0]}`" + " and so on" * bool(events[1:])
        notes.append(f"it assumes that only the machines send {named}; {advice}")
    return notes


def _internal_events(system: System) -> list[str]:
    """The triggers that a machine sends, and that are therefore taken not to come from outside."""
    heard = [pair for pair in system.sent if pair[1] in system.listeners.get(pair[0], ())]
    outside = {machine: {*system.outside_events(machine)} for machine in {to for _, to in heard}}
    events = {event for event, machine in heard if event not in outside[machine]}
    return sorted(event for event in events if not event.startswith("done."))


def _assumed_declarations(system: System, declarations: CtlDeclarations) -> list[str]:
    """The declarations that stand in for those that were not given."""
    known = (v for v in system.variables.all.values() if v.name not in system.hidden_variables)
    guessed = (variable for variable in known if not variable.declared)
    types = [v.declaration for v in guessed if (v.role, v.type) != ("unknown", Boolean())]
    queues = sorted({receiver for _, receiver in system.sent} - declarations.queues.keys())
    return types + [f"queue {queue} {system.queues[queue]}" for queue in queues]


def blocking_states(model: SymbolicModel, *codes: str) -> dict[tuple[str, StepBound], StateSet]:
    """The reachable states in which a step is blocked, by its machine and the bound that blocks it.

    A blocked start is put down to the first machine, in the initial states that remain.
    """
    places, rules = defaultdict(list), model.rules
    for rule in rules.all:
        for bound, when in (pair for pair in rule.blocks if pair[0].code in codes):
            places[rule.machine or "", bound].append(model.encoding.possible(when))
    anywhere = {key: model.space.any(parts) for key, parts in places.items()}
    blocked = {key: part & model.reachable for key, part in anywhere.items() if part.satisfiable()}
    for bound, when in (pair for pair in rules.start.blocks if pair[0].code in codes):
        if (model.encoding.possible(when) & model.encoding.valid(rules.inputs)).satisfiable():
            blocked[next(iter(rules.queues)), bound] = model.initial
    return {key: states for key, states in blocked.items() if model.is_reached(states)}


def incompleteness(
    model: SymbolicModel, system: System, predicates: Iterable[Expr] = ()
) -> str | None:
    """Why guessed types, queue lengths or a `Stop` may hide runs, with advice; else None.

    An input's guessed type is enough only to meet the constants in the guards.
    """
    for _, (_, why) in blocking_states(model, "unmodelled"):
        return why
    known = system.variables.all
    guessed = {name for name in known if not known[name].declared and known[name].type != Boolean()}
    stored = (assign.value for assign in actions_of(system, Assign))
    guards = (rewritten(test, _without_constant_test) for test in system.tests)
    for name in names_in(*stored, *guards, *predicates):
        if name in guessed and known[name].role != "variable":
            return f"too little is known of `{name}`; declare it, as in {known[name].declaration}"
    for _, (_, name) in blocking_states(model, "overflow") if guessed else ():
        if name in guessed:
            return f"`{name}` can leave {known[name].type}, which is assumed; declare it"
    for _, (_, name) in blocking_states(model, "queue") if system.unbounded else ():
        if name in system.unbounded:
            return system.queue_bound_reason(name)
    return None


def _without_constant_test(node: Expr) -> Expr | None:
    """True in place of a comparison of a variable, or of its bits under a mask, with a constant."""
    match node:
        case Compare(_, Apply("&", (Var(), Const(int(mask)))), Const()) if mask >= 0:
            return Const(True)
    is_test = isinstance(node, Compare) and {type(node.left), type(node.right)} == {Var, Const}
    return Const(True) if is_test else None
