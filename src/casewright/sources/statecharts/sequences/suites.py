"""Builds the suite of each machine: generated, completed, or only scored. They share sequences."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from casewright.core.expressions import TRUE
from casewright.core.typecheck.math_functions import notes_on_calls
from casewright.core.values import counted, listed
from casewright.logic.boolean_structure import Structure
from casewright.logic.criteria import CRITERIA
from casewright.logic.generation.suite_builder import with_status
from casewright.logic.goals import Goal
from casewright.logic.vector_table import VectorTable
from casewright.model.decisions import Decision
from casewright.model.statecharts.diagrams import Transition, Vertex
from casewright.model.suites import Case, Obligation, Status, Suite
from casewright.runtime.deadline import CUT_SHORT, StageTimer
from casewright.sources.statecharts.semantics.charts import Chart
from casewright.sources.statecharts.semantics.implied_transitions import repetition_of
from casewright.sources.statecharts.sequences import coverage_items as items
from casewright.sources.statecharts.sequences import search
from casewright.sources.statecharts.sequences.coverage_items import Evaluated, Structural
from casewright.sources.statecharts.sequences.guard_decisions import guard_decisions
from casewright.sources.statecharts.sequences.sequence_replay import SequenceReplay, replay_walk
from casewright.sources.statecharts.sequences.simulator import Simulator
from casewright.sources.statecharts.sequences.structural_criteria import (
    ItemObligation,
    structural_obligations,
    transition_ids,
)
from casewright.sources.statecharts.sequences.test_model import TestModel
from casewright.sources.statecharts.sequences.tolerances import EXACT

UNOBSERVABLE = "the runs that meet it cannot be told from others that the model allows"


StepId = tuple[str, int]
"""The id of a case, and the index of one of its steps."""


class _OpenObligation(NamedTuple):
    """An obligation whose status is not known yet."""

    id: str
    text: str
    need: Structural | Goal
    transition: Transition | None = None
    """The transition whose guard it is about, if it needs a goal."""

    @property
    def is_early(self) -> bool:
        """Whether it is met by the step before a timeout, and so depends on the next step too."""
        return isinstance(self.need, items.TimedOut) and self.need.aspect == "early"

    def drawn(self, chart: Chart) -> Transition | Vertex | None:
        part = self.transition if isinstance(self.need, Goal) else items.element_of(self.need)
        if isinstance(part, Vertex):
            return chart.drawn_vertex[part]
        return part and chart.drawn_transition[part]


class _CoveredItems:
    """The items that some sequences cover, and where. Steps sure to be reached come first."""

    def __init__(self, replays: Mapping[str, SequenceReplay], simulator: Simulator) -> None:
        self._guards, self._places = simulator.guards, dict[items.Item, StepId]()
        for is_sure in (True, False):
            for id, replay in replays.items():
                uncertain = replay.first_uncertain
                for item, step in sorted(replay.sure.items(), key=lambda pair: -_nearness(pair[0])):
                    plain = replace(item, boundaries=0) if isinstance(item, Evaluated) else item
                    is_reached = uncertain is None or step < uncertain
                    if is_sure == (is_reached and replay.steps[step].is_certain):
                        self._places.setdefault(plain, (id, step))
        self._vectors = search.vectors_in(self._places)

    def places(self, obligation: _OpenObligation) -> list[StepId]:
        """The step that meets an obligation, or the two steps of an independence pair."""
        need, transition = obligation.need, obligation.transition
        if isinstance(need, items.TimedOut):
            places = [self._places[item] for item in need.variants if item in self._places]
            return [(id, step - obligation.is_early) for id, step in places[:1]]
        if not isinstance(need, Goal):
            return [self._places[need]] if need in self._places else []
        assert transition
        vectors = self._vectors.get(transition, ())
        table = VectorTable(vectors, len(self._guards[transition].atoms))
        rows = table.closest_rows_for(need.query)
        return [self._places[Evaluated(transition, vectors[row])] for row in rows or ()]


def _nearness(item: items.Item) -> int:
    return item.boundaries.bit_count() if isinstance(item, Evaluated) else 0


class MachineSuites:
    """Builds the suites of machines that run together."""

    def __init__(
        self, model: TestModel, machines: Sequence[str], options: search.SequenceOptions
    ) -> None:
        self._model, self._options = model, options
        self._charts = [model.charts[machine] for machine in machines]
        self._structural: dict[Chart, list[ItemObligation]] = {}
        self._ids, guards = dict[Transition, str](), dict[Transition, Structure]()
        for chart in self._charts:
            asked = structural_obligations(chart, model, options.criterion, options.invalid)
            asked = (
                o for o in asked if options.durations or not isinstance(o.item, items.TimedOut)
            )
            self._structural[chart] = [o._replace(id=self._id(chart, o.id)) for o in asked]
            self._ids |= {t: self._id(chart, id) for t, id in transition_ids(chart).items()}
            if logic := CRITERIA.get(options.criterion):
                guards |= guard_decisions(chart, model.system, orders=logic.orders)
        self.simulator = Simulator(model, model.unbounded, guards)

    def _id(self, chart: Chart, id: str) -> str:
        return f"{chart.name}.{id}" if len(self._model.charts) > 1 else id

    def quotation(self, machine: str, obligation: str) -> str | None:
        """The transition or the state that an obligation is about, as a justification quotes it."""
        structural = self._structural[self._model.charts[machine]]
        if item := {o.id: o.item for o in structural}.get(obligation):
            return part.name if isinstance(part := items.element_of(item), Vertex) else str(part)
        owners = (t for t, id in self._ids.items() if obligation.startswith(f"{id}."))
        return next(map(str, owners), None)

    def suites(
        self,
        given: Mapping[str, SequenceReplay],
        justified: Mapping[str, str],
        ids: Iterator[str],
        clock: StageTimer,
        *,
        scored: bool,
    ) -> Iterator[Suite]:
        """A suite for each machine. `ids` are for new cases, only suggested if `scored`."""
        result = self._search(given, justified, clock)
        new = {next(ids): replay_walk(self.simulator, walk) for walk in result.walks if walk}
        every = _CoveredItems(replays := {**given, **new}, self.simulator)
        counting = _CoveredItems(given, self.simulator) if scored else every
        for chart in self._charts:
            covers, obligations = defaultdict[StepId, list[str]](list), []
            for wanted in self._obligations(chart, result):
                id, text, need, drawn = wanted.id, wanted.text, wanted.need, wanted.drawn(chart)
                places = (met := counting.places(wanted)) or every.places(wanted)
                judged = with_status(
                    Obligation(id=id, text=text, status=Status.UNDECIDED, about=drawn),
                    cases=(*dict.fromkeys(id for id, _ in met),),
                    suggested=(*dict.fromkeys(id for id, _ in places),),
                    infeasible=None if places else result.infeasible.get(need),
                    justified=justified,
                    why_undecided=result.undecided.get(need) or result.failure or UNOBSERVABLE,
                )
                last = [(case, step + wanted.is_early) for case, step in met]
                obligations.append(judged if scored else with_proviso(judged, last, replays))
                for place in dict.fromkeys(places) if judged.cases + judged.suggested else ():
                    covers[place].append(id)
            old = [case_of(id, replay, covers, given=True) for id, replay in given.items()]
            cases = (case_of(id, replay, covers) for id, replay in new.items())
            added = (*(case for case in cases if case.covers),)
            yield Suite(
                decision=self._decision(chart),
                criterion=self._options.criterion,
                cases=(*old, *(() if scored else added)),
                additions=added if scored else (),
                obligations=(*obligations,),
                lower_bound=min(1, len(old)) if scored else len(old) + min(1, len(added)),
                notes=(*self._notes(chart, result), *_tolerance_notes(given)),
            )

    def _search(
        self, given: Mapping[str, SequenceReplay], justified: Mapping[str, str], clock: StageTimer
    ) -> search.SearchResult:
        ids = {o.item: o.id for chart in self._charts for o in self._structural[chart]}

        def is_justified(need: Structural | tuple[Transition, str]) -> bool:
            id = f"{self._ids[need[0]]}.{need[1]}" if isinstance(need, tuple) else ids[need]
            return id in justified

        known = {item for replay in given.values() for item in replay.sure}
        reduced = self.simulator
        if self._model.irrelevant:
            reduced = Simulator(self._model, self._model.reduced, self.simulator.guards)
        return search.SequenceSearch(reduced, self._options, is_justified, clock).run([*ids], known)

    def _obligations(self, chart: Chart, result: search.SearchResult) -> Iterator[_OpenObligation]:
        """A machine's obligations, with those of each guard after those of its transition."""
        structural = self._structural[chart]
        taking = (items.Taken, items.TimedOut)
        last = {o.item.transition: o for o in structural if isinstance(o.item, taking)}
        guarded = {last[transition]: transition for transition in last.keys() & result.demands}
        for obligation in structural:
            yield _OpenObligation(*obligation)
            if transition := guarded.get(obligation):
                for goal in result.demands[transition].goals:
                    id, text = self._ids[transition], f"in `{transition}`, {goal.text}"
                    yield _OpenObligation(f"{id}.{goal.id}", text, goal, transition)

    def _notes(self, chart: Chart, result: search.SearchResult) -> Iterator[str]:
        model, ids = self._model, {t: self._ids[t] for t in chart.transitions if t in self._ids}
        for transition in filter(result.demands.__contains__, chart.transitions):
            yield from (f"{ids[transition]}: {note}" for note in result.demands[transition].notes)
        for transition, id in ids.items():
            notes = notes_on_calls([model.system.guards[transition]])
            yield from (f"{id}: {note}" for note in notes)
        unseen = (t for t in ids if t in chart.drawn_transition and model.is_invisible(t))
        if names := [ids[t] for t in unseen if not model.timing.is_restart(t)]:
            yield f"No test can see whether the code takes {listed(names)}, which changes nothing."
        if names := sorted({f"`{event}`" for vertex in chart.vertices for event in vertex.defers}):
            yield f"No obligation asks that {listed(names)} be deferred."
        timers = (t for t in model.timing.clocks.timers if t.machine == chart.name)
        if names := sorted({f"`{timer.event}`" for timer in timers if timer.seconds is None}):
            yield f"No duration is known for {listed(names)}, which a test sends as an event."
        is_timed = any(timer.machine == chart.name for timer in model.timing.clocks.due)
        if is_timed and not self._options.durations:
            yield "The durations of timers are not scored, since no recorded step has a time."
        if model.assumed:
            yield f"It assumes that {model.assumed}. Declare these in the .ctl file."
        repeating = (v for v in chart.vertices if repetition_of(v) in model.system.listeners)
        if names := [f"`{repetition_of(state)}`" for state in repeating]:
            yield f"An activity runs once on entry, and once more on each step {listed(names)}."
        if result.cut_short:
            yield CUT_SHORT

    def _decision(self, chart: Chart) -> Decision:
        states = counted(sum(vertex.kind == "state" for vertex in chart.drawn_vertex), "state")
        text = f"{states}, {counted(len(transition_ids(chart)), 'transition')}"
        inputs = self._model.input_variables
        return Decision(chart.name, text, TRUE, inputs, place=chart.drawing.place)


