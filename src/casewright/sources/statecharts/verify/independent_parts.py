"""The parts of a system that share nothing but time, and so can be verified one by one.

The timers of several parts stay in phase, which makes the states of the whole intricate to no end.
A part has the same runs alone as beside the others, as long as those cannot bring time to a stop.
"""

from collections.abc import Collection, Iterable, Sequence

from casewright.core.expressions import Expr, names_in
from casewright.sources.statecharts.semantics.components import machine_groups, subsystem
from casewright.sources.statecharts.semantics.guarded_moves import reduce_system
from casewright.sources.statecharts.semantics.system import System
from casewright.sources.statecharts.verify.predicates import PredicateReader
from casewright.sources.statecharts.verify.step_rules import passing_message, sent_flag
from casewright.sources.statecharts.verify.symbolic_model import SymbolicModel

Part = tuple[str, ...]
"""The names of some machines."""


def timed_parts(system: System) -> dict[Part, set[str]]:
    """The parts, each with the variables and flags that are its own. There are none or several.

    Each has a timer, since time has to go on in it. Machines without one belong to the first.
    """
    timed = {timer.machine for timer in system.clocks.due}
    groups = machine_groups(system) if len(timed) > 1 else []
    parts = [group for group in groups if timed.intersection(group)]
    if len(parts) < 2:
        return {}
    parts[0] += (machine for group in groups if timed.isdisjoint(group) for machine in group)
    return {(*part,): _names_of(part_system(system, part)) for part in parts}


def part_system(system: System, machines: Collection[str]) -> System:
    part = subsystem(system, machines)
    part.timers_lapse = system.timers_lapse
    return part


def _names_of(system: System) -> set[str]:
    reduced, charts = reduce_system(system), system.charts.items()
    passing = (passing_message(name, vertex) for name, c in charts for vertex in c.vertices)
    messages = (*PredicateReader(system, reduced).messages, *passing)
    return {*reduced.initial, *map(sent_flag, messages)}


def machines_named(parts: dict[Part, set[str]], predicates: Iterable[Expr]) -> Part:
    """The machines of the parts of which some predicates speak."""
    names = {*names_in(*predicates)}
    return (*(machine for part in parts if names & parts[part] for machine in part),)


def sees_other_steps(model: SymbolicModel, predicates: Sequence[Expr]) -> bool:
    """Whether a step of another part can change a predicate, where the model itself cannot pause.

    Any step lowers the flags, and lets the inputs change.
    """
    rules, space = model.rules, model.space
    if rules.inputs and any(group.event for group in model.machine_fairness):
        return True  # The inputs may disable a fair event for a moment.
    if {*names_in(*predicates)}.isdisjoint([*rules.flags, *rules.inputs]):
        return False
    step = model.encoding.relation(model.stutter, space.true)
    valid, busy = model.encoding.valid(rules.inputs), model.reachable & ~model.stable
    sides = (side for holds in map(model.encoding.truth, predicates) for side in (holds, ~holds))
    changing = (side & step.backward(model.any_inputs(valid & ~side)) for side in sides)
    return (busy & space.any(changing)).satisfiable()
