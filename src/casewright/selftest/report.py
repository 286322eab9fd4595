"""The report of a self-test, as text, JSON or HTML."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from textwrap import fill, indent

from casewright.core.diagnostics import Diagnostic, Place, refusal
from casewright.selftest.cases import KnownCase
from casewright.selftest.installation import Installation
from casewright.selftest.runner import CaseOutcome

STATEMENT = (
    "This report is evidence for a tool qualification. It is no certification, and does not by "
    "itself qualify casewright under any standard. It shows only whether this installation gave "
    "the known answers to these cases."
)


@dataclass(frozen=True, slots=True)
class SelfTestReport:
    installation: Installation
    outcomes: Sequence[CaseOutcome]
    diagnostics: Sequence[Diagnostic] = ()

    @property
    def failures(self) -> list[CaseOutcome]:
        return [outcome for outcome in self.outcomes if not outcome.passed]

    @property
    def passed(self) -> bool:
        return bool(self.outcomes) and not self.failures

    @property
    def summary(self) -> str:
        total, failed = len(self.outcomes), len(self.failures)
        return f"{total} cases: {total - failed} passed, {failed} failed"


def as_text(report: SelfTestReport) -> bytes:
    lines = [f"casewright {report.installation.version} self-test", ""]
    for outcome in report.outcomes:
        lines += [*_case_lines(outcome), ""]
    # These come last, where a terminal leaves them in view.
    lines += [f"{name}: {value}" for name, value in _facts(report.installation).items()]
    lines += ["", fill(STATEMENT, 100), ""]
    lines += [f"failed: {failure.case.id}" for failure in report.failures]
    return "\n".join([*lines, report.summary, ""]).encode(errors="backslashreplace")


def as_json(report: SelfTestReport) -> bytes:
    failed = len(report.failures)
    document = {
        "format": 1,
        **asdict(report.installation),
        "statement": STATEMENT,
        "diagnostics": [*map(_diagnostic_object, report.diagnostics)],
        "verdict": ("passed" if report.passed else "failed") if report.outcomes else None,
        "passed": len(report.outcomes) - failed,
        "failed": failed,
        "cases": [*map(_case_object, report.outcomes)],
    }
    return f"{json.dumps(document)}\n".encode()


def as_html(report: SelfTestReport) -> bytes:
    from casewright.reports.html import templates

    environment = templates(Path(__file__).parent)
    environment.filters |= {"calls": _calls, "answers": _answers}
    page = environment.get_template("selftest.html")
    text = page.render(report=report, facts=_facts(report.installation), statement=STATEMENT)
    return text.encode(errors="backslashreplace")


_WRITERS = {".html": as_html, ".json": as_json, ".txt": as_text}


def writer_for(path: Path) -> Callable[[SelfTestReport], bytes]:
    """The function that writes the format which the extension names. Raises `InputError`."""
    if writer := _WRITERS.get(path.suffix.lower()):
        return writer
    message = "the extension chooses the format, and selftest does not write this one"
    raise refusal("file", message, Place(str(path)), f"use {', '.join(_WRITERS)}")


def _facts(installation: Installation) -> dict[str, str]:
    dependencies = installation.dependencies.items()
    versions = (f"{name} {version or 'absent'}" for name, version in dependencies)
    return {
        "version": installation.version,
        "SHA-256 of the package": installation.package_sha256,
        "SHA-256 of the cases": installation.cases_sha256,
        "Python": installation.python,
        "platform": installation.platform,
        "dependencies": ", ".join(versions) or "unknown",
        "time (UTC)": installation.time,
    }


def _calls(case: KnownCase) -> list[str]:
    arguments = [*map(repr, case.sources), *(f"{k}={v!r}" for k, v in case.options.items())]
    call = f"casewright.{case.command}({', '.join(arguments)})"
    return [*(f"casewright {' '.join(words)}" for words in case.before), call]


def _answers(outcome: CaseOutcome) -> Iterator[tuple[str, str, str, bool]]:
    """For each answer: its name, what was expected, what came, and whether they agree."""
    for name, expected in outcome.case.expected.items():
        actual = json.dumps(outcome.actual[name]) if name in outcome.actual else "no answer"
        yield name, json.dumps(expected), actual, outcome.agrees(name)


def _case_lines(outcome: CaseOutcome) -> Iterator[str]:
    case = outcome.case
    yield f"{case.id}: {outcome.verdict}"
    yield fill(case.purpose, 100, initial_indent="  ", subsequent_indent="  ")
    yield from (f"  input: {call}" for call in _calls(case))
    for name, text in case.files.items():
        yield f"  {name}:\n{indent(text.rstrip(), '    ')}"
    for name, expected, actual, agreed in _answers(outcome):
        yield f"  {name}: expected {expected}; actual {actual}" + ("" if agreed else "  <- differs")
    if outcome.exception:
        yield f"  raised {outcome.exception}"


def _diagnostic_object(diagnostic: Diagnostic) -> dict[str, object]:
    fields = {name: getattr(diagnostic, name) for name in ("severity", "code", "message")}
    return fields | {"hint": diagnostic.hint or None} | asdict(diagnostic.place)


def _case_object(outcome: CaseOutcome) -> dict[str, object]:
    case = asdict(outcome.case)
    case["input"] = {name: case.pop(name) for name in ("before", "sources", "options", "files")}
    return case | {name: getattr(outcome, name) for name in ("actual", "exception", "verdict")}
