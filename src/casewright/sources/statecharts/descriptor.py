"""Describes state machine and sequence diagrams to the registry of sources."""

import contextlib
import re
from pathlib import Path

from casewright.model.source_traits import SourceTraits
from casewright.sources.base.descriptor import SourceDescriptor


def _starts_diagram(path: Path) -> bool:
    """Whether a file whose suffix says nothing opens a PlantUML or Mermaid diagram."""
    if path.suffix.lower() not in ("", ".txt") or not path.is_file():
        return False
    with contextlib.suppress(OSError), path.open("rb") as file:
        start = file.read(4096)
        return bool(re.search(rb"(?m)^\W*(@startuml|stateDiagram|sequenceDiagram)", start))
    return False


SOURCE = SourceDescriptor(
    package=__package__,
    title="diagrams",
    suffixes={
        **dict.fromkeys((".puml", ".plantuml", ".pu", ".iuml", ".wsd"), "diagram"),
        **dict.fromkeys((".mmd", ".mermaid", ".md", ".markdown"), "diagram"),
        **dict.fromkeys((".uml", ".xmi", ".scxml", ".xml"), "diagram"),
        ".asta": "astah",
        ".ctl": "properties",
    },
    claims=_starts_diagram,
    commands=("generate", "assess", "check", "explain", "export"),
    options={
        *("variables", "encoding", "justifications", "invalid", "max_steps", "to_final", "events"),
        *("fairness", "slice", "abstract", "nusmv", "smv", "out_dir", "target", "tolerance"),
    },
    own_criteria=("states", "transitions", "transition-pairs"),
    traits=SourceTraits(
        noun="diagram",
        case_form="sequence",
        text_heading="Drawn",
        sheet_headings={"requirement id": "subject id", "predicate": "size"},
        target="module:Adapter",
        target_help="The adapter has reset, send and observe, and for timers advance.",
    ),
)
