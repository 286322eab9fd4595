"""Answers one job, in the process that runs the user's code."""

import os
import warnings
from collections.abc import Iterator
from pathlib import Path

from casewright.runtime.subprocesses import serve
from casewright.sources.python.synthesis.jobs import Replay, Search, Unimportable
from casewright.sources.python.synthesis.worker.call_limits import Guard, Stopped
from casewright.sources.python.synthesis.worker.fake_environment import Environment
from casewright.sources.python.synthesis.worker.loader import Loaded
from casewright.sources.python.synthesis.worker.relocation import moved
from casewright.sources.python.synthesis.worker.replay import replay
from casewright.sources.python.synthesis.worker.search import search


def answers(job: Search | Replay) -> Iterator[object]:
    try:
        loaded = _load(job if isinstance(job, Replay) else Replay(job.module, (), rounds=0))
    except BaseException as error:
        words = str(error) if isinstance(error, Stopped) else f"{type(error).__name__}: {error}"
        yield Unimportable("; ".join([words, *getattr(error, "__notes__", ())]))
        return
    yield from search(job, loaded) if isinstance(job, Search) else replay(job, loaded)


def _load(job: Replay) -> Loaded:
    module = moved(job.module) if job.disguised else job.module
    environment, root = Environment(module, disguised=job.disguised), Path(module.search_path[-1])
    guard = Guard(root, side_effects=module.side_effects, may_fork=job.apart)
    if job.disguised and guard.is_confined:
        os.chdir(root)  # As pytest will, so that a test of whether a file exists differs.
    return Loaded(module, guard, environment, probed=job.probed)


def main() -> None:
    warnings.simplefilter("ignore")
    serve(answers)
