"""Where the cases of `--keep` came from, so that the tester's own columns can follow them."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from casewright.core.diagnostics import Place


class TextRow(Protocol):
    @property
    def cells(self) -> Sequence[str]: ...
    @property
    def place(self) -> Place: ...


@dataclass(frozen=True, slots=True)
class TableOfTests:
    header: TextRow
    rows: Sequence[TextRow]
    read: Set[int | None]
    """The columns that mean something to the reader of the tests."""
    carried: Set[int] = frozenset()
    """Those among them that are the tester's own all the same, as timestamps are."""


@dataclass(frozen=True, slots=True)
class KeptTables:
    """The tables that `--keep` read, and the rows from which each kept case came."""

    tables: Sequence[TableOfTests] = ()
    origins: Mapping[tuple[str, str], Sequence[Place]] = field(default_factory=dict)
    """The row of a case, or the rows of a sequence's steps, by subject and case id.

    A sequence can serve several machines, so its subject is empty.
    """

    @property
    def files(self) -> list[Path]:
        return [Path(name) for table in self.tables if (name := table.header.place.file)]
