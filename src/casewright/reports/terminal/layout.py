"""Lines and tables for a terminal."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from casewright.model.decisions import Decision
from casewright.reports.characters import inert, width

Paint = Callable[[str, str], str]
"""Gives text a style: `strong`, `faint`, `good`, `notable` or `bad`."""


def padded(column: Sequence[str]) -> list[str]:
    cells = [inert(cell) for cell in column]
    widest = max(map(width, cells), default=0)
    return [cell + " " * (widest - width(cell)) for cell in cells]


@dataclass(frozen=True, slots=True)
class Screen:
    columns: int = 120
    paint: Paint = lambda text, style: text
    detail: str = "gaps"
    """Of a coverage report: `table`, `brief`, `gaps` or `all`."""

    def heading(self, decision: Decision, **more: Sequence[str]) -> Iterator[str]:
        yield f"{self.paint(inert(decision.subject), 'strong')}  {inert(decision.text)}"
        facts = {
            "action": [decision.action] if decision.action else [],
            "inputs": [str(variable) for variable in decision.variables],
            "assumes": decision.assumed,
            **more,
        }
        for label, items in facts.items():
            yield from (self.paint(line, "faint") for line in self.wrapped(f"  {label}:", items))
        yield ""

    def wrapped(self, label: str, items: Sequence[str], separator: str = ";") -> Iterator[str]:
        line = label = inert(label)
        for at, item in enumerate(map(inert, items), 1):
            if line != label and width(line) + width(item) + 2 > self.columns:
                yield line
                line = " " * min(width(label), 12)
            line += f" {item}{separator * (at < len(items))}"
        if items:
            yield line

    def table(self, columns: Sequence[Sequence[str]]) -> Iterator[str]:
        """Lay out columns. Those that do not fit follow below, beside the first again."""
        first, *rest = map(padded, columns)
        blocks = [[first]]
        for column in rest:
            used = sum(width(each[0]) + 2 for each in [*blocks[-1], column])
            if used > self.columns and len(blocks[-1]) > 1:
                blocks.append([first])
            blocks[-1].append(column)
        for block in blocks:
            heading, *rows = (
                f"  {'  '.join(cells)}".rstrip() for cells in zip(*block, strict=True)
            )
            yield self.paint(heading, "strong")
            yield from rows
            yield ""

    def rows(self, *rows: Sequence[str]) -> Iterator[str]:
        """As `table`, from a heading and rows."""
        return self.table(list(zip(*rows, strict=True)))
