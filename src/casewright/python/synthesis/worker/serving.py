"""Answers one job, in the process that runs the user's code."""

import os
import warnings
from collections.abc import Iterator
from pathlib import Path

from casewright.core.apart import serve
from casewright.python.synthesis.jobs import Replay, Search, Unimportable
from casewright.python.synthesis.worker.guard import Guard
from casewright.python.synthesis.worker.loading import Loaded
from casewright.python.synthesis.worker.observing import replay
from casewright.python.synthesis.worker.search import search

_PERSONAL = ("HOME", "USER", "LOGNAME", "USERNAME", "USERPROFILE", "HOSTNAME", "PWD", "SHELL")


def answers(job: Search | Replay) -> Iterator[object]:
    guard = Guard(Path(job.module.search_path[-1]), side_effects=job.module.side_effects)
    if isinstance(job, Replay) and job.disguised:  # So that a result that shows these will differ.
        os.environ.update(dict.fromkeys(_PERSONAL, "elsewhere"))
    try:
        loaded = Loaded(job.module, guard, probed=isinstance(job, Search) or job.probed)
    except BaseException as error:
        yield Unimportable(guard.obstacle or f"{type(error).__name__}: {error}")
        return
    yield from search(job, loaded) if isinstance(job, Search) else replay(job, loaded)


def main() -> None:
    warnings.simplefilter("ignore")
    serve(answers)
