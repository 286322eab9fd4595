"""What one call of the API produces."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from casewright.model import result_parts
from casewright.model.kept_tables import KeptTables
from casewright.model.source_traits import Command, SourceTraits
from casewright.model.suites import Score, Status, Suite, coverage

if TYPE_CHECKING:
    from casewright.core.diagnostics import Diagnostic, Place
    from casewright.model.coverage import FileCoverage
    from casewright.model.decisions import Decision
    from casewright.model.explanations import Explanation, FunctionExplanation
    from casewright.model.findings import Finding
    from casewright.model.processes import Process
    from casewright.model.rule_groups import RuleGroup
    from casewright.model.statecharts.semantics import Design
    from casewright.model.statecharts.verdicts import DiagramVerdict, MessageVerdict, Verdict


@dataclass(frozen=True, slots=True, kw_only=True)
class Result:
    """Everything that one call found. Bad input is in `diagnostics`; the rest was processed."""

    command: Command = "generate"
    traits: SourceTraits = field(default_factory=SourceTraits)
    subjects: tuple[str, ...] = ()
    """The names of the subjects that were read and chosen."""
    decisions: tuple[Decision, ...] = ()
    """The subjects themselves, where each is one decision."""
    suites: tuple[Suite, ...] = ()
    findings: tuple[Finding, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()
    part: result_parts.Part | None = None
    """What only this kind of source has."""
    redundant: tuple[tuple[str, Place], ...] = ()
    """Existing tests, by id and place, that can all go without lowering any score."""
    fail_under: float | None = None
    settings: Mapping[str, str] = field(default_factory=dict)
    checksums: Mapping[str, str] = field(default_factory=dict)
    """The SHA-256 of each file that was read."""
    kept: KeptTables = field(default_factory=KeptTables, compare=False, repr=False)

    @property
    def explanations(self) -> tuple[Explanation, ...]:
        return self.part.explanations if isinstance(self.part, result_parts.PredicatesPart) else ()

    @property
    def groups(self) -> tuple[RuleGroup, ...]:
        return self.part.groups if isinstance(self.part, result_parts.PredicatesPart) else ()

    @property
    def processes(self) -> tuple[Process, ...]:
        return self.part.processes if isinstance(self.part, result_parts.SpecificationPart) else ()

    @property
    def design(self) -> Design | None:
        return self.part.design if isinstance(self.part, result_parts.DesignPart) else None

    @property
    def properties(self) -> tuple[Verdict, ...]:
        return self.part.properties if isinstance(self.part, result_parts.DesignPart) else ()

    @property
    def messages(self) -> tuple[MessageVerdict, ...]:
        return self.part.messages if isinstance(self.part, result_parts.DesignPart) else ()

    @property
    def sequence_diagrams(self) -> tuple[DiagramVerdict, ...]:
        return self.part.sequence_diagrams if isinstance(self.part, result_parts.DesignPart) else ()

    @property
    def smv(self) -> str | None:
        return self.part.smv if isinstance(self.part, result_parts.DesignPart) else None

    @property
    def functions(self) -> tuple[FunctionExplanation, ...]:
        return self.part.functions if isinstance(self.part, result_parts.CodePart) else ()

    @property
    def files(self) -> tuple[FileCoverage, ...]:
        return self.part.files if isinstance(self.part, result_parts.CoveragePart) else ()

    @property
    def base_folder(self) -> Path:
        return self.part.base_folder if isinstance(self.part, result_parts.CoveragePart) else Path()

    @property
    def score(self) -> Score:
        """The coverage of the obligations; or in a report, of the conditions."""
        if self.command == "report":
            return self.total("conditions")
        return coverage(obligation for suite in self.suites for obligation in suite.obligations)

    def total(self, measure: str) -> Score:
        """The score of one of a report's measures, such as `conditions` or `paths`."""
        return Score.sum(file.score(measure) for file in self.files)

    @property
    def verdicts(self) -> list[str]:
        """The verdicts of the properties, and then of the sequence diagrams."""
        return [checked.verdict for checked in self.properties + self.sequence_diagrams]

    @property
    def below_threshold(self) -> bool:
        if isinstance(part := self.part, result_parts.CoveragePart) and part.thresholds:
            below = (self.total(name).is_below(least) for name, least in part.thresholds.items())
            lacking = (file.lacks(name) for file in part.files for name in part.thresholds)
            has_unmeasured = any(file.unmeasured for file in part.files) or any(lacking)
            return part.lacks_data or has_unmeasured or any(below)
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
        if any(checked.verdict == "fails" for checked in self.properties):
            return 1
        if "unknown" in (*self.verdicts, *(message.fate for message in self.messages)):
            return 3
        statuses = [finding.code for finding in self.findings]
        for suite in self.suites:
            statuses += [obligation.status for obligation in suite.obligations]
            statuses += [mutant.status for mutant in suite.mutants or ()]
        return 3 if Status.UNDECIDED in statuses else 0
