"""The result as text, for a terminal or a `.txt` file."""

from collections.abc import Iterator

from casewright.core.diagnostics import Diagnostic
from casewright.formats.text_escaping import inert, width
from casewright.model.report_options import ReportOptions
from casewright.model.result import Result
from casewright.reports.phrases import summary_line
from casewright.reports.terminal.layout import SEVERITY_STYLES, Screen, place_and_code

__all__ = ["Screen", "inert", "lines", "render", "show_diagnostic"]


def render(result: Result, options: ReportOptions) -> bytes:
    problems = [show_diagnostic(diagnostic, Screen()) for diagnostic in result.diagnostics]
    return ("\n".join([*problems, *lines(result, Screen(detail="all"))]).rstrip() + "\n").encode()


def lines(result: Result, screen: Screen) -> Iterator[str]:
    if result.command == "report":
        from casewright.reports.terminal.coverage import coverage_lines

        yield from coverage_lines(result, screen)
    else:
        from casewright.reports.terminal.subjects import subject_lines

        yield from subject_lines(result, screen)
    for name in ("flags", "host flags"):
        if result.settings.get(name, "cc") != "cc":
            yield screen.paint(f"{name}: {inert(result.settings[name])}", "faint")
    if result.command in ("assess", "check", "report") or len(result.suites) > 1:
        yield screen.paint(summary_line(result), "bad" if result.exit_code == 1 else "strong")


def show_diagnostic(diagnostic: Diagnostic, screen: Screen) -> str:
    shown = [f"{place_and_code(diagnostic, screen)}: {inert(diagnostic.message)}"]
    if diagnostic.excerpt:
        before, fault, after = map(inert, diagnostic.excerpt)
        marks = screen.paint("^" * max(1, width(fault)), SEVERITY_STYLES[diagnostic.severity])
        shown += [f"    {before}{fault}{after}", f"    {' ' * width(before)}{marks}"]
    if diagnostic.hint:
        shown.append(f"  hint: {inert(diagnostic.hint)}")
    return "\n".join(shown)
