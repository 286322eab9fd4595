"""Describes C files to the registry of sources."""

from pathlib import Path

from casewright.model.source_traits import SourceTraits
from casewright.runtime.arguments import BuildOptions
from casewright.sources.base.descriptor import SourceDescriptor, holds_sources

_CPP = (".cc", ".cpp", ".cxx", ".c++", ".hh", ".hpp", ".hxx")
_MEASURE = "build with `casewright cc`, run the tests, and then `casewright report`"


def _is_claimed(path: Path) -> bool:
    """Whether it is a folder that holds C; or a file of C++, which is then refused by name."""
    return holds_sources(path, ".c") if path.is_dir() else path.suffix.lower() in _CPP


SOURCE = SourceDescriptor(
    package=__package__,
    title="C files",
    suffixes={".c": "c", ".h": "c"},
    claims=_is_claimed,
    commands=("generate", "check", "explain"),
    alternatives={"assess": f"to score the tests of C, {_MEASURE}"},
    options={"assume", "faults", "allow_side_effects", *BuildOptions.__annotations__},
    default_criterion="masking",
    own_criteria=("path",),
    runs_code=True,
    traits=SourceTraits(
        noun="function",
        case_form="call",
        text_heading="Parameters",
        has_c_tests=True,
        sheet_headings={"requirement id": "subject id", "predicate": "parameters"},
    ),
)
