"""A sequence diagram as a suite: sequences that together have each of its messages."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from casewright.core.expressions import TRUE
from casewright.core.values import counted
from casewright.model.decisions import Decision
from casewright.model.statecharts.designs import Output
from casewright.model.statecharts.diagrams import Interaction, Message
from casewright.model.suites import Case, Obligation, Status, Suite
from casewright.runtime.deadline import CUT_SHORT, Clock
from casewright.solve.bdd import EXHAUSTION, Exhausted, why
from casewright.sources.statecharts.scenarios.checking import Staging, complaint, trace_of
from casewright.sources.statecharts.scenarios.search import Outcome, RunSearch, Stride, fewest
from casewright.sources.statecharts.scenarios.terms import Line
from casewright.sources.statecharts.sequences.aims import Matcher
from casewright.sources.statecharts.sequences.facts import Heard
from casewright.sources.statecharts.sequences.following import cue_of, follow
from casewright.sources.statecharts.sequences.hops import Hops, Walk
from casewright.sources.statecharts.sequences.player import Player, Stimulus
from casewright.sources.statecharts.sequences.runs import Runs
from casewright.sources.statecharts.sequences.search import Wishes
from casewright.sources.statecharts.sequences.suites import UNSEEN, Where, case_of, with_proviso
from casewright.sources.statecharts.sequences.terrain import Terrain
from casewright.sources.statecharts.sequences.walking import Pathfinder
from casewright.sources.statecharts.verify.replay import Mismatch


class Rehearsal:
    def __init__(
        self, diagram: Interaction, staging: Staging, wishes: Wishes, clock: Clock
    ) -> None:
        self._diagram, self._staging, self._wishes, self._clock = diagram, staging, wishes, clock
        messages = dict.fromkeys(line.message for line in staging.monitor.lines)
        self._open = {
            each: Obligation(
                id=f"m{at}", text=f"`{_text(each)}` happens in a whole run", status=Status.UNDECIDED
            )
            for at, each in enumerate(messages, 1)
        }
        self._cases: list[Case] = []
        self._cut_short = False

    def suite(self, ids: Iterator[str]) -> Suite:
        try:
            self._search(ids)
        except (*EXHAUSTION, Mismatch) as error:
            reason = why(error)
        else:
            reason = UNSEEN
        for message, own in self._open.items():
            if own.status == Status.UNDECIDED and not own.reason:
                self._open[message] = replace(own, reason=reason)
        text, diagram = counted(len(self._open), "message"), self._diagram
        return Suite(
            decision=Decision(
                diagram.name, text, TRUE, self._staging.rig.settable, place=diagram.place
            ),
            criterion="messages",
            conditions=(),
            cases=(*self._cases,),
            obligations=(*self._open.values(),),
            lower_bound=min(1, len(self._cases)),
            notes=(
                *(f"{note.capitalize()}." for note in self._staging.notes),
                *[CUT_SHORT] * self._cut_short,
            ),
        )

    def _search(self, ids: Iterator[str]) -> None:
        rig, wishes = self._staging.rig, self._wishes
        runs = Runs(rig, self._clock.restart())
        deadline = runs.space.deadline = self._clock.restart()
        terrain = Terrain(runs, deadline.share(0.5), steps=wishes.steps, to_final=wishes.to_final)
        self._cut_short = deadline.cut_short
        runs.space.deadline, found = self._clock.restart(), []
        for line, outcome in RunSearch(runs.model, self._staging.monitor, runs.pauses).covering():
            if outcome.culprit:
                self._refuse(line.message, outcome, runs)
            else:
                found.append(outcome.run)
        hops, player = (
            Hops(
                runs,
                Player(rig, rig.lean, {}),
                Matcher(filter(None, map(_hearing, self._staging.monitor.lines))),
            ),
            Player(rig, rig.whole, {}),
        )
        for run in fewest(found):
            walk, steps = _walk(run, runs, hops)
            Pathfinder(terrain, hops, {}).finish(walk)
            self._add(walk, steps, player, ids)

    def _refuse(self, message: Message, outcome: Outcome, runs: Runs) -> None:
        own, doubt = self._open[message], self._staging.doubt(runs)
        reason = self._staging.rig.qualified(complaint(outcome, trace_of(outcome.run, runs)))
        reason = f"with each step run until the machines are stable, {reason}"
        status = Status.UNDECIDED if doubt else Status.INFEASIBLE
        self._open[message] = replace(own, status=status, reason=doubt or reason)

    def _add(
        self, walk: Walk, steps: Mapping[Message, int], player: Player, ids: Iterator[str]
    ) -> None:
        course = follow(player, (cue_of(each, player) for each in walk), choosing=True)
        if course.departure:
            raise Exhausted(course.departure)
        new = {each: at for each, at in steps.items() if not self._open[each].cases}
        if len(walk) > self._wishes.steps:
            reason = f"the sequence that was found has {len(walk)} steps; raise --max-steps"
            self._open |= {each: replace(self._open[each], reason=reason) for each in new}
            return
        id, covers = next(ids), defaultdict[Where, list[str]](list)
        for message, at in new.items():
            own = replace(self._open[message], status=Status.COVERED, cases=(id,), reason=None)
            self._open[message] = with_proviso(own, [(id, at)], {id: course})
            covers[id, at].append(own.id)
        self._cases.append(case_of(id, course, covers))


def _text(message: Message) -> str:
    return f"{message.sender or '?'} -> {message.receiver or '?'} : {message.text}"


def _walk(run: Sequence[Stride], runs: Runs, hops: Hops) -> tuple[Walk, dict[Message, int]]:
    """A step ends at each pause. With the walk comes the step that completes each message."""
    walk, steps, begin = Walk(), dict[Message, int](), 0
    for at, last in enumerate(run):
        if not (last.after & runs.pauses).satisfiable():
            continue
        own, rule, begin = run[begin : at + 1], run[begin].rule, at + 1
        inputs = runs.encoding.read(own[0].before, runs.rules.inputs)
        stimulus = Stimulus(
            (*inputs.items(),), *((rule.machine, rule.event) if rule.outside else ())
        )
        said = [e.text for each in own for e in each.doing.said if isinstance(e, Output)]
        fitting = (
            each
            for each in hops.of(walk[-1].end.now if walk else None, stimulus)
            if (runs.holding(each.end.now) & last.after).satisfiable()
            and not Counter(said) - Counter(each.end.outputs)
        )
        if not (hop := next(fitting, None)):
            raise Mismatch(f"step {len(walk)} does not replay")
        for line in (line for each in own for line in each.done):
            if not (heard := _hearing(line)) or heard in hop.meets:
                steps.setdefault(line.message, len(walk))
        walk.append(hop)
    return walk, steps


def _hearing(line: Line) -> Heard | None:
    """What has to be sure of a step, since only outputs can be seen."""
    return Heard(line.receiver, line.name) if line.receiver else None
