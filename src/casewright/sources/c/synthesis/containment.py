"""Keeps a failure in the work on one function from stopping that on the others."""

from collections.abc import Iterator
from contextlib import contextmanager

from casewright.coverage.outline import ParsedScope
from casewright.sources.c.synthesis.running import Unrunnable
from casewright.sources.c.unit_file import UnitFile

REPORT_IT = "this is a fault in casewright; please report it"


@contextmanager
def contained(file: UnitFile, scope: ParsedScope, step: str) -> Iterator[None]:
    """A step that only looks for tests or proofs. If it fails, what it would have found is open."""
    try:
        yield
    except Unrunnable:
        raise
    except Exception as error:
        message = f"{step} `{scope.name}` has failed, with {type(error).__name__}: {error}"
        file.log.warn("internal", message, file.place(scope.lines.start), REPORT_IT)
