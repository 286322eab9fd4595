"""Writers of results. They only render: every fact that they show is handed to them."""

import importlib
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from casewright.core.diagnostics import Place, refusal
from casewright.model.report_options import ReportOptions, module_of
from casewright.model.result import Result
from casewright.model.source_traits import Command, SourceTraits

_ALL_COMMANDS: tuple[Command, ...] = ("generate", "assess", "check", "explain", "report")
_NAME = r"(?:[^\W\d]|\{id\})(?:\w|\{id\})*"
_TARGET = re.compile(rf"[^\W\d]\w*(\.[^\W\d]\w*)*(:{_NAME}(\.{_NAME})*)?")


@dataclass(frozen=True, slots=True)
class Format:
    """An output format: its suffix, the module that renders it, and the commands that offer it."""

    suffix: str
    module: str
    commands: Collection[Command]
    draws_maps: bool = False
    is_table: bool = False
    """Whether it needs each input to fit in a cell."""

    def render(self, result: Result, options: ReportOptions) -> bytes:
        return bytes(importlib.import_module(f"{__name__}.{self.module}").render(result, options))


_PYTEST = Format(".py", "pytest_files.dispatch", ["generate"])
FORMATS = (
    Format(".ce", "model_checking.counterexamples", ["check"]),
    Format(".csv", "sheets.csv_file", ["generate"], is_table=True),
    Format(".html", "html", _ALL_COMMANDS, draws_maps=True),
    Format(".info", "ci.lcov", ["report"]),
    Format(".json", "json.results", _ALL_COMMANDS),
    Format(".lcov", "ci.lcov", ["report"]),
    Format(".out", "model_checking.nusmv_output", ["check"]),
    Format(".puml", "diagrams.plantuml", ["export"]),
    Format(".puml", "diagrams.trace_diagrams", ["check"]),
    _PYTEST,
    Format(".result", "model_checking.verdict_list", ["check"]),
    Format(".sarif", "ci.sarif", ["check"]),
    Format(".smv", "model_checking.smv_file", ["check", "export"]),
    Format(".svg", "diagrams.svg", ["export"]),
    Format(".txt", "terminal", _ALL_COMMANDS),
    Format(".xlsx", "sheets.workbook", ["generate", "assess"], is_table=True),
    Format(".xml", "ci.cobertura", ["report"]),
    Format(".xml", "ci.junit", ["assess"]),
)


def format_for(path: Path, command: Command, against: str | None, traits: SourceTraits) -> Format:
    """The format that the suffix names. Raises `InputError` unless `command` can write it."""
    of_calls = traits.case_form == "call"
    usable = (format for format in FORMATS if not (of_calls and format.is_table))
    offered = {format.suffix: format for format in usable if command in format.commands}
    if traits.has_oracle and command == "assess":
        offered[".py"] = _PYTEST
    place, suffix = Place(str(path)), path.suffix.lower()
    if suffix not in offered:
        message = f"the extension chooses the format, and {command} does not write this one"
        raise refusal("file", message, place, f"use {', '.join(offered)}")
    named = against and (module_of(against) if traits.has_oracle else _TARGET.fullmatch(against))
    if suffix == ".py" and not of_calls and not named:
        message = "a pytest file needs the name of the code that it tests"
        raise refusal("usage", message, place, f"give --against {traits.target}")
    return offered[suffix]
