"""Reads the arguments that name a criterion or a data file."""

from pathlib import Path

from casewright.core.diagnostics import Log, Place, UsageError, refusal
from casewright.runtime.arguments import one_of
from casewright.runtime.files import note_checksum
from casewright.sources.python.recording import data
from casewright.sources.python.scoring.verdicts import SCORABLE


def scorable(criterion: str, *more: str) -> str:
    if criterion.lower() == "bro":
        raise UsageError("bro needs the operands of each comparison, which a run does not record")
    return one_of(criterion, [*SCORABLE, *more], "criterion")


def read_data(path: Path, name: str, log: Log) -> data.Data:
    try:
        recorded = data.read(path)
    except data.DataError as error:
        hint = "" if path.exists() else "measure first, with `casewright run` or `pytest --mcdc`"
        raise refusal("data", str(error), Place(name), hint) from None
    note_checksum(name, path.read_bytes(), log)
    return recorded
