"""Confirms scripts in fresh processes. Only what all agree on is asserted, or credited."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from casewright.coverage.items import Coverage
from casewright.model import call_scripts
from casewright.model.call_scripts import Script
from casewright.sources.python.synthesis import jobs
from casewright.sources.python.synthesis.isolation import isolated
from casewright.sources.python.synthesis.jobs import CallObservation, ReplayJob
from casewright.sources.python.synthesis.worker_process import WorkerAnswers, Workers

_SECONDS = 10
_ROUNDS = 3
_SEEDS_FOR_SETS = 6
"""The order of a set of strings changes with the hash seed, but two seeds often agree."""
_TIME_ZONES = ("AAA+12", "BBB-13:45", "CCC-5:30")
"""Time zones that differ in the date, the hour and the minute."""


def confirm(
    module: jobs.ModuleUnderTest, scripts: Sequence[Script], workers: Workers, *, uses_sets: bool
) -> list[tuple[Script, Coverage] | None]:
    """Each script with its assertions and its coverage, or None if its replays end differently.

    They run in order, in reverse without probes, and each alone, so that none leans on another.
    """
    numbered = tuple(enumerate(scripts))
    backwards = ReplayJob(module, numbered[::-1], _ROUNDS, probed=False)
    relocated = ReplayJob(module, numbered, _ROUNDS, relocated=True)
    replays = [relocated, backwards, ReplayJob(module, numbered, 1, forked=True)]
    replays += [replace(backwards, rounds=1)] * (_SEEDS_FOR_SETS * uses_sets)

    def replayed(seed: int, job: ReplayJob) -> list[CallObservation]:
        variables = {"PYTHONHASHSEED": str(seed + 1), "TZ": _TIME_ZONES[seed % len(_TIME_ZONES)]}

        def run(job: ReplayJob) -> WorkerAnswers:
            return workers.run(job, _SECONDS + len(job.scripts), variables)

        answers, failure = ([], "no fork") if job.forked and not hasattr(os, "fork") else run(job)
        if job.relocated and any(isinstance(answer, jobs.ImportFailure) for answer in answers):
            return replayed(seed, replace(job, relocated=False))  # It cannot be moved.
        if failure:  # One script must not cost the others.
            answers = [a for pair in job.scripts for a in run(replace(job, scripts=(pair,)))[0]]
        return [answer for answer in answers if isinstance(answer, CallObservation)]

    runs = defaultdict(list)
    for observations in workers.map(replayed, range(len(replays)), replays) if scripts else ():
        for observation in observations:
            runs[observation.number].append(observation)
    wanted = sum(job.rounds for job in replays)
    return [
        _agreed(isolated(script, runs[at], runs.values()), runs[at])
        if len(runs[at]) == wanted
        else None
        for at, script in numbered
    ]


def _agreed(script: Script, runs: Sequence[CallObservation]) -> tuple[Script, Coverage] | None:
    """The script with the assertions and coverage that all runs share. None if they end unlike."""
    first, erratic = runs[0], any(run.erratic for run in runs)
    if len({run.raises and run.raises.kind for run in runs}) > 1:
        return None
    coverage = frozenset.intersection(*(run.coverage for run in runs if run.coverage is not None))
    raises = first.raises
    if raises and (erratic or any(run.raises != raises for run in runs)):
        raises = raises._replace(message=None)
    checks = [(k, v) for k, v in first.values.items() if all(r.values.get(k) == v for r in runs)]
    erratic |= any(len(run.values) > len(checks) for run in runs)
    result_type = call_scripts.builtin("type", call_scripts.RESULT)
    lacks_type = not raises and dict(checks).keys().isdisjoint((call_scripts.RESULT, result_type))
    if lacks_type and first.result_type and len({run.result_type for run in runs}) == 1:
        checks.insert(0, (result_type, first.result_type))
    return replace(script, raises=raises, checks=tuple(checks), erratic=erratic), coverage
