"""Which of the four sources some files are."""

import contextlib
import re
from collections.abc import Iterable
from pathlib import Path

from casewright.core.diagnostics import UsageError
from casewright.model.result import SourceKind
from casewright.runtime.arguments import File, split_source

DIAGRAM_SUFFIXES = {
    ".puml",
    ".plantuml",
    ".pu",
    ".iuml",
    ".wsd",
    ".mmd",
    ".mermaid",
    ".md",
    ".markdown",
}
DIAGRAM_SUFFIXES |= {".asta", ".uml", ".xmi", ".scxml", ".xml", ".ctl"}
SOFL_SUFFIXES = (".sofl", ".asfl")


def _holds_python(folder: Path) -> bool:
    return folder.is_dir() and any(folder.rglob("*.py"))


def _kind_of(path: Path) -> SourceKind:
    if path.suffix.lower() == ".py" or _holds_python(path):
        return "python"
    if path.suffix.lower() in DIAGRAM_SUFFIXES or _starts_diagram(path):
        return "diagrams"
    return "sofl" if path.suffix.lower() in SOFL_SUFFIXES else "requirements"


def _starts_diagram(path: Path) -> bool:
    if path.suffix.lower() not in ("", ".txt") or not path.is_file():
        return False
    with contextlib.suppress(OSError), path.open("rb") as file:
        return bool(
            re.search(rb"(?m)^\W*(@startuml|stateDiagram|sequenceDiagram)", file.read(4096))
        )
    return False


def source_kind(sources: Iterable[File]) -> SourceKind:
    kinds = {_kind_of(split_source(source)[0]) for source in sources}
    if len(kinds) > 1:
        raise UsageError(
            "tables, specifications, diagrams and Python files cannot be given together"
        )
    return kinds.pop() if kinds else "requirements"
