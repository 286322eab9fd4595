"""Results and files as the page needs them, where the HTML report does not serve."""

from pathlib import Path

import casewright
from casewright import reports
from casewright.core.diagnostics import Diagnostic, InputError, Place
from casewright.core.types import Boolean, Enumeration
from casewright.core.units.durations import show_duration
from casewright.core.values import show_value
from casewright.formats.tables import workbook
from casewright.model.findings import Finding
from casewright.model.report_options import ReportOptions
from casewright.model.result import Result
from casewright.reports import phrases
from casewright.reports.diagrams import plantuml, svg
from casewright.reports.html.machine_pictures import MachinePictures

_MOST_ROWS, _MOST_PROBLEMS = 1000, 200


def can_write(result: Result, format: str, against: str = "code") -> bool:
    """Whether the result can be downloaded in this format."""
    try:
        reports.format_for(Path(f"result.{format}"), result.command, against, result.traits)
    except InputError:
        return False
    return bool(result.suites) or format in ("html", "json")


def problems(result: Result) -> list[object]:
    """The first diagnostics and findings, for the editor to mark."""
    every: list[Diagnostic | Finding] = [*result.diagnostics, *result.findings]
    return [*map(_problem, every[:_MOST_PROBLEMS])]


def _problem(item: Diagnostic | Finding) -> object:
    hint, excerpt = (item.hint, item.excerpt) if isinstance(item, Diagnostic) else (item.fix, None)
    place = {key: getattr(item.place, key) for key in ("file", "line", "column", "sheet")}
    text = {"severity": item.severity, "message": item.message, "place": str(item.place)}
    return place | text | {"hint": hint, "length": len(excerpt[1]) if excerpt else None}


def contents(path: Path) -> object:
    """What is shown of a binary file: a workbook's rows, or an astah project as PlantUML."""
    if path.suffix.lower() == ".asta":
        result = casewright.export(path)
        text = plantuml.render(result, ReportOptions()).decode() if result.subjects else ""
        return {"text": text}
    sheets = workbook.read_sheets(path.read_bytes(), Place(str(path)), of_tests=False)
    shown = []
    for name, sheet in sheets.items():
        rows = [[row.number, *row.cells] for row in sheet.rows[:_MOST_ROWS]]
        shown.append({"name": name, "rows": rows, "more": len(sheet.rows) - len(rows)})
    return {"sheets": shown}


def simulation(result: Result) -> object:
    """The Diagram tab's data: the pictures, the run so far, and what can be done next."""
    design = result.design
    assert design
    pictures, run = MachinePictures(result, always=True), design.run
    inputs = {q.name: q.initial for q in design.quantities if q.role != "variable"}
    for stable in run:
        inputs |= stable.inputs
    types = {variable.name: variable.type for variable in design.quantities}
    return {
        "machines": pictures.pictures,
        "sequences": [*map(svg.sequence_picture, design.interactions)],
        "undrawn": bool(design.machines and not pictures.pictures),
        "lit": pictures.active_classes(run[-1]) if run else {},
        "events": design.outside,
        "times": [show_duration(stable.time) for stable in run if stable.time is not None],
        "inputs": [
            {"name": name, "value": show_value(value), "type": str(types[name])}
            | {"choices": _choices(types[name])}
            for name, value in inputs.items()
        ],
        "steps": [
            [
                stable.event or ", ".join(phrases.assignments(stable.inputs)) or "start",
                "; ".join(
                    f"{name} = {', '.join(states)}" for name, states in stable.states.items()
                ),
                "; ".join([*phrases.assignments(stable.variables), *stable.outputs, *stable.notes]),
            ]
            for stable in run
        ],
        "errors": [error.sentence for error in result.diagnostics if error.severity == "error"],
    }


def _choices(declared: object) -> list[str] | None:
    if isinstance(declared, Enumeration):
        return [*map(show_value, declared.values)]
    return ["false", "true"] if isinstance(declared, Boolean) else None
