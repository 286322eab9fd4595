"""What the tests of a C file have to know of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from casewright.model.c_scripts import CScript
from casewright.model.c_types import CType, FunctionType


class CFunction(NamedTuple):
    type: FunctionType
    parameter_names: tuple[str, ...] = ()
    """A name is empty if the declaration gives none."""
    never_returns: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class BuildOptions:
    """The options with which a source was read."""

    macros: tuple[tuple[str, str | None], ...] = ()
    """The name and the body of each macro, by its last `-D`. After a `-U` the body is None."""
    forced_includes: tuple[Path, ...] = ()
    include_folders: tuple[Path, ...] = ()
    others: tuple[str, ...] = ()
    """Those that change the dialect or the layout of data, such as `-fshort-enums`."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Notation:
    """How a source writes its values, so that its tests can write them alike."""

    hexadecimal: frozenset[int] = frozenset()
    decimal: frozenset[int] = frozenset()
    characters: frozenset[int] = frozenset()
    bit_patterns: frozenset[str] = frozenset()
    """The variables and members to which it applies bitwise operators."""
    has_stdbool: bool = False
    is_c89: bool = False


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class CSource:
    """A source, as a test file that includes it sees it."""

    path: Path
    options: BuildOptions = BuildOptions()
    notation: Notation = Notation()
    variables: Mapping[str, CType] = field(default_factory=dict, repr=False)
    """Those at file scope."""
    functions: Mapping[str, CFunction] = field(default_factory=dict, repr=False)
    """Those that it defines or uses."""
    missing_functions: tuple[str, ...] = ()
    missing_variables: tuple[str, ...] = ()
    """It uses these two kinds and does not define them, so the test file must."""
    inline_functions: tuple[str, ...] = ()
    """Those that are `inline` and not `static`, of which a compiler need not emit any code."""
    state: tuple[str, ...] = ()
    """The variables at file scope that a test can change."""
    has_hidden_state: bool = False
    """Whether a test can change what no other can restore, such as a static local."""
    allocates: bool = False
    reads_addresses: bool = False
    """Whether it converts a pointer to a number, so that it can tell how an object is aligned."""
    names: frozenset[str] = field(default=frozenset(), repr=False)
    """The identifiers that the user's files declare at file scope."""
    tags: frozenset[str] = field(default=frozenset(), repr=False)
    macros: frozenset[str] = field(default=frozenset(), repr=False)
    """The macros that the user's files and options define."""
    clashes: frozenset[str] = frozenset()
    """The `names`, `tags` and `macros` that the system headers of a test file use too."""


class CTest(NamedTuple):
    """A script with the source that it tests, as a case or a finding holds it."""

    source: CSource
    script: CScript
