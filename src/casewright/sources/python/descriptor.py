"""Describes Python files to the registry of sources."""

from casewright.model.source_traits import SourceTraits
from casewright.sources.base.descriptor import SourceDescriptor, holds_sources

SOURCE = SourceDescriptor(
    package=__package__,
    title="Python files",
    suffixes={".py": "python"},
    claims=lambda path: path.is_dir() and holds_sources(path, ".py"),
    commands=("generate", "check", "explain"),
    alternatives={
        "assess": "Python's tests are scored by `casewright run` and `casewright report`"
    },
    options={"assume", "invalid", "allow_side_effects", "root", "faults"},
    default_criterion="masking",
    own_criteria=("path",),
    runs_code=True,
    traits=SourceTraits(noun="function", case_form="call", text_heading="Parameters"),
)
