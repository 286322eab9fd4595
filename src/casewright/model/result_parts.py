"""The parts of a result that only some sources have. A result has at most one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from casewright.model.coverage import FileCoverage
from casewright.model.explanations import Explanation, FunctionExplanation
from casewright.model.processes import Process
from casewright.model.statecharts.semantics import Design
from casewright.model.statecharts.verdicts import DiagramVerdict, MessageVerdict, Verdict


@dataclass(frozen=True, slots=True)
class PredicatesPart:
    """Of a source whose subjects are bare predicates: the explanation of each."""

    explanations: tuple[Explanation, ...] = ()


@dataclass(frozen=True, slots=True)
class SpecificationPart:
    """Of a specification: its processes, and what an oracle needs to read it again."""

    processes: tuple[Process, ...] = ()
    """Those that were chosen, even if they have errors."""
    texts: tuple[str, ...] = ()
    declarations: Mapping[str, str] = field(default_factory=dict)
    """The types that `--var` gave, by variable."""


@dataclass(frozen=True, slots=True)
class DesignPart:
    """Of diagrams: how they were read, and what model checking says of them."""

    design: Design
    properties: tuple[Verdict, ...] = ()
    messages: tuple[MessageVerdict, ...] = ()
    sequence_diagrams: tuple[DiagramVerdict, ...] = ()
    smv: str | None = None
    """The state machines and their properties, for NuSMV."""
    nusmv_output: str | None = None


@dataclass(frozen=True, slots=True)
class CodePart:
    """Of source code: the explanation of each function."""

    functions: tuple[FunctionExplanation, ...] = ()


@dataclass(frozen=True, slots=True)
class CoveragePart:
    """Of measured runs: the coverage of each file, and the thresholds that it must reach."""

    files: tuple[FileCoverage, ...] = ()
    thresholds: Mapping[str, float] = field(default_factory=dict)
    """The least percentage of each measure that passes."""
    nothing_measured: bool = False
    """Whether no code that the report is about ran. Then it meets no threshold."""
    base_folder: Path = field(default=Path(), compare=False, repr=False)
    """The folder in which the names of the files start."""


Part = PredicatesPart | SpecificationPart | DesignPart | CodePart | CoveragePart
