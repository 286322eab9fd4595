"""Phrases that several reports share."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, assert_never

from casewright.core.values import Inputs, Value, counted, listed, show_value
from casewright.formats.cell_quoting import quote_if_needed
from casewright.model.suites import Case, Mutant, Status, Suite, mutation_score
from casewright.reports.outputs import NOT_RUN, value_cell

if TYPE_CHECKING:
    from casewright.model.explanations import TruthRow
    from casewright.model.result import Result
    from casewright.model.statecharts.verdicts import Trace

MESSAGE_ARROWS = {"synchronous": "->", "reply": "-->"} | dict.fromkeys(
    ("asynchronous", "create", "destroy"), "->>"
)
"""The sign that PlantUML draws for each sort of message."""
_CODE = re.compile(r"`((?:(?<!\w)`\w[^`]*`|[^`])*)`")

INVALID = "invalid input"
"""What stands in place of the results of a case that is outside a range."""


def size_claim(suite: Suite) -> str:
    """What is proved about the number of cases."""
    if suite.score.percent < 100:
        return "incomplete"
    kept = sum(case.given for case in suite.cases)
    claim = "minimal" if suite.minimal else f"at least {suite.lower_bound} needed"
    return f"{claim} with the {kept:,} kept" if kept else claim


def tally(suites: Iterable[Suite]) -> str:
    """The obligations counted by status, such as `7 obligations: 6 covered, 1 infeasible`."""
    counts = Counter(obligation.status for suite in suites for obligation in suite.obligations)
    parts = ", ".join(f"{counts[status]:,} {status}" for status in Status if counts[status])
    return f"{counted(counts.total(), 'obligation')}: {parts}".removesuffix(": ")


def verdict_tally(suites: Sequence[Suite]) -> str:
    """The cases counted by verdict, such as `3 passed, 0 failed, 1 not run`, if any has one."""
    counts = Counter[str | None](case.verdict for suite in suites for case in suite.cases)
    words = {word: word for word in ("passed", "failed", "skipped") if counts[word]}
    if words and not any(suite.process for suite in suites):
        words = {"passed": "passed", "failed": "failed", "skipped": NOT_RUN}
    return ", ".join(f"{counts[verdict]:,} {word}" for verdict, word in words.items())


def case_count(result: Result) -> int:
    """The number of cases. A sequence counts once, however many machines it serves."""
    ids = [case.id for suite in result.suites for case in suite.cases]
    return len({*ids} if result.traits.case_form == "sequence" else ids)


def titled_traces(result: Result) -> list[tuple[str, Trace]]:
    """The traces of the findings, sequence diagrams and properties, each after its title."""
    traces = [(f"{f.subject}: {f.code}", f.trace) for f in result.findings if f.trace]
    for diagram in result.sequence_diagrams:
        traces += [(f"{diagram.diagram}: {diagram.verdict}", run) for run in diagram.runs]
    traces += [(f"{p.text}: {p.verdict}", p.trace) for p in result.properties if p.trace.steps]
    return traces


class TraceRow(NamedTuple):
    """A step of a trace in words."""

    number: str
    time: str
    """When it ends. Empty if no time passes in the trace."""
    cause: str
    states: str
    effects: str


def trace_rows(trace: Trace) -> list[TraceRow]:
    from casewright.core.units.durations import show_duration

    rows, inputs = [], dict[str, Value]()
    for number, step in enumerate(trace.steps):
        cause = "stable" if number else "start"
        if step.machine:
            cause = f"{step.machine}: {step.event or 'no event'}"
        elif step.wait:
            cause = f"wait {show_duration(step.wait)}"
        if changed := changed_assignments(step.inputs, inputs):
            cause += f" [{', '.join(changed)}]"
        states = (
            f"{name} = {', '.join(active) or 'not running'}" for name, active in step.states.items()
        )
        sent = (f"{message} to {receiver}" for message, receiver in step.sent)
        unmoved = ["fires nothing"] if step.machine and not step.fired else []
        effects = (*unmoved, *assignments(step.variables), *sent, *step.outputs)
        time = show_duration(step.time or 0) if trace.steps[-1].time else ""
        rows.append(TraceRow(str(number), time, cause, "; ".join(states), "; ".join(effects)))
        inputs.update(step.inputs)
    return rows


def summary_line(result: Result) -> str:
    """The whole result in one line."""
    suites, subjects = result.suites, counted(len(result.subjects), result.traits.noun)
    match result.command:
        case "generate":
            parts = [counted(len(suites), "suite"), counted(case_count(result), "case")]
            if result.traits.case_form != "call":
                parts[0] += f", {sum(suite.minimal for suite in suites):,} minimal"
            parts.append(tally(suites))
        case "assess":
            below = f", below {result.fail_under:g}%" if result.below_threshold else ""
            parts = [f"score: {result.score}{below}", tally(suites)]
            if result.gate_objection and not below:
                parts.append(f"the threshold is not met, since {result.gate_objection}")
            if more := len({case.id for suite in suites for case in suite.additions}):
                parts.append(f"{counted(more, 'case')} to add")
            parts += [counted(len(result.redundant), "redundant row")] * bool(result.redundant)
        case "check":
            parts = [f"{subjects} checked", *["no findings"] * (not result.findings)]
            outcomes = Counter(result.verdicts)
            parts += [f"{verdict}: {count:,}" for verdict, count in outcomes.items()]
        case "explain":
            parts = [f"{subjects} explained"]
        case "report":
            from casewright.reports.coverage_phrases import measures_in_words

            parts = measures_in_words(result)
        case "export" | "combine":
            parts = []
        case unknown:
            assert_never(unknown)
    parts += filter(None, [verdict_tally(suites)])
    if mutants := [mutant for suite in suites for mutant in suite.mutants or ()]:
        parts.append(f"{mutation_score(mutants)} of faults detected")
    severities = Counter(finding.severity for finding in result.findings)
    parts += [counted(count, severity) for severity, count in severities.items()]
    if bad := sum(diagnostic.severity == "error" for diagnostic in result.diagnostics):
        parts.append(f"{counted(bad, 'error')} in the input, so some of it is left out")
    return "; ".join(parts)


def exclusion_notes(result: Result) -> list[str]:
    """A line for each kind of setting by which patterns take code out of a report."""
    labels = {
        "coverage.py": "settings of coverage.py",
        "exclude also": "lines excluded by",
        "tests left out": "tests left out",
    }
    given = result.settings
    return [f"{label}: {given[key]}" for key, label in labels.items() if key in given]


def assignments(inputs: Inputs, units: Mapping[str, str] | None = None) -> list[str]:
    """`name = value` for each input, with its unit if it has one."""
    after = {name: f" {unit}" for name, unit in (units or {}).items()}
    shown = {name: show_value(quote_if_needed(value)) for name, value in inputs.items()}
    return [f"{name} = {text}{after.get(name, '')}" for name, text in shown.items()]


def with_unit(name: str, unit: str) -> str:
    """The heading of a variable's column, such as `speed (km/h)`."""
    return name if not unit else f"{name} [{unit}]" if "(" in unit else f"{name} ({unit})"


