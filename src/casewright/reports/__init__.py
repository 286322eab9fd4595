"""Writers of results. They only render: every fact that they show is in the `Result`."""

import importlib
import os
from pathlib import Path

from casewright.core.diagnostics import Place, refusal
from casewright.core.files import write_bytes
from casewright.core.suites import Result

FORMATS = {
    ".csv": "csv_file",
    ".json": "json_file",
    ".txt": "terminal",
    ".xlsx": "workbook",
}
"""The module that renders each extension. Its `render(result)` gives the file's bytes."""


def require_format(path: Path) -> str:
    if (module := FORMATS.get(path.suffix.lower())) is None:
        message = "the extension chooses the format, and this one is not known"
        raise refusal("file", message, Place(str(path)), f"use {', '.join(FORMATS)}")
    return module


def write(result: Result, path: str | os.PathLike[str]) -> None:
    """Save `result` in the format that the extension names. Raises `InputError` if it cannot."""
    renderer = importlib.import_module(f"{__name__}.{require_format(Path(path))}")
    write_bytes(Path(path), renderer.render(result))
