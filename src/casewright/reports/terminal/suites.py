"""A suite as text: its cases, how each obligation is met, and what its cases detect."""

from collections.abc import Iterator, Sequence

from casewright.core.values import counted, show_value
from casewright.formats.text_escaping import inert, width
from casewright.model.suites import Case, Mutant, Obligation, Status, Suite, mutation_score
from casewright.reports.outputs import expected_outputs, output_cell, outputs_of, verdict_in_words
from casewright.reports.phrases import (
    INVALID,
    assignments,
    fault_classes,
    input_cells,
    short_id,
    size_claim,
    tally,
    verdict_tally,
    with_unit,
)
from casewright.reports.terminal.layout import Screen, aligned, padded
from casewright.reports.terminal.rule_groups import group_heading_lines
from casewright.reports.terminal.sequences import sequence_lines
from casewright.reports.terminal.sofl_processes import case_lines, heading_lines

_MOST_LISTED = 40
"""Obligations of each status. Independence pairs and missing obligations are always listed."""
_MOST_IDLE_ROWS = 40
_MOST_OF_A_GROUP = 60
"""Cases, and obligations of each status, however many rules a group has."""
_MOST_IDS = 6
_MOST_MUTANTS = 150
_STYLES = {Status.COVERED: "good", Status.INFEASIBLE: "notable", Status.JUSTIFIED: "notable"}


def suite_lines(
    suite: Suite, scored: bool, screen: Screen, unshown: dict[str, Case]
) -> Iterator[str]:
    """The text of one suite. `unshown` has the sequences that no earlier suite has shown."""
    named = all(obligation.id.startswith("c") for obligation in suite.obligations)
    conditions = [] if named else [f"`{condition}`" for condition in suite.conditions]
    if suite.process:
        yield from heading_lines(suite.process, screen, defines=False)
    elif suite.group:
        yield from group_heading_lines(suite.group, suite.decision, screen)
    else:
        yield from screen.heading(suite.decision, conditions=conditions)
    idle = [case for case in suite.cases if _is_idle(case, suite)]
    hide = scored and len(idle) > _MOST_IDLE_ROWS
    shown = [case for case in suite.cases if not (hide and _is_idle(case, suite))]
    yield from _cases("case", shown, suite, screen, unshown)
    if hide:
        yield f"  {len(idle):,} more rows are not needed for any obligation.\n"
    yield from _cases("to add", suite.additions, suite, screen, unshown)
    yield from _obligations(suite, screen)
    yield from (f"  {inert(note)}" for note in suite.notes)
    size = suite.score if scored else f"{counted(len(suite.cases), 'case')} ({size_claim(suite)})"
    ran = "" if suite.process else verdict_tally([suite])
    yield screen.paint(
        f"  {suite.criterion}: {size}; {tally([suite])}{ran and '; '}{ran}", "strong"
    )
    if suite.mutants is not None:
        yield ""
        yield from fault_lines(suite, suite.mutants, screen)


def _is_idle(case: Case, suite: Suite) -> bool:
    """Whether a case meets no obligation, and is no failure that a tester has recorded."""
    return not case.covers and (case.verdict != "failed" or bool(suite.process))


def _first_ids(ids: Sequence[str]) -> str:
    more = len(ids) - _MOST_IDS
    return " ".join(ids[:_MOST_IDS]) + (f" +{more}" if more > 0 else "")


def _cases(
    title: str, cases: Sequence[Case], suite: Suite, screen: Screen, unshown: dict[str, Case]
) -> Iterator[str]:
    prefix = "" if title == "case" else f"{title}: "
    if suite.process:
        return case_lines(cases, screen, prefix)
    if not any(case.expected or case.invalid for case in cases):
        return sequence_lines(cases, unshown, screen, prefix)
    return _case_table(title, cases, suite, screen)


def _case_table(title: str, cases: Sequence[Case], suite: Suite, screen: Screen) -> Iterator[str]:
    more = len(cases) - _MOST_OF_A_GROUP if suite.group and screen.detail != "all" else 0
    if more > 0:
        cases = sorted(cases, key=lambda case: case.verdict != "failed")[:_MOST_OF_A_GROUP]
    variables, outputs = suite.decision.variables, outputs_of(suite)
    was_run = any(case.verdict for case in cases)

    def row(case: Case) -> Iterator[str]:
        inputs, expected = input_cells(case), expected_outputs(case)
        yield from (case.id, *(show_value(inputs[variable.name]) for variable in variables))
        if not suite.group:
            yield from (
                case.vector,
                INVALID if case.invalid else show_value(case.expected["outcome"]),
            )
        for name in (output.name for output in outputs):
            yield show_value(output_cell(expected[name])) if name in expected else ""
        yield from [verdict_in_words(case)] * was_run
        yield from [INVALID if case.invalid else _first_ids(case.applying) or "none"] * bool(
            suite.group
        )
        if case.counts:
            yield _first_ids(case.covers)
        else:
            yield "(does not count)" if case.verdict else "(expects the wrong outcome)"

    headings = [title, *(with_unit(variable.name, variable.unit) for variable in variables)]
    headings += [] if suite.group else ["conditions", "outcome"]
    headings += [f"-> {with_unit(output.name, output.unit)}" for output in outputs]
    headings += [*["verdict"] * was_run, *["applies"] * bool(suite.group), "covers"]
    yield from screen.table(headings, *([*row(case)] for case in cases))
    if more > 0:
        yield f"  {counted(more, 'more case')} not shown; -o FILE.xlsx lists them all.\n"