def input_cells(case: Case) -> dict[str, Value]:
    """The inputs for a table. One that a tester gave in another unit stays as it was typed."""
    cell = value_cell if "outputs" in case.expected else quote_if_needed
    return {name: cell(value) for name, value in case.inputs.items()} | {**case.as_typed}


def split_code(sentence: str) -> list[str]:
    """Its prose and what it quotes in backticks, in turn. A quoted name may have its own."""
    return _CODE.split(sentence)


def changed_assignments(new: Inputs, old: Inputs) -> list[str]:
    """`name = value` for each value of `new` that differs from that in `old`."""
    return assignments({name: value for name, value in new.items() if old.get(name) != value})


def active_states(states: Mapping[str, Sequence[str]]) -> list[str]:
    """The states of each machine in words, after its name if there are several machines."""
    named = len(states) > 1
    return [
        f"{machine} = " * named + (", ".join(active) or "not running")
        for machine, active in states.items()
    ]


def scenario_of(case: Case) -> str:
    return f"scenario {case.scenario}" if case.scenario else "breaks the pre-condition"


def several_results(case: Case) -> str:
    """The note for a case with an oracle: which outputs may differ, and how to judge them."""
    if not case.expected:
        return f"no result was found that satisfies `{case.oracle}`"
    return f"{listed([f'`{name}`' for name in case.open])} may differ; judge by `{case.oracle}`"


def short_id(case: Case, suite: Suite) -> str:
    """A case's id without its subject: `3` for `BRK-12-3`."""
    return case.id.removeprefix(f"{suite.subject}-") or case.id


def feasibility(row: TruthRow) -> str:
    """The note for a row of a truth table that may not occur, or else empty text."""
    if row.feasible is None:
        return "undecided whether this can occur"
    return "" if row.feasible else f"infeasible: {row.reason}"


def fault_classes(mutants: Sequence[Mutant]) -> dict[str, dict[str, int]]:
    """For each kind of fault, how many mutants have each status."""
    counts = Counter((mutant.kind, str(mutant.status)) for mutant in mutants)
    statuses = ("detected", "undetected", "equivalent", "undecided")
    return {kind: {status: counts[kind, status] for status in statuses} for kind, _ in counts}
