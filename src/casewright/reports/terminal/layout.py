"""Lines and tables for a terminal."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from casewright.core.diagnostics import Diagnostic
from casewright.formats.text_escaping import inert, width
from casewright.model.decisions import Decision
from casewright.model.findings import Finding

SEVERITY_STYLES = {"error": "bad", "warning": "notable"}

Paint = Callable[[str, str], str]
"""Gives text a style: `strong`, `faint`, `good`, `notable` or `bad`."""


def padded(column: Sequence[str]) -> list[str]:
    """The cells of a column, escaped and padded to one width."""
    cells = [inert(cell) for cell in column]
    widest = max(map(width, cells), default=0)
    return [cell + " " * (widest - width(cell)) for cell in cells]


def aligned(columns: Iterable[Iterable[str]]) -> list[str]:
    """The indented lines of a table whose columns are already padded."""
    return [f"  {'  '.join(cells)}".rstrip() for cells in zip(*columns, strict=True)]


@dataclass(frozen=True, slots=True)
class Screen:
    """The width, colours and detail of a text report, and the layouts that depend on them."""

    columns: int = 120
    paint: Paint = lambda text, style: text
    detail: str = "gaps"
    """The detail of a coverage report: `table`, `brief`, `gaps` or `all`."""

    def strong(self, text: str) -> str:
        return self.paint(inert(text), "strong")

    def faint(self, text: str) -> str:
        return self.paint(inert(text), "faint")

    def heading(self, decision: Decision, **more: Sequence[str]) -> Iterator[str]:
        yield f"{self.strong(decision.subject)}  {inert(decision.text)}"
        action = [decision.action] if decision.action else []
        inputs = [str(variable) for variable in decision.variables]
        outputs = [str(variable) for variable in decision.output_variables]
        assumed = decision.assumed
        yield from self.facts(
            action=action, inputs=inputs, outputs=outputs, assumes=assumed, **more
        )
        yield ""

    def facts(self, **lists: Sequence[str]) -> Iterator[str]:
        """Faint lines that give each list after its keyword."""
        for label, items in lists.items():
            yield from (self.paint(line, "faint") for line in self.wrapped(f"  {label}:", items))

    def wrapped(self, label: str, items: Sequence[str], separator: str = ";") -> Iterator[str]:
        """A label and its items, on as many lines as they need. Without items there are none."""
        line = label = inert(label)
        for number, item in enumerate(map(inert, items), 1):
            if line != label and width(line) + width(item) + 2 > self.columns:
                yield line
                line = " " * min(width(label), 12)
            line += f" {item}{separator * (number < len(items))}"
        if items:
            yield line

    def table(self, *rows: Sequence[str]) -> Iterator[str]:
        """A heading and rows. Columns that do not fit follow below, beside the first again."""
        first, *rest = map(padded, zip(*rows, strict=True))
        blocks = [[first]]
        for column in rest:
            used = sum(width(cells[0]) + 2 for cells in [*blocks[-1], column])
            if used > self.columns and len(blocks[-1]) > 1:
                blocks.append([first])
            blocks[-1].append(column)
        for block in blocks:
            heading, *body = aligned(block)
            yield from (self.paint(heading, "strong"), *body, "")


def place_and_code(item: Diagnostic | Finding, screen: Screen) -> str:
    place = f"{inert(str(item.place))}: " if str(item.place) else ""
    return place + screen.paint(f"{item.severity}[{item.code}]", SEVERITY_STYLES[item.severity])
