"""Whether the types and queues that were guessed can have cut the runs of a system short."""

from collections import defaultdict
from collections.abc import Iterable

from casewright.core.expressions import Compare, Const, Expr, Var, names_in, rewritten
from casewright.core.types import Boolean
from casewright.model.statecharts.designs import Assign
from casewright.solve.bdd import Set
from casewright.sources.statecharts.declarations import Declarations
from casewright.sources.statecharts.system import System
from casewright.sources.statecharts.verify.model import Model
from casewright.sources.statecharts.verify.rules import Block


def assumed(system: System, declarations: Declarations) -> list[str]:
    """The declarations that stand in for those that were not given."""
    guessed = (each for each in system.quantities.all.values() if not each.declared)
    queues = sorted({receiver for _, receiver in system.sent} - declarations.queues.keys())
    return [
        *(e.declaration for e in guessed if (e.role, e.type) != ("unknown", Boolean())),
        *(f"queue {queue} {system.queues[queue]}" for queue in queues),
    ]


def blocks(model: Model, *codes: str) -> dict[tuple[str, Block], Set]:
    """For each machine and what holds it up: the reachable states in which it does.

    What holds up a start is put down to the first machine, in the starts that remain.
    """
    places, rules = defaultdict(list), model.rules
    for rule in rules.all:
        for block, when in (block for block in rule.blocks if block[0].code in codes):
            places[rule.machine or "", block].append(model.encoding.possible(when))
    anywhere = {key: model.space.any(own) for key, own in places.items()}
    found = {key: own & model.reachable for key, own in anywhere.items() if own.satisfiable()}
    for block, when in (block for block in rules.start.blocks if block[0].code in codes):
        if (model.encoding.possible(when) & model.encoding.valid(rules.inputs)).satisfiable():
            found[next(iter(rules.queues)), block] = model.initial
    return {key: states for key, states in found.items() if states.satisfiable()}


def doubt(model: Model, system: System, predicates: Iterable[Expr] = ()) -> str | None:
    """Why, and what to do. An input's guessed type is enough only to meet the guards' constants."""
    known = system.quantities.all
    guessed = {n for n, e in known.items() if not e.declared and e.type != Boolean()}
    actions = (each for own in system.actions.values() for each in own)
    stored = (action.value for action in actions if isinstance(action, Assign))
    guards = (rewritten(each, _without_constant_test) for each in system.guards.values())
    for name in names_in(*stored, *guards, *predicates):
        if name in guessed and known[name].role != "variable":
            return f"too little is known of `{name}`; declare it, as in {known[name].declaration}"
    for _, (_, name) in blocks(model, "overflow") if guessed else ():
        if name in guessed:
            return f"`{name}` can leave {known[name].type}, which is assumed; declare it"
    for _, (_, name) in blocks(model, "queue") if system.unbounded else ():
        if name in system.unbounded:
            return system.outgrown(name)
    return None


def _without_constant_test(node: Expr) -> Expr | None:
    is_test = isinstance(node, Compare) and {type(node.left), type(node.right)} == {Var, Const}
    return Const(True) if is_test else None
