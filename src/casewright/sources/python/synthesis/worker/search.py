"""Answers a search job: finds inputs for its goals, and keeps the fewest and simplest."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from casewright.coverage.items import goal_of, meets
from casewright.runtime.clock_deadline import ClockDeadline
from casewright.sources.python.synthesis.jobs import SearchAnswer, SearchJob
from casewright.sources.python.synthesis.worker.harness import Candidate, Harness
from casewright.sources.python.synthesis.worker.input_search import finish_search, guided_search
from casewright.sources.python.synthesis.worker.loader import LoadedModule
from casewright.sources.python.synthesis.worker.minimisation import fewest_candidates, shrunk
from casewright.sources.python.synthesis.worker.mutant_search import Detector, MutantSearch
from casewright.sources.python.synthesis.worker.type_domains import Unbuildable


def search(job: SearchJob, loaded: LoadedModule) -> Iterator[SearchAnswer]:
    """Ever better sets of inputs for a job's goals, so that a crash loses little."""
    yield SearchAnswer()  # The import has worked.
    deadline, detector = ClockDeadline(job.seconds), Detector(loaded, job.mutants)
    job = _after_earlier_tests(job, detector, deadline.share(0.2))
    if not (job.goals or job.detection_goals):
        return
    reaching, searching = _reaching_mutants(job), deadline.share(0.8)
    try:
        guided = guided_search(reaching, loaded, searching)
    except Unbuildable as error:
        yield SearchAnswer(obstacle=str(error))
        return
    answer = partial(_answer, job, guided.harness, detector)
    if guided.open_goals and guided.harness.is_worth_solving:
        yield answer(guided.candidates, ClockDeadline(0))
        finish_search(guided, reaching, loaded, searching.share(0.85))
    candidates = guided.candidates
    if job.detection_goals:
        yield answer(candidates, ClockDeadline(0))
        first = [candidate for candidate, _ in fewest_candidates(candidates, job.goals, job.kept)]
        detecting = ClockDeadline(max(deadline.remaining * 0.7, job.seconds / 3))
        candidates = MutantSearch(job, guided, detector).candidates(first, detecting)
    yield answer(candidates, ClockDeadline(max(deadline.remaining, job.seconds / 4)))


def _after_earlier_tests(job: SearchJob, detector: Detector, deadline: ClockDeadline) -> SearchJob:
    """The job without the detections that the tests of other functions make."""
    kept = job.kept
    for script, coverage in job.earlier:
        if not deadline.passed:
            open_mutants = (m for m in job.mutants if not m.detections(coverage) <= kept)
            kept |= detector.detections(script, coverage, open_mutants)
    goals = tuple(goal for goal in job.detection_goals if not meets(goal, kept))
    return replace(job, kept=kept, detection_goals=goals)


def _reaching_mutants(job: SearchJob) -> SearchJob:
    """The job with a goal to reach each mutant that is still wanted, even where other tests do."""
    ids = {min(side).where for goal in job.detection_goals for option in goal for side in option}
    wanted = dict.fromkeys(mutant.reached_by for mutant in job.mutants if mutant.id in ids)
    goals = (*job.goals, *(goal_of(*statements) for statements in wanted))
    return replace(job, goals=goals, kept=job.kept.difference(*wanted))


def _answer(
    job: SearchJob,
    harness: Harness,
    detector: Detector,
    pool: Sequence[Candidate],
    deadline: ClockDeadline,
) -> SearchAnswer:
    chosen = fewest_candidates(pool, [*job.detection_goals, *job.goals], job.kept)
    crashes = dict(harness.crashes)
    wanted = [*chosen, *((candidate, [frozenset([item])]) for item, candidate in crashes.items())]
    simplest = [
        shrunk(
            candidate,
            partial(detector.meeting, harness, required=required),
            deadline.share(min(1, 2 / (len(wanted) - at))),
        )
        for at, (candidate, required) in enumerate(wanted)
    ]
    tests = detector.with_exact_checks(
        simplest[: len(chosen)], job.kept, ClockDeadline(deadline.seconds / 4)
    )
    return SearchAnswer(
        tuple((candidate.script, candidate.coverage) for candidate in tests),
        harness.obstacle,
        harness.unconfirmed_reason,
        tuple(zip((c.script for c in simplest[len(chosen) :]), crashes, strict=True)),
    )
