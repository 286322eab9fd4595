"""For each machine, a suite: generated, completed, or only scored. They share their sequences."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from casewright.core.expressions import TRUE
from casewright.core.typecheck.functions import notes_on_calls
from casewright.core.values import counted, listed
from casewright.logic.criteria import CRITERIA
from casewright.logic.goals import Goal
from casewright.logic.table import Table
from casewright.logic.work import settled
from casewright.model.decisions import Decision
from casewright.model.statecharts.diagrams import Transition, Vertex
from casewright.model.suites import Case, Obligation, Status, Suite
from casewright.runtime.deadline import CUT_SHORT, Clock
from casewright.sources.statecharts.charts import Chart
from casewright.sources.statecharts.phrases import has_bit_operations
from casewright.sources.statecharts.sequences.checklist import entries, transition_ids
from casewright.sources.statecharts.sequences.facts import Fact, Plain, Read, Took, about
from casewright.sources.statecharts.sequences.following import Course, cue_of, follow
from casewright.sources.statecharts.sequences.guards import guards_of
from casewright.sources.statecharts.sequences.player import Player
from casewright.sources.statecharts.sequences.rig import Rig
from casewright.sources.statecharts.sequences.search import Found, Survey, Wishes, vectors_in

UNSEEN = "the runs that meet it cannot be told from others that the model allows"


Where = tuple[str, int]
"""A case, and one of its steps."""


class _Item(NamedTuple):
    """An obligation whose fate is not known yet."""

    id: str
    text: str
    need: Plain | Goal
    transition: Transition | None = None
    """Of a goal."""

    def drawn(self, chart: Chart) -> Transition | Vertex | None:
        part = self.transition if isinstance(self.need, Goal) else about(self.need)
        return chart.drawn_from[part] if isinstance(part, Vertex) else part and chart.drawn_as[part]


class _Shown:
    """What some sequences show, and where. Steps that are sure to be reached come first."""

    def __init__(self, courses: Mapping[str, Course], player: Player) -> None:
        self._guards, self._places = player.guards, dict[Fact, Where]()
        for is_sure in (True, False):
            for id, course in courses.items():
                fork = course.fork
                for fact, at in sorted(course.sure.items(), key=lambda each: -_nearness(each[0])):
                    plain = replace(fact, edges=0) if isinstance(fact, Read) else fact
                    if is_sure == (fork is None or at < fork):
                        self._places.setdefault(plain, (id, at))
        self._vectors = vectors_in(self._places)

    def places(self, item: _Item) -> list[Where]:
        """The step that meets it, or the two of a pair."""
        if not isinstance(item.need, Goal):
            return [self._places[item.need]] if item.need in self._places else []
        assert item.transition
        vectors = self._vectors.get(item.transition, ())
        rows = Table(vectors, len(self._guards[item.transition].atoms)).clearest(item.need.need)
        return [self._places[Read(item.transition, vectors[row])] for row in rows or ()]


def _nearness(fact: Fact) -> int:
    return fact.edges.bit_count() if isinstance(fact, Read) else 0


class Campaign:
    def __init__(self, rig: Rig, machines: Sequence[str], wishes: Wishes) -> None:
        self._rig, self._wishes = rig, wishes
        self._charts = [rig.charts[machine] for machine in machines]
        logic = CRITERIA.get(wishes.criterion)
        guards = {
            transition: guard
            for chart in (self._charts if logic else ())
            for transition, guard in guards_of(
                chart, rig.given, orders=bool(logic and logic.orders)
            ).items()
        }
        self.player, self._lean = Player(rig, rig.whole, guards), Player(rig, rig.lean, guards)
        self._entries = {
            chart: [*entries(chart, rig.given, wishes.criterion, invalid=wishes.invalid)]
            for chart in self._charts
        }
        self._ids = {
            a: self._id(c, id) for c in self._charts for a, id in transition_ids(c).items()
        }

    def _id(self, chart: Chart, id: str) -> str:
        return f"{chart.name}.{id}" if len(self._rig.charts) > 1 else id

    def quotation(self, machine: str, obligation: str) -> str | None:
        """The arrow or the state that an obligation is about, as a justification quotes it."""
        chart = self._rig.charts[machine]
        facts = {self._id(chart, each.id): each.fact for each in self._entries[chart]}
        if fact := facts.get(obligation):
            return part.name if isinstance(part := about(fact), Vertex) else str(part)
        return next(
            (str(a) for a, id in self._ids.items() if obligation.startswith(f"{id}.")), None
        )

    def suites(
        self,
        given: Mapping[str, Course],
        justified: Mapping[str, str],
        ids: Iterator[str],
        clock: Clock,
        *,
        scored: bool,
    ) -> Iterator[Suite]:
        """`ids` are for new cases. If the given ones are `scored`, those are only suggested."""
        found = self._search(given, justified, clock)
        cues = ([cue_of(hop, self.player) for hop in walk] for walk in found.walks if walk)
        new = {next(ids): follow(self.player, each, choosing=True) for each in cues}
        every = _Shown({**given, **new}, self.player)
        counting = _Shown(given, self.player) if scored else every
        for chart in self._charts:
            covers, obligations = defaultdict[Where, list[str]](list), []
            for item in self._items(chart, found):
                places = (met := counting.places(item)) or every.places(item)
                own = settled(
                    Obligation(
                        id=item.id, text=item.text, status=Status.UNDECIDED, about=item.drawn(chart)
                    ),
                    cases=(*dict.fromkeys(id for id, _ in met),),
                    suggested=(*dict.fromkeys(id for id, _ in places),),
                    infeasible=None if places else found.infeasible.get(item.need),
                    justified=justified,
                    doubt=found.doubts.get(item.need) or found.trouble or UNSEEN,
                )
                obligations.append(own if scored else with_proviso(own, met, {**given, **new}))
                for place in dict.fromkeys(places) if own.cases or own.suggested else ():
                    covers[place].append(item.id)
            old = [case_of(id, own, covers, given=True) for id, own in given.items()]
            added = (*(e for id, own in new.items() if (e := case_of(id, own, covers)).covers),)
            yield Suite(
                decision=self._decision(chart),
                criterion=self._wishes.criterion,
                conditions=(),
                cases=(*old, *(() if scored else added)),
                additions=added if scored else (),
                obligations=(*obligations,),
                lower_bound=min(1, len(old)) if scored else len(old) + min(1, len(added)),
                notes=(*self._notes(chart, found),),
            )

    def _search(
        self, given: Mapping[str, Course], justified: Mapping[str, str], clock: Clock
    ) -> Found:
        facts = {e.fact: self._id(c, e.id) for c, own in self._entries.items() for e in own}

        def waived(need: Plain | tuple[Transition, str]) -> bool:
            id = f"{self._ids[need[0]]}.{need[1]}" if isinstance(need, tuple) else facts[need]
            return id in justified

        known = {fact for course in given.values() for fact in course.sure}
        return Survey(self._lean, self._wishes, waived, clock).run([*facts], known)

    def _items(self, chart: Chart, found: Found) -> Iterator[_Item]:
        """Those of a guard follow those of its arrow."""
        own = self._entries[chart]
        last = {each.fact.transition: each for each in own if isinstance(each.fact, Took)}
        guarded = {
            each: transition for transition, each in last.items() if transition in found.demands
        }
        for each in own:
            yield _Item(self._id(chart, each.id), each.text, each.fact)
            if transition := guarded.get(each):
                for goal in found.demands[transition].goals:
                    id, text = (
                        f"{self._ids[transition]}.{goal.id}",
                        f"in `{transition}`, {goal.text}",
                    )
                    yield _Item(id, text, goal, transition)

    def _notes(self, chart: Chart, found: Found) -> Iterator[str]:
        for transition in (
            transition for transition in chart.transitions if transition in found.demands
        ):
            yield from (
                f"{self._ids[transition]}: {note}" for note in found.demands[transition].notes
            )
        rig = self._rig
        for transition in (
            transition for transition in chart.transitions if transition in self._ids
        ):
            notes = notes_on_calls([rig.given.guards[transition]])
            yield from (f"{self._ids[transition]}: {note}" for note in notes)
        if ids := [
            id for a, id in self._ids.items() if a in chart.drawn_as and rig.is_invisible(a)
        ]:
            yield f"No test can see whether the code takes {listed(ids)}, which changes nothing."
        if deferred := sorted(
            {f"`{event}`" for vertex in chart.vertices for event in vertex.defers}
        ):
            yield f"No obligation asks that {listed(deferred)} be deferred."
        if rig.assumed:
            yield f"It assumes that {rig.assumed}. Declare these in the .ctl file."
        if names := [f"`{each}`" for each in rig.given.unread]:
            yield f"An action that is not modelled changes {listed(names)}, so expect other values."
        if names := [f"`{name}`" for name in rig.inputs if has_bit_operations(name)]:
            yield f"The bit operations in {listed(names)} are not read; arrange each result."
        if found.cut_short:
            yield CUT_SHORT

    def _decision(self, chart: Chart) -> Decision:
        states = counted(sum(each.kind == "state" for each in chart.drawn_from), "state")
        text = f"{states}, {counted(len(transition_ids(chart)), 'transition')}"
        return Decision(chart.name, text, TRUE, self._rig.settable, place=chart.drawing.place)


def with_proviso(
    obligation: Obligation, places: Sequence[Where], courses: Mapping[str, Course]
) -> Obligation:
    for id, at in places:
        if (fork := courses[id].fork) is not None and fork <= at:
            reason = f"only if the outcomes are those expected, from step {fork} of {id} on"
            return replace(obligation, reason=reason)
    return obligation


def case_of(
    id: str, course: Course, covers: Mapping[Where, Sequence[str]], *, given: bool = False
) -> Case:
    steps = [replace(e, covers=(*covers.get((id, at), ()),)) for at, e in enumerate(course.steps)]
    return Case(
        id=id,
        inputs={},
        expected={},
        covers=(*dict.fromkeys(each for step in steps for each in step.covers),),
        given=given,
        counts=not course.departure,
        steps=(*steps,),
    )
