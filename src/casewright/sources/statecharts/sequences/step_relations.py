"""Whole steps of a test as relations between configurations, so that a search can leap a count."""

from dataclasses import replace

from casewright.solve.bdd import StateSet, TransitionRelation
from casewright.solve.bdd_relations import composed, repeated
from casewright.sources.statecharts.sequences.symbolic_steps import SymbolicSteps


def step_relations(symbolic: SymbolicSteps, allowed: StateSet) -> list[TransitionRelation] | None:
    """The relations of the steps that have `allowed` starts. None if they would be too large."""
    space, written = symbolic.space, [*symbolic.rules.start.updates]
    internal = space.union_of((group.relation for group in symbolic.own_steps), written)
    onward = repeated(space, replace(internal, holds=internal.holds & ~symbolic.pauses))
    pause = replace(internal, holds=internal.same & symbolic.pauses)
    if not (settling := onward and composed(space, onward, pause)):
        return None
    starts, steps = symbolic.starts(space.true) & allowed, list[TransitionRelation]()
    for stimulus, move in symbolic.first_moves():
        first = space.union_of([replace(move, holds=move.holds & stimulus & starts)], written)
        if not (step := composed(space, first, settling)):
            return None
        steps.append(replace(step, holds=symbolic.configurations(step.holds), top=0))
    waits = symbolic.waits.relations
    return [*steps, *(replace(wait, holds=symbolic.configurations(wait.holds)) for wait in waits)]
