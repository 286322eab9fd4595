"""Regenerates a table of either format, with the tester's entries from it and from `--keep`."""

from dataclasses import replace
from pathlib import Path

from casewright.core.diagnostics import Place, refusal
from casewright.model.result import Result
from casewright.reports.sheets import csv_file, workbook
from casewright.runtime.files import same_file_in, sha256
from casewright.saving.kept_rows import locate_kept_rows
from casewright.saving.replacement import Replacement, would_lose


def replacement(old: bytes, path: Path, result: Result, *, force: bool) -> Replacement:
    """The merged table. With `force`, only what `--keep` has read from `old` is carried over."""
    place, base = Place(str(path)), b"" if force else old
    kept_as = same_file_in(path, result.kept.files)
    if kept_as and base:
        _require_all_read(old, kept_as, result)
    is_csv = path.suffix.lower() == ".csv"
    sheets = [csv_file.sheet(result)] if is_csv else workbook.sheets(result)
    if not (old or result.kept.tables):  # There is nothing to merge, and openpyxl is slow to load.
        data = csv_file.render_sheet(*sheets) if is_csv else workbook.render_sheets(sheets)
        return Replacement(data)
    from casewright.saving import csv_merge, workbook_merge

    kept = locate_kept_rows(result, sheets, workbook_merge.manifest_at)
    kept.output_name = kept_as if base else None
    merged = csv_merge.replacement if is_csv else workbook_merge.replacement
    has_entries = csv_merge.has_entries if is_csv else workbook_merge.has_entries
    new = merged(base, path, sheets, kept, result)
    if force and (kept_as or has_entries(old, place)):
        return replace(new, backup="it may hold a tester's results")
    return new


def _require_all_read(old: bytes, name: str, result: Result) -> None:
    """Refuse to replace a kept file unless the run has read all of it, as it now is."""
    place = Place(name)
    if result.checksums.get(name) != sha256(old):
        raise refusal("overwrite", "the file has changed since --keep read it", place, "run again")
    if any(error.severity == "error" and error.place.file == name for error in result.diagnostics):
        message = "the file is not replaced while --keep cannot read all of it"
        raise would_lose(message, place, "mend the errors or leave out --keep")
