"""Regenerates a table of either format, with the tester's entries from it and from `--keep`."""

import hashlib
from dataclasses import replace
from pathlib import Path

from casewright.core.diagnostics import Place
from casewright.model.result import Result
from casewright.reports.sheets import csv_file, workbook
from casewright.runtime.files import same_file_in
from casewright.saving import delimited, workbooks
from casewright.saving.kept import follow
from casewright.saving.outcome import FORCE, Replacement, would_lose


def replacement(old: bytes, path: Path, result: Result, *, force: bool) -> Replacement:
    """With `force`, nothing of `old` is carried over but what `--keep` has read from it."""
    place, base = Place(str(path)), b"" if force else old
    if kept_as := same_file_in(path, result.kept.files) if base else None:
        _require_all_read(old, kept_as, result)
    if path.suffix.lower() == ".csv":
        sheet = csv_file.sheet(result)
        kept = follow(result, [sheet], workbooks.manifest_at)
        new = delimited.replacement(base, path, sheet, kept, result, kept_as)
        is_filled = force and delimited.has_entries(old, place)
    else:
        sheets = workbook.sheets(result)
        kept = follow(result, sheets, workbooks.manifest_at)
        new = workbooks.replacement(base, path, sheets, kept, result, kept_as)
        is_filled = force and workbooks.has_entries(old, place)
    if is_filled or (force and same_file_in(path, result.kept.files)):
        return replace(new, backup="it may hold a tester's results")
    return new


def _require_all_read(old: bytes, name: str, result: Result) -> None:
    """The rows of a file that is both kept and replaced must be those that the run has read."""
    if result.checksums.get(name) != hashlib.sha256(old).hexdigest():
        raise would_lose("the file has changed since --keep read it", Place(name), "run again")
    for error in result.diagnostics:
        if error.severity == "error" and error.place.file == name:
            message = "the file is not replaced while --keep cannot read all of it"
            raise would_lose(
                message, Place(name), f"mend the errors or leave out --keep; or {FORCE}"
            )