def _obligations(suite: Suite, screen: Screen) -> Iterator[str]:
    hidden: set[str] = set()
    for status in (Status.COVERED, Status.INFEASIBLE, Status.UNDECIDED):
        group, kept = suite.having(status), 0 if status == Status.COVERED else _MOST_LISTED
        are_pairs = all(len(obligation.cases) == 2 for obligation in group)
        if len(group) > _MOST_LISTED and not are_pairs:
            hidden.update(obligation.id for obligation in group[kept:])
    for status in Status if suite.group and screen.detail != "all" else ():
        if len(group := suite.having(status)) > _MOST_OF_A_GROUP:
            kept = 0 if status == Status.COVERED else _MOST_OF_A_GROUP
            hidden.update(obligation.id for obligation in group[kept:])
    shown = [obligation for obligation in suite.obligations if obligation.id not in hidden]
    ids = padded([obligation.id for obligation in shown])
    texts = padded([obligation.text for obligation in shown])
    if any(width(text) > screen.columns for text in texts):
        texts = [text.rstrip() for text in texts]
    for obligation, id, text in zip(shown, ids, texts, strict=True):
        style = _STYLES.get(obligation.status, "bad")
        yield f"  {id}  {text}  {screen.paint(inert(_how_met(obligation)), style)}"
        if obligation.reason:
            yield f"  {' ' * width(id)}    {inert(obligation.reason)}"
    if hidden:
        yield f"  {counted(len(hidden), 'obligation')} not shown; -o FILE.xlsx lists them all."


def _how_met(obligation: Obligation) -> str:
    if obligation.suggested:
        return f"missing; {' / '.join(obligation.suggested)} would meet it"
    return " / ".join(obligation.cases) or obligation.status


def fault_lines(suite: Suite, mutants: Sequence[Mutant], screen: Screen) -> Iterator[str]:
    rows = ([kind, *map(str, counts.values())] for kind, counts in fault_classes(mutants).items())
    yield from screen.table(["faults", "detected", "undetected", "equivalent", "undecided"], *rows)
    live = [mutant for mutant in mutants if mutant.status != "equivalent"]
    if len(live) <= _MOST_MUTANTS and len(suite.cases) <= _MOST_IDLE_ROWS:
        yield from _matrix(suite, live, screen)
    else:
        yield "  The matrix is too large to show; -o FILE.html and -o FILE.xlsx have it.\n"
    undetected = [mutant for mutant in mutants if mutant.status == "undetected"]
    for mutant in undetected[:_MOST_MUTANTS]:
        yield f"  {screen.paint('undetected', 'bad')} {mutant.id}: {inert(mutant.text)}"
        witness = assignments(mutant.witness or {}, suite.decision.units)
        yield from screen.wrapped("    would be detected with:", witness, ",")
    for case, lost in zip(suite.cases, suite.lost_without().values(), strict=True):
        if lost or len(suite.cases) <= _MOST_IDLE_ROWS:
            name = inert(" ".join(filter(None, (case.id, case.constraint))))
            yield f"  only {name} detects: {_first_ids([m.id for m in lost]) or 'nothing'}"
    yield screen.paint(f"  faults: {mutation_score(mutants)} detected", "strong")


def _matrix(suite: Suite, mutants: Sequence[Mutant], screen: Screen) -> Iterator[str]:
    ids, texts = padded(["mutant", *(m.id for m in mutants)]), ["", *(m.text for m in mutants)]
    marks = [
        [
            " ".join(filter(None, (short_id(case, suite), case.constraint))),
            *("x" if case.id in mutant.detected_by else "." for mutant in mutants),
        ]
        for case in suite.cases
    ]
    # The description comes last and is never folded away from its marks.
    heading, *body = aligned([ids, *map(padded, marks), map(inert, texts)])
    yield from (screen.paint(heading, "strong"), *body, "")
