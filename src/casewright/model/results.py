"""What one call produces."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from keyword import iskeyword
from pathlib import Path, PurePath
from typing import Literal

from casewright.core.diagnostics import NOWHERE, Diagnostic, Place
from casewright.core.values import Value
from casewright.model.coverage import FileCoverage
from casewright.model.decisions import Decision
from casewright.model.explanations import Explanation, FunctionExplanation, KarnaughMap
from casewright.model.kept_tables import Kept
from casewright.model.processes import Process
from casewright.model.statecharts.designs import Design
from casewright.model.statecharts.verdicts import DiagramVerdict, MessageFate, Trace, Verdict
from casewright.model.suites import Score, Status, Suite, coverage

Command = Literal["generate", "assess", "check", "explain", "export", "report", "combine"]
SourceKind = Literal["requirements", "python", "sofl", "diagrams"]

NOUNS = {
    "requirements": "requirement",
    "python": "function",
    "sofl": "process",
    "diagrams": "diagram",
}
"""What the subjects of each kind of source are called."""

FINDINGS = {
    "constant": "A requirement or decision is always true, or never.",
    "dead": "A condition makes no difference, or a scenario or guard never holds.",
    "gap": "No rule of a group, scenario of a process, or branch of a choice covers some inputs.",
    "overlap": "Rules with different actions, scenarios, or transitions cover the same inputs.",
    "undefined": "An operator that decides the result of a process is used outside its domain.",
    "infeasible": "A scenario applies, but no result satisfies it.",
    "invariant": "A scenario allows a final state that breaks an invariant.",
    "wrong-outcome": "A test expects an outcome that its source does not give.",
    "failed": "The code does not do what its process specifies.",
    "unreachable": "A statement can never run, or no arrow leads to a state.",
    "initial": "A region has no initial state or several, or its initial arrow is malformed.",
    "final": "An arrow leaves a final state.",
    "junction": "An arrow from a junction has a trigger.",
    "unreceived": "A message is sent that no machine has as a trigger.",
    "misspelling": "A name is one slip away from another.",
    "notation": "A notation is read, but only approximated.",
    "deadlock": "No transition can ever fire again, and some machine is not final.",
    "stuck": "One machine can never step again, while others go on.",
    "livelock": "The machines can come to step for ever, and never be stable again.",
    "overflow": "A step can take a variable outside its range.",
    "discarded": "A message can reach a machine in a state that discards it.",
    "full": "A sender can have to wait for a full queue.",
    "impossible": "No run sends a message of a sequence diagram.",
    "order": "The machines cannot perform the messages of a sequence diagram in its order.",
    "undecided": "A question was not settled, or a case was not judged.",
}
"""The code of each kind of finding, and what it means."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """A mistake in the requirements or the tests. It is an error if it is proved to be one."""

    code: str
    severity: Literal["error", "warning"]
    subject: str
    message: str
    witness: Mapping[str, Value] | None = None
    simpler: str | None = None
    """For a dead condition: the predicate without it."""
    fix: str | None = None
    """For a diagram: text to paste, or what to do."""
    place: Place = NOWHERE
    trace: Trace | None = None
    """For a fault of some machines: a run that leads to it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Result:
    """Everything that one call found. Bad input is in `diagnostics`; the rest was processed."""

    command: Command = "generate"
    suites: tuple[Suite, ...] = ()
    findings: tuple[Finding, ...] = ()
    explanations: tuple[Explanation, ...] = ()
    functions: tuple[FunctionExplanation, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()
    redundant: tuple[tuple[str, Place], ...] = ()
    """Rows of the tests, by id and place, that can all go without lowering any score."""
    fail_under: float | None = None
    files: tuple[FileCoverage, ...] = ()
    thresholds: Mapping[str, float] = field(default_factory=dict)
    """For a report: the least percentage of each measure that passes."""
    nothing_measured: bool = False
    """Whether no code that the report is about ran. Then it meets no threshold."""
    base_folder: Path = field(default=Path(), compare=False, repr=False)
    """The folder in which the names of its files start."""
    subjects: tuple[str, ...] = ()
    """The requirements or functions that were read and chosen."""
    decisions: tuple[Decision, ...] = ()
    """Those requirements themselves."""
    source: SourceKind = "requirements"
    processes: tuple[Process, ...] = ()
    """Of a specification: those that were chosen, even if they have errors."""
    design: Design | None = None
    """Of diagrams."""
    properties: tuple[Verdict, ...] = ()
    messages: tuple[MessageFate, ...] = ()
    sequence_diagrams: tuple[DiagramVerdict, ...] = ()
    smv: str | None = None
    """The machines and their properties, for NuSMV."""
    nusmv_output: str | None = None
    specifications: tuple[str, ...] = ()
    """Their texts."""
    declarations: Mapping[str, str] = field(default_factory=dict)
    """The types that `--var` gave them."""
    settings: Mapping[str, str] = field(default_factory=dict)
    checksums: Mapping[str, str] = field(default_factory=dict)
    """The SHA-256 of each file that was read."""
    kept: Kept = field(default_factory=Kept, compare=False, repr=False)

    @property
    def score(self) -> Score:
        """Of the obligations; or in a report, of the conditions."""
        if self.command == "report":
            return self.total("conditions")
        return coverage(obligation for suite in self.suites for obligation in suite.obligations)

    def total(self, measure: str) -> Score:
        """Of a report's `statements`, `decisions`, `conditions` or `paths`."""
        return Score.sum(file.score(measure) for file in self.files)

    @property
    def verdicts(self) -> list[str]:
        """Of the properties, and then of the sequence diagrams."""
        return [*(e.verdict for e in self.properties), *(e.verdict for e in self.sequence_diagrams)]

    @property
    def below_threshold(self) -> bool:
        missed = (self.total(measure).is_below(least) for measure, least in self.thresholds.items())
        if self.thresholds:
            return self.nothing_measured or any(missed)
        return self.score.is_below(self.fail_under)

    @property
    def gate_objection(self) -> str | None:
        """Why the run fails `fail_under` whatever its score is, if it does."""
        if self.fail_under is None:
            return None
        if any(finding.code == "constant" for finding in self.findings):
            return "a predicate has only one outcome"
        if not any(case.counts for suite in self.suites for case in suite.cases):
            return "no test counts"
        return None

    @property
    def exit_code(self) -> int:
        """2 for bad input, else 1 for an error or a missed threshold, else 3 if undecided."""
        if any(diagnostic.severity == "error" for diagnostic in self.diagnostics):
            return 2
        if self.below_threshold or self.gate_objection:
            return 1
        if any(finding.severity == "error" for finding in self.findings):
            return 1
        if any(each.verdict == "fails" for each in self.properties):
            return 1
        if "unknown" in (*self.verdicts, *(message.fate for message in self.messages)):
            return 3
        statuses = [finding.code for finding in self.findings]
        for suite in self.suites:
            statuses += [obligation.status for obligation in suite.obligations]
            statuses += [mutant.status for mutant in suite.mutants or ()]
        return 3 if Status.UNDECIDED in statuses else 0


def module_of(against: str) -> str | None:
    """The module that `--against` names for a specification, as `shop.cart` or as `src/cart.py`."""
    name = PurePath(against).stem if against.endswith(".py") else against
    return (
        name
        if all(each.isidentifier() and not iskeyword(each) for each in name.split("."))
        else None
    )


@dataclass(frozen=True, slots=True)
class Extras:
    """What some formats need beside the result."""

    against: str | None = None
    """The code that a pytest file calls."""
    maps: Mapping[str, KarnaughMap] = field(default_factory=dict)
    """By subject."""
    lcov_mcdc: bool = False
    """Whether lcov output has the records that lcov reads only from version 2.3."""
    output: Path | None = None
    """Where the report is saved."""
