"""How a source describes itself. Reading a descriptor loads no parser and no solver."""

import importlib
import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType

from casewright.model.source_traits import Command, SourceTraits


@dataclass(frozen=True, slots=True, kw_only=True)
class SourceDescriptor:
    """All that the rest of casewright knows of a source."""

    package: str
    """The source's package, in which the module `commands` does the work."""
    title: str
    """What messages call its files, in the plural."""
    suffixes: Mapping[str, str]
    """The kind of file that each suffix marks, by which the workbench shows and highlights it."""
    claims: Callable[[Path], bool] | None = None
    """Whether the content of a file or folder is this source's. It wins over any suffix."""
    test_suffixes: Collection[str] = ()
    """Those of its files of tests, beside tables."""
    commands: Collection[Command]
    """Each is a function of the module `commands`, from a `Request` to a `Result`."""
    alternatives: Mapping[Command, str] = field(default_factory=dict)
    """For a command that it lacks: what the user should do instead."""
    options: Collection[str] = ()
    """The keywords of the API that it takes, besides those that every source takes. With `root`,
    `commands` has a function `default_root`, from the command line's sources and outputs."""
    default_criterion: str = "mcdc"
    own_criteria: tuple[str, ...] = ()
    """The criteria that it has besides those of logic."""
    combines_criteria: bool = False
    """Whether one suite can meet several criteria."""
    syntax: str | None = None
    """A `--syntax` that it lends to `-e`, through the function `read_predicates` of `commands`."""
    runs_code: bool = False
    """Whether its files are executed. If not, the workbench opens them, and `commands` has a
    function `diagnose` that is quick enough to run as one types. If so, they can be measured, and
    its module `language` defines the `LANGUAGE` by which `report` and `combine` read them.
    `commands` then has `may_count_tests_in`, which says if the data of `--keep` rests on a file."""
    traits: SourceTraits

    def load_commands(self) -> ModuleType:
        return importlib.import_module(f"{self.package}.commands")

    def __str__(self) -> str:
        return f"{self.title} ({', '.join(self.suffixes)})"


def holds_sources(top: Path, suffix: str) -> bool:
    """Whether a folder has such files, outside hidden folders and virtual environments."""
    for _, folders, names in os.walk(top):
        is_environment = "pyvenv.cfg" in names
        folders[:] = [name for name in folders if not (is_environment or name.startswith("."))]
        if any(name.endswith(suffix) for name in names):
            return True
    return False