def _tolerance_notes(given: Mapping[str, SequenceReplay]) -> set[str]:
    allowed = (r.tolerance for r in given.values() if r.tolerance not in (None, EXACT))
    return {f"A recorded timeout counts as on time within {tolerance}." for tolerance in allowed}


def with_proviso(
    obligation: Obligation, places: Sequence[StepId], replays: Mapping[str, SequenceReplay]
) -> Obligation:
    """The obligation, with a note if its step comes after one that may have another outcome."""
    for id, step in places:
        if (first := replays[id].doubt_of(step)) is not None:
            reason = f"only if the outcomes are those expected, from step {first} of {id} on"
            if replays[id].steps[first].rejoins:
                reason = f"only if the outputs of step {first} of {id} are those expected"
            return replace(obligation, reason=reason)
    return obligation


def case_of(
    id: str, replay: SequenceReplay, covers: Mapping[StepId, Sequence[str]], *, given: bool = False
) -> Case:
    """A replayed sequence as a case, with the obligations that each of its steps covers."""
    steps = [replace(s, covers=(*covers.get((id, i), ()),)) for i, s in enumerate(replay.steps)]
    return Case(
        id=id,
        inputs={},
        expected={},
        covers=(*dict.fromkeys(id for step in steps for id in step.covers),),
        given=given,
        counts=not replay.departure,
        steps=(*steps,),
    )
