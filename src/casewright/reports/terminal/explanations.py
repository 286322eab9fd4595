"""An explanation as text."""

from collections.abc import Iterator

from casewright.core.values import show_value
from casewright.model.explanations import Explanation, KarnaughMap, TruthRow
from casewright.reports.characters import inert
from casewright.reports.terminal.layout import Screen
from casewright.reports.words import feasibility


def explanation_lines(explanation: Explanation, screen: Screen) -> Iterator[str]:
    labels = explanation.labels
    legend = [f"{a} is `{b}`" for a, b in zip(labels, explanation.clauses, strict=True) if a != b]
    yield from screen.heading(explanation.decision, clauses=legend)
    if explanation.table:
        yield from _truth_table(explanation, screen)
    if explanation.determines:
        yield from screen.rows(
            ["clause", "determines the outcome"], *map(_when, explanation.determines.items())
        )
    for title, form in (("minimal DNF", explanation.dnf), ("its negation", explanation.negation)):
        yield from screen.wrapped(f"  {title}:", [form] if form else [])
    yield from (f"  {inert(each)}" for each in (*explanation.remarks, *explanation.notes))
    yield ""
    yield from _points(explanation, screen)
    sets = [
        ["  " * node.depth + node.text, " ".join(node.true), " ".join(node.false)]
        for node in explanation.tree
    ]
    yield from screen.rows([f"{explanation.method.upper()} sets", "true", "false"], *sets)
    if explanation.map:
        yield from _map(explanation.map, screen)


def _when(item: tuple[str, str]) -> list[str]:
    label, condition = item
    return [label, condition if condition in ("always", "never") else f"when {condition}"]


def _truth_table(explanation: Explanation, screen: Screen) -> Iterator[str]:
    rows = [
        [*row.values, show_value(row.outcome), " ".join(row.determining)]
        for row in explanation.table
    ]
    lines = list(
        Screen(10**6, screen.paint).rows([*explanation.labels, "outcome", "determined by"], *rows)
    )
    yield lines[0]
    for line, row in zip(lines[1:], explanation.table, strict=False):
        yield (
            line if row.feasible else screen.paint(f"{line}  [{inert(feasibility(row))}]", "faint")
        )
    yield ""


def _points(explanation: Explanation, screen: Screen) -> Iterator[str]:
    impossible = {row.values for row in explanation.table if row.feasible is False}

    def marked(points: tuple[str, ...]) -> list[str]:
        return [f"[{point}]" if point in impossible else point for point in points] or ["none"]

    for term in explanation.implicants if explanation.table else ():
        yield f"  {screen.paint(term.id, 'strong')}  {inert(term.text)}"
        yield from screen.wrapped("    unique true points:", marked(term.unique_true), "")
        for literal, points in (term.near_false or {}).items():
            yield from screen.wrapped(f"    near false points of `{literal}`:", marked(points), "")
        yield ""


def _map(map: KarnaughMap, screen: Screen) -> Iterator[str]:
    """A true cell names the terms that cover it. An infeasible one is in brackets."""

    def cell(row: TruthRow) -> str:
        text = (
            ",".join(implicant.id for implicant in map.implicants if implicant.covers(row.values))
            or "."
        )
        return f"[{text}]" if row.feasible is False else text

    split = len(map.rows[0])
    corner = f"{' '.join(map.labels[:split])} \\ {' '.join(map.labels[split:])}"
    rows = [[row, *(cell(map.cells[row + column]) for column in map.columns)] for row in map.rows]
    return screen.rows([corner, *map.columns], *rows)
