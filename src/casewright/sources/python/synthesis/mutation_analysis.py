"""Runs the confirmed tests against the mutants in a fresh process, as the written tests would."""

import os
from collections.abc import Mapping, Sequence

from casewright.sources.python.synthesis.cases import PythonTest
from casewright.sources.python.synthesis.jobs import (
    ModuleUnderTest,
    MutantVerdict,
    MutationJob,
    PythonMutant,
)
from casewright.sources.python.synthesis.subjects import Subject
from casewright.sources.python.synthesis.worker_process import HUNG, Workers

_MUTANTS_PER_JOB = 400
_SECONDS = 20
_SECONDS_PER_MUTANT = 0.5
_SECONDS_PER_NEGATION = 3
"""One that seems to hang is given longer."""
_MOST_RESTARTS = 8

Detectors = dict[PythonMutant, list[PythonTest]]


def detectors_of(
    mutants: Mapping[Subject, Sequence[PythonMutant]],
    tests: Sequence[PythonTest],
    module: ModuleUnderTest,
    workers: Workers,
    *,
    exhaustive: bool,
) -> Detectors:
    """The tests that detect each mutant: all of them if `exhaustive`, and otherwise at least one.

    A mutant that ends the process, or leaves the module broken, counts as undetected.
    """
    scripts = tuple(test.script for test in tests)

    def trial(mutant: PythonMutant, subject: Subject) -> tuple[PythonMutant, tuple[int, ...]]:
        """The tests that reach a mutant, and then those of its class, whose set-up may."""
        ranks = {
            at: (mutant.detected not in test.claims, not is_reached)
            for at, test in enumerate(tests)
            if (is_reached := mutant.is_reached(test.coverage))
            or (subject.owner and subject.owner == test.subject.owner)
        }
        return mutant, tuple(sorted(ranks, key=ranks.__getitem__))

    def judged(start: int) -> list[MutantVerdict]:
        left, verdicts = trials[start : start + _MUTANTS_PER_JOB], []
        for _ in range(_MOST_RESTARTS):
            job = MutationJob(module, scripts, tuple(left), exhaustive)
            seconds = _SECONDS + _SECONDS_PER_MUTANT * len(left)
            seconds += _SECONDS_PER_NEGATION * sum(bool(mutant.decision) for mutant, _ in left)
            answers, failure = workers.run(job, seconds, {"PYTHONHASHSEED": "0"})
            new = [answer for answer in answers if isinstance(answer, MutantVerdict)]
            verdicts += new
            # Where each call has a limit, a job that ran out of time may have had a busy machine.
            is_retried = bool(new) and failure == HUNG and os.name == "posix"
            if not (left := left[len(new) + (not is_retried) :]):
                break
        return verdicts

    every = [trial(mutant, subject) for subject in mutants for mutant in mutants[subject]]
    trials = [(mutant, numbers) for mutant, numbers in every if numbers]
    batches = workers.map(judged, range(0, len(trials), _MUTANTS_PER_JOB))
    found = dict(verdict for batch in batches for verdict in batch)
    return {mutant: [tests[at] for at in found.get(mutant.id, ())] for mutant, _ in every}
