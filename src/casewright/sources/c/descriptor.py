"""Describes C files to the registry of sources."""

from pathlib import Path

from casewright.model.source_traits import SourceTraits
from casewright.sources.base.descriptor import SourceDescriptor

_MEASURE = "build with `casewright cc`, run the tests, and then `casewright report`"


def _is_folder_of_c(path: Path) -> bool:
    return path.is_dir() and any(path.rglob("*.c"))


SOURCE = SourceDescriptor(
    package=__package__,
    title="C files",
    suffixes={".c": "c", ".h": "c"},
    claims=_is_folder_of_c,
    commands=("generate", "check", "explain"),
    alternatives={"assess": f"to score the tests of C, {_MEASURE}"},
    options={"assume", "faults"},
    default_criterion="masking",
    runs_code=True,
    traits=SourceTraits(noun="function", case_form="call", text_heading="Parameters"),
)
