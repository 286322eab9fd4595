"""Writers of results. They only render: every fact that they show is handed to them."""

import importlib
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from casewright.core.diagnostics import Place, refusal
from casewright.model.report_options import ReportOptions, module_of
from casewright.model.result import Command, Result, SourceKind

_EVERY: tuple[Command, ...] = ("generate", "assess", "check", "explain", "report")
_NAME = r"(?:[^\W\d]|\{id\})(?:\w|\{id\})*"
_TARGET = re.compile(rf"[^\W\d]\w*(\.[^\W\d]\w*)*(:{_NAME}(\.{_NAME})*)?")


@dataclass(frozen=True, slots=True)
class Format:
    suffix: str
    module: str
    commands: Collection[Command]
    draws_maps: bool = False
    is_table: bool = False
    """Whether it needs each input to fit in a cell."""

    def render(self, result: Result, options: ReportOptions) -> bytes:
        return bytes(importlib.import_module(f"{__name__}.{self.module}").render(result, options))


_PYTEST = Format(".py", "pytest_files.rows", ["generate"])
FORMATS = (
    Format(".ce", "model_checking.counterexamples", ["check"]),
    Format(".csv", "sheets.csv_file", ["generate"], is_table=True),
    Format(".html", "html", _EVERY, draws_maps=True),
    Format(".info", "ci.lcov", ["report"]),
    Format(".json", "json.results", _EVERY),
    Format(".lcov", "ci.lcov", ["report"]),
    Format(".out", "model_checking.nusmv_output", ["check"]),
    Format(".puml", "diagrams.plantuml", ["export"]),
    Format(".puml", "diagrams.traces", ["check"]),
    _PYTEST,
    Format(".result", "model_checking.verdict_list", ["check"]),
    Format(".sarif", "ci.sarif", ["check"]),
    Format(".smv", "model_checking.smv_file", ["check", "export"]),
    Format(".svg", "diagrams.svg", ["export"]),
    Format(".txt", "terminal", _EVERY),
    Format(".xlsx", "sheets.workbook", ["generate", "assess"], is_table=True),
    Format(".xml", "ci.cobertura", ["report"]),
    Format(".xml", "ci.junit", ["assess"]),
)


def format_for(
    path: Path,
    command: Command,
    against: str | None,
    *,
    source: SourceKind = "requirements",
) -> Format:
    """Raises `InputError` unless `command` can write this file."""
    python, sofl = source == "python", source == "sofl"
    usable = (each for each in FORMATS if not (python and each.is_table))
    offered = {each.suffix: each for each in usable if command in each.commands}
    if sofl and command == "assess":
        offered[".py"] = _PYTEST
    place, suffix = Place(str(path)), path.suffix.lower()
    if suffix not in offered:
        message = f"the extension chooses the format, and {command} does not write this one"
        raise refusal("file", message, place, f"use {', '.join(offered)}")
    named = against and (module_of(against) if sofl else _TARGET.fullmatch(against))
    if suffix == ".py" and not python and not named:
        message = "a pytest file needs the name of the code that it tests"
        target = {"sofl": "module", "diagrams": "module:Adapter"}.get(source, "module:function")
        raise refusal("usage", message, place, f"give --against {target}")
    return offered[suffix]
