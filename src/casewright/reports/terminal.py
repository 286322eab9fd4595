"""The result as text: a table of cases for each subject, then how each obligation is met."""

import re
from collections.abc import Callable, Iterator, Sequence

from casewright.core.diagnostics import Diagnostic
from casewright.core.suites import Obligation, Result, Status, Suite
from casewright.core.values import counted, show_value
from casewright.reports.words import size_claim, tally, width

Paint = Callable[[str, str], str]
"""Gives text a style: `strong`, `faint`, `good`, `notable` or `bad`."""

_MOST_LISTED = 40
"""Of each status. Independence pairs are always listed."""
_MOST_COVERS = 6
_STYLES = {Status.COVERED: "good", Status.INFEASIBLE: "notable", Status.UNDECIDED: "bad"}
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str, style: str) -> str:
    return text


def render(result: Result) -> bytes:
    problems = [show_diagnostic(each) for each in result.diagnostics]
    return "".join(f"{line}\n" for line in (*problems, *lines(result))).encode()


def inert(text: str) -> str:
    """The user's text on one line, with nothing in it that a terminal would obey."""
    return _CONTROLS.sub(lambda m: " " if m[0].isspace() else ascii(m[0])[1:-1], text)


def show_diagnostic(diagnostic: Diagnostic, paint: Paint = plain) -> str:
    style = "bad" if diagnostic.severity == "error" else "notable"
    place = f"{inert(str(diagnostic.place))}: " if str(diagnostic.place) else ""
    label = paint(f"{diagnostic.severity}[{diagnostic.code}]", style)
    shown = [f"{place}{label}: {inert(diagnostic.message)}"]
    if diagnostic.excerpt:
        before, fault, after = map(inert, diagnostic.excerpt)
        marks = paint("^" * max(1, width(fault)), style)
        shown += [f"    {before}{fault}{after}", f"    {' ' * width(before)}{marks}"]
    if diagnostic.hint:
        shown.append(f"  hint: {inert(diagnostic.hint)}")
    return "\n".join(shown)


def lines(result: Result, *, columns: int = 120, paint: Paint = plain) -> Iterator[str]:
    for suite in result.suites:
        yield from _suite(suite, columns, paint)
        yield ""
    if len(suites := result.suites) > 1:
        cases = counted(sum(len(suite.cases) for suite in suites), "case")
        minimal = sum(suite.minimal for suite in suites)
        total = f"{len(suites):,} suites, {minimal:,} of them minimal; {cases}; {tally(suites)}"
        yield paint(total, "strong")


def _suite(suite: Suite, columns: int, paint: Paint) -> Iterator[str]:
    decision = suite.decision
    yield f"{paint(inert(suite.subject), 'strong')}  {inert(decision.text)}"
    facts = {
        "action": [decision.action] if decision.action else [],
        "inputs": [str(variable) for variable in decision.variables],
        "assumes": decision.assumed,
    }
    if not all(each.id.startswith("c") for each in suite.obligations):
        facts["conditions"] = [f"`{each}`" for each in suite.conditions]
    for label, items in facts.items():
        yield from (paint(line, "faint") for line in _wrap(f"  {label}:", items, columns))
    yield ""
    if suite.cases:
        yield from _cases(suite, columns, paint)
        yield ""
    yield from _obligations(suite, paint)
    yield from (f"  {inert(note)}" for note in suite.notes)
    size = f"{counted(len(suite.cases), 'case')} ({size_claim(suite)})"
    yield paint(f"  {suite.criterion}: {size}; {tally([suite])}", "strong")


def _wrap(label: str, items: Sequence[str], columns: int) -> Iterator[str]:
    line = label
    for at, item in enumerate(map(inert, items), 1):
        if line != label and width(line) + width(item) + 2 > columns:
            yield line
            line = " " * len(label)
        line += f" {item}{';' * (at < len(items))}"
    if items:
        yield line


def _cases(suite: Suite, columns: int, paint: Paint) -> Iterator[str]:
    def covers(ids: Sequence[str]) -> str:
        more = len(ids) - _MOST_COVERS
        return " ".join(ids[:_MOST_COVERS]) + (f" +{more}" if more > 0 else "")

    cases = suite.cases
    table = [
        ["case", *(case.id for case in cases)],
        *(
            [each.name, *(show_value(case.inputs[each.name]) or '""' for case in cases)]
            for each in suite.decision.variables
        ),
        ["conditions", *(case.vector for case in cases)],
        ["outcome", *(show_value(case.expected["outcome"]) for case in cases)],
        ["covers", *(covers(case.covers) for case in cases)],
    ]
    return aligned(table, columns, paint)


def aligned(table: Sequence[Sequence[str]], columns: int, paint: Paint) -> Iterator[str]:
    """Lay out a list of columns. Those that do not fit follow below, beside the first again."""
    first, *rest = map(_padded, table)
    blocks = [[first]]
    for column in rest:
        used = sum(width(each[0]) + 2 for each in [*blocks[-1], column])
        if used > columns and len(blocks[-1]) > 1:
            blocks.append([first])
        blocks[-1].append(column)
    for block in blocks:
        heading, *rows = (f"  {'  '.join(cells)}".rstrip() for cells in zip(*block, strict=True))
        yield from [""] * (block is not blocks[0])
        yield paint(heading, "strong")
        yield from rows


def _padded(column: Sequence[str]) -> list[str]:
    cells = [inert(cell) for cell in column]
    widest = max(map(width, cells))
    return [cell + " " * (widest - width(cell)) for cell in cells]


def _obligations(suite: Suite, paint: Paint) -> Iterator[str]:
    hidden: set[str] = set()
    for status in Status:
        group = suite.having(status)
        if len(group) > _MOST_LISTED and not all(len(each.cases) == 2 for each in group):
            hidden.update(
                each.id for each in group[0 if status == Status.COVERED else _MOST_LISTED :]
            )
    shown: list[Obligation] = [each for each in suite.obligations if each.id not in hidden]
    if shown:
        ids, texts = _padded([each.id for each in shown]), _padded([each.text for each in shown])
        for each, id, text in zip(shown, ids, texts, strict=True):
            fate = inert(" / ".join(each.cases)) or each.status
            yield f"  {id}  {text}  {paint(fate, _STYLES[each.status])}"
            if each.reason:
                yield f"  {' ' * width(id)}    {inert(each.reason)}"
    if hidden:
        yield f"  {counted(len(hidden), 'obligation')} not shown; -o FILE.xlsx lists them all."
