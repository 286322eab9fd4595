"""The list of sources, and which of them reads some files."""

import importlib
from collections.abc import Iterable
from pathlib import Path

from casewright.core.diagnostics import UsageError
from casewright.core.values import listed
from casewright.runtime.arguments import File, split_source
from casewright.sources.base.descriptor import SourceDescriptor

PACKAGES = [
    "casewright.sources.requirements",
    "casewright.sources.dmn",
    "casewright.sources.sofl",
    "casewright.sources.statecharts",
    "casewright.sources.python",
    "casewright.sources.c",
]
"""Each has a module `descriptor` that defines `SOURCE`. The first is the default source."""


def all_sources() -> list[SourceDescriptor]:
    return [importlib.import_module(f"{package}.descriptor").SOURCE for package in PACKAGES]


def default_source() -> SourceDescriptor:
    """The source that reads `-e`, and tries a file that no source knows as a table."""
    return all_sources()[0]


def justifiable_criteria() -> list[str]:
    """The own criteria of the sources that take justifications, since one file may serve all."""
    sources = (source for source in all_sources() if "justifications" in source.options)
    return [criterion for source in sources for criterion in source.own_criteria]


def owner_of(path: Path) -> SourceDescriptor | None:
    """The source that claims the content of `path`, or else the first that has its suffix."""
    by_suffix = [source for source in all_sources() if path.suffix.lower() in source.suffixes]
    return next(iter(claimants(path) or by_suffix), None)


def claimants(path: Path) -> list[SourceDescriptor]:
    """The sources that claim the content of a file or folder."""
    return [source for source in all_sources() if source.claims and source.claims(path)]


def source_for(files: Iterable[File]) -> SourceDescriptor:
    """The one source that reads all the `files`. Raises `UsageError` if they need several."""
    default = default_source()
    owners = [owner_of(split_source(file)[0]) or default for file in files]
    if len(titles := dict.fromkeys(owner.title for owner in owners)) > 1:
        raise UsageError(f"{listed([*titles])} cannot be given together")
    return owners[0] if owners else default
