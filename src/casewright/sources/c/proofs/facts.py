"""What is known of a unit before any of it is executed."""

from functools import cache, cached_property
from itertools import islice

from casewright.sources.c.building.unit import Unit
from casewright.sources.c.program.instructions import Procedure, Variable
from casewright.sources.c.proofs.call_graph import CallGraph
from casewright.sources.c.proofs.candidates import Candidates
from casewright.sources.c.proofs.float_model import float_model_of
from casewright.sources.c.proofs.flow_graph import FlowGraph
from casewright.sources.c.proofs.invariants import Invariant
from casewright.sources.c.proofs.places import Place, places_in
from casewright.sources.c.syntax.tree import Decision, Span

_MOST_PLACES = 24
_MOST_PAIRED_ATOMS = 20


class UnitFacts:
    def __init__(self, unit: Unit) -> None:
        self.unit, self.float_model = unit, float_model_of(unit)
        self._own_functions = set(unit.own_functions)
        self.graph = graph = CallGraph(unit)
        self.candidates_in = cache(lambda procedure: Candidates([procedure], graph.escapes))
        self.flow_graph = cache(lambda procedure: FlowGraph(procedure.body or ()))
        self.decisions, self.case_labels = cache(_decisions), cache(_case_labels)

    @cached_property
    def state_groups(self) -> list[list[Place]]:
        """The static state, in groups such that no function uses two."""
        graph, groups = self.graph, list[set[Variable]]()
        if any(effects.is_unmodelled for effects in graph.own.values()):
            return []
        state = [each for each in graph.statics if each not in graph.unchanged]
        for procedure in graph.procedures:
            used = {each for each in state if each in graph.own[procedure].used}
            joined = used.union(*(group for group in groups if group & used))
            groups = [*(group for group in groups if not group & used), joined]
        ordered = (sorted((places_in(v) for v in state if v in group), key=len) for group in groups)
        places = ([*islice((p for each in group for p in each), _MOST_PLACES)] for group in ordered)
        return [group for group in places if group]

    @cached_property
    def state_candidates(self) -> list[Invariant]:
        """The guesses at what holds between calls."""
        candidates: list[Invariant] = []
        for group in self.state_groups:
            variables = {place.extent.variable for place in group}
            own = self.graph.own
            users = (p for p in self.graph.procedures if not variables.isdisjoint(own[p].used))
            candidates += Candidates(users, self.graph.escapes).about(group, (), _MOST_PAIRED_ATOMS)
        return candidates

    def state_near(self, variables: dict[Variable, None]) -> list[Place]:
        """The places of each group that has one of these variables."""
        groups = (g for g in self.state_groups if any(p.extent.variable in variables for p in g))
        return [place for group in groups for place in group]

    def is_shared(self, procedure: Procedure) -> bool:
        """Whether it is in a header, so that other units can have it with their own static data."""
        return procedure.outline not in self._own_functions


def _decisions(procedure: Procedure) -> list[Decision]:
    return procedure.outline.decisions if procedure.outline else []


def _case_labels(procedure: Procedure) -> dict[int, Span]:
    """The `case` labels of a function, by where each starts."""
    statements = procedure.outline.body.walk() if procedure.outline else ()
    return {each.header.start: each.header for each in statements if each.kind == "case"}
