"""What is known of a decision table beside its rules."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from casewright.core.diagnostics import Place
from casewright.core.types import Variable
from casewright.formats.tables.grids import Grid, Line
from casewright.sources.requirements.decision_tables import titles
from casewright.sources.requirements.decision_tables import vocabulary as words
from casewright.sources.requirements.decision_tables.outline import Outline

_UNNAMED_SHEET = re.compile(r"(?i)(sheet|tabelle|feuil|hoja|シート|工作表) ?[0-9]*")


@dataclass(slots=True)
class Block:
    """Lines of a grid that belong together, and may be a decision table."""

    grid: Grid
    lines: Sequence[Line]
    is_alone: bool
    """Whether its grid has no other."""
    outline: Outline | None

    @property
    def captions(self) -> list[str]:
        """The text around it, in which a hit policy may stand."""
        above = (*self.outline.titles, *self.outline.unread) if self.outline else ()
        name = [self.grid.name] if self.grid.is_markdown or "(" in self.grid.name else []
        lines = (" ".join(cell.text for cell in line.own) for line in above)
        beside = self.outline.beside if self.outline else ()
        notes = (" ".join(cell.text for cell in line.own) for line in beside)
        return [
            *name,
            *self.grid.captions,
            *lines,
            *filter(words.HIT_POLICY.match, (*self.grid.below, *notes)),
        ]

    @property
    def name(self) -> str:
        stem = Path(self.grid.place.file or "").stem
        own = stem if _UNNAMED_SHEET.fullmatch(self.grid.name) else titles.name_in(self.grid.name)
        above = self.outline.titles if self.outline and not self.is_alone else ()
        return next(filter(None, (titles.name_in(ln.own[0].text) for ln in above)), own or stem)

    @property
    def place(self) -> Place:
        return self.lines[len(self.outline.titles) if self.outline else 0].own[0].place


@dataclass(slots=True)
class Extras:
    """What a group has from its table, beyond its header."""

    inputs: Sequence[Variable | str]
    notes: Sequence[str]
