"""The explanation of a decision as text: truth table, normal forms and Karnaugh map."""

from collections.abc import Iterator

from casewright.core.values import show_value
from casewright.formats.text_escaping import inert
from casewright.model.explanations import Explanation, KarnaughMap, TruthRow
from casewright.reports.phrases import feasibility
from casewright.reports.terminal.layout import Screen


def explanation_lines(explanation: Explanation, screen: Screen) -> Iterator[str]:
    labels = explanation.labels
    pairs = zip(labels, explanation.clauses, strict=True)
    legend = [f"{label} is `{clause}`" for label, clause in pairs if label != clause]
    yield from screen.heading(explanation.decision, clauses=legend)
    if explanation.table:
        yield from _truth_table(explanation, screen)
    if explanation.determines:
        rows = (
            [label, when if when in ("always", "never") else f"when {when}"]
            for label, when in explanation.determines.items()
        )
        yield from screen.table(["clause", "determines the outcome"], *rows)
    for title, form in (("minimal DNF", explanation.dnf), ("its negation", explanation.negation)):
        yield from screen.wrapped(f"  {title}:", [form] if form else [])
    yield from (f"  {inert(remark)}" for remark in (*explanation.remarks, *explanation.notes))
    yield ""
    yield from _points(explanation, screen)
    tree = explanation.tree
    sets = [["  " * n.depth + n.text, " ".join(n.true), " ".join(n.false)] for n in tree]
    yield from screen.table([f"{explanation.method.upper()} sets", "true", "false"], *sets)
    if explanation.map:
        yield from _map(explanation.map, screen)


def _truth_table(explanation: Explanation, screen: Screen) -> Iterator[str]:
    table = explanation.table
    rows = [[*row.values, show_value(row.outcome), " ".join(row.determining)] for row in table]
    headings = [*explanation.labels, "outcome", "determined by"]
    heading, *lines = Screen(10**6, screen.paint).table(headings, *rows)
    yield heading
    for line, row in zip(lines, explanation.table, strict=False):
        yield line if row.feasible else screen.faint(f"{line}  [{feasibility(row)}]")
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
    """A Karnaugh map. A true cell names its terms, and an infeasible one is in brackets."""

    def cell(row: TruthRow) -> str:
        text = ",".join(term.id for term in map.implicants if term.covers(row.values)) or "."
        return f"[{text}]" if row.feasible is False else text

    split = len(map.rows[0])
    corner = f"{' '.join(map.labels[:split])} \\ {' '.join(map.labels[split:])}"
    rows = [[row, *(cell(map.cells[row + column]) for column in map.columns)] for row in map.rows]
    return screen.table([corner, *map.columns], *rows)
