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
    is_report: bool = False
    """Whether nobody edits it, although people edit other files with its suffix."""

    def render(self, result: Result, options: ReportOptions) -> bytes:
        return bytes(importlib.import_module(f"{__name__}.{self.module}").render(result, options))

    def files(self, path: Path) -> dict[Path, "Format"]:
        """The files that are written for `path`, each with its format. C has a header beside it."""
        return {path: self} | ({header_beside(path): _C_HEADER} if self is _C else {})

    def shares(self, result: Result, path: Path) -> dict[Path, Result]:
        """The part of a result for each file. The tests of each C source need one of their own."""
        if self is not _C_TESTS:
            return {path: result}
        from casewright.reports.c_files.functions import by_source

        return by_source(result, path)


def header_beside(path: Path) -> Path:
    """The adapter's header for a C file. Its name needs no escape in an `#include`."""
    return path.with_name(re.sub(r"[^\w.-]", "_", path.stem) + "_adapter.h")


_C = Format(".c", "c_files.sequences", ["generate"])
_C_TESTS = Format(".c", "c_files.functions", ["generate"])
_C_HEADER = Format(".h", "c_files.adapter_header", ["generate"])
_PYTEST = Format(".py", "pytest_files.dispatch", ["generate"])
_KIT = Format(".xml", "kit_xml", ["generate"])
FORMATS = (
    _C,
    _C_TESTS,
    Format(".ce", "model_checking.counterexamples", ["check"]),
    Format(".csv", "sheets.csv_file", ["generate"], is_table=True),
    Format(".html", "html", _ALL_COMMANDS, draws_maps=True),
    Format(".info", "ci.lcov", ["report"]),
    Format(".json", "json.results", _ALL_COMMANDS),
    Format(".lcov", "ci.lcov", ["report"]),
    Format(".md", "ci.markdown", ["report"]),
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
    Format(".xml", "ci.cobertura", ["report"], is_report=True),
    Format(".xml", "ci.junit", ["assess"], is_report=True),
    _KIT,
)


def format_for(path: Path, command: Command, against: str | None, traits: SourceTraits) -> Format:
    """The format that the suffix names. Raises `InputError` unless `command` can write it."""
    of_calls = traits.case_form == "call"
    is_usable = {
        _C.module: traits.case_form == "sequence",
        _C_TESTS.module: traits.has_c_tests,
        _PYTEST.module: not traits.has_c_tests,
        _KIT.module: traits.has_kit_cases,
    }
    has_tables = traits.has_c_tests or not of_calls
    usable = (
        each for each in FORMATS if is_usable.get(each.module, has_tables or not each.is_table)
    )
    offered = {format.suffix: format for format in usable if command in format.commands}
    if traits.has_oracle and command == "assess":
        offered[".py"] = _PYTEST
    place, suffix = Place(str(path)), path.suffix.lower()
    if suffix == ".c" and command == "generate" and suffix not in offered:
        message = "only the tests of C code and of state machines can be written as C"
        raise refusal("file", message, place, f"use {', '.join(offered)}")
    if suffix == ".h" and offered.get(".c") is _C:
        message = "the adapter's header is written with the C file, and is named after it"
        raise refusal("file", message, place, "give -o test_machine.c")
    if suffix not in offered:
        message = f"the extension chooses the format, and {command} does not write this one"
        raise refusal("file", message, place, f"use {', '.join(offered)}")
    named = against and (module_of(against) if traits.has_oracle else _TARGET.fullmatch(against))
    if suffix == ".py" and not of_calls and not named:
        message = "a pytest file needs the name of the code that it tests"
        raise refusal("usage", message, place, f"give --against {traits.target}")
    return offered[suffix]
