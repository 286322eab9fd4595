"""The parts of a result that only some sources have. A result has at most one."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from casewright.model.coverage import FileCoverage
    from casewright.model.explanations import Explanation, FunctionExplanation
    from casewright.model.kit_cases import KitCase
    from casewright.model.processes import Process
    from casewright.model.rule_groups import RuleGroup
    from casewright.model.statecharts.semantics import Design
    from casewright.model.statecharts.verdicts import DiagramVerdict, MessageVerdict, Verdict


@dataclass(frozen=True, slots=True)
class PredicatesPart:
    """The explanation of each subject, where the subjects are bare predicates."""

    explanations: tuple[Explanation, ...] = ()
    groups: tuple[RuleGroup, ...] = ()
    """The groups and decision tables that have outputs."""
    kit_cases: tuple[KitCase, ...] = ()
    """For a DMN model: the cases of the suites again, as its test kit has them."""


@dataclass(frozen=True, slots=True)
class SpecificationPart:
    """The processes of a specification, and what an oracle needs to read it again."""

    processes: tuple[Process, ...] = ()
    """The processes that were chosen, even if they have errors."""
    texts: tuple[str, ...] = ()
    declarations: Mapping[str, str] = field(default_factory=dict)
    """The types that `--var` gave, by variable."""


@dataclass(frozen=True, slots=True)
class DesignPart:
    """The diagrams as they were read, and what model checking says of them."""

    design: Design
    properties: tuple[Verdict, ...] = ()
    messages: tuple[MessageVerdict, ...] = ()
    sequence_diagrams: tuple[DiagramVerdict, ...] = ()
    smv: str | None = None
    """The state machines and their properties, for NuSMV."""
    nusmv_output: str | None = None


@dataclass(frozen=True, slots=True)
class CodePart:
    """The explanation of each function in source code."""

    functions: tuple[FunctionExplanation, ...] = ()


@dataclass(frozen=True, slots=True)
class CoveragePart:
    """The measured coverage of each file, and the thresholds that it must reach."""

    files: tuple[FileCoverage, ...] = ()
    thresholds: Mapping[str, float] = field(default_factory=dict)
    """The least percentage of each measure that passes."""
    lacks_data: bool = False
    """Whether none of its code ran, or some that was asked for was never built. Then it meets no
    threshold."""
    base_folder: Path = field(default=Path(), compare=False, repr=False)
    """The folder in which the names of the files start."""


Part = PredicatesPart | SpecificationPart | DesignPart | CodePart | CoveragePart
