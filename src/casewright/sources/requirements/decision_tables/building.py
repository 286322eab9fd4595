"""Makes rules of the decision tables that were found."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from casewright.core.diagnostics import InputError, Log, refusal
from casewright.formats.tables import Table
from casewright.formats.tables.rows import log_struck
from casewright.formats.tables.struck_and_hidden import warn_of_marks
from casewright.model.decisions import group_key
from casewright.sources.requirements.decision_tables import titles
from casewright.sources.requirements.decision_tables import vocabulary as words
from casewright.sources.requirements.decision_tables.assigning_actions import join_assigning_actions
from casewright.sources.requirements.decision_tables.blanks import fill_dittos
from casewright.sources.requirements.decision_tables.directions import assign_roles
from casewright.sources.requirements.decision_tables.found_tables import Block, Extras
from casewright.sources.requirements.decision_tables.headings import ANY_TEXT, name_key
from casewright.sources.requirements.decision_tables.labels import check_for_labels
from casewright.sources.requirements.decision_tables.outline import Outline
from casewright.sources.requirements.decision_tables.rules import DrawnTable, RuleBuilder
from casewright.sources.requirements.decision_tables.variables import (
    FieldVariable,
    VariableNames,
    variable_of,
)
from casewright.sources.requirements.decision_tables.vocabulary import Role
from casewright.sources.requirements.declared_variables import DeclaredVariables
from casewright.sources.requirements.requirement_rows import RequirementReader


def add_rules(
    blocks: Sequence[Block], declared: DeclaredVariables, reader: RequirementReader, log: Log
) -> dict[str, Extras]:
    """Gives `reader` the rules of each table that has no error. Returns the rest by group key."""
    taken = {group_key(name) for r in reader.by_id.values() for name in (r.id, r.group)}
    table_names = [_unique(block.name, taken) for block in blocks]
    names, drawn, extras = VariableNames(declared), [], {}
    for block, name in zip(blocks, table_names, strict=True):
        with (own := Log()).catching():
            table = _drawn(block, name, declared, own)
            drawn.append((table, _variables(table.outline, names, declared, own), own))
        _add_in_order(own, log)
    uses = Counter([*reader.by_id, *table_names, *(id for t, *_ in drawn for id in {*t.ids})])
    for table, variables, own in drawn:
        if any(uses[id] > 1 for id in table.ids):
            table = replace(table, ids=[f"{table.name}/{id}" for id in table.ids])
        if len(variables) == len(table.outline.variables):
            builder = RuleBuilder(table, variables, declared, names, own)
            if built := builder.build():
                header, rules = built
                reader.tables.append(header)
                for rule in rules:
                    with reader.catching(table.name):
                        reader.add(rule)
                extras[group_key(table.name)] = Extras(builder.input_order(), builder.notes)
        _add_in_order(own, log)
    return extras


def _add_in_order(own: Log, log: Log) -> None:
    for diagnostic in sorted(own, key=lambda d: (d.place.line or 0, d.place.column or 0)):
        log.add(diagnostic)


def _unique(name: str, taken: set[str]) -> str:
    candidates = (f"{name} {number}" if number > 1 else name for number in count(1))
    taken.add(group_key(unique := next(n for n in candidates if group_key(n) not in taken)))
    return unique


def _drawn(block: Block, name: str, declared: DeclaredVariables, log: Log) -> DrawnTable:
    """The table of a block. Raises `InputError`."""
    outline, grid = block.outline, block.grid
    assert outline
    for fault in (faults := (*outline.faults, *grid.faults)):
        log.add(fault)
    if faults:  # With cells out of place, anything more that is said would mislead.
        raise InputError(faults[0])
    _warn_of_unread(outline, log)
    rows = [line.row for line in block.lines]
    warn_of_marks(
        Table(rows[len(outline.titles)], rows[len(outline.titles) + 1 :]), grid.worksheet, log
    )
    ids = _rule_ids(outline, log)
    ids = _without_struck(outline, ids, log)
    if not (ids and outline.variables[1:]):
        raise refusal(
            "empty", "nothing is left of the table that is not struck through", block.place
        )
    for each in outline.variables:
        fill_dittos(each)
    policy = titles.policy_in(block.captions, outline.policy, block.place)
    note = assign_roles(outline, name, declared.outputs, policy, log)
    check_for_labels(outline, {*map(name_key, declared.types)}, log)
    join_assigning_actions(outline)
    return DrawnTable(name, block.place, outline, policy, ids, note)


def _warn_of_unread(outline: Outline, log: Log) -> None:
    hint = "if it is part of the table, delete that column; give another table its own sheet"
    for lines, where, fix in (
        (outline.unread, "below the table", ""),
        (outline.beside, "beside the table, beyond a blank column", hint),
    ):
        for line in [ln for ln in lines if not words.HIT_POLICY.search(ln.own[0].text)][:1]:
            message = f"this is taken for a remark {where}, and was not read"
            log.warn("skipped", message, line.own[0].place, fix)


def _rule_ids(outline: Outline, log: Log) -> list[str]:
    """The name of each rule, or `R` and its number. Rules that share a merged name are counted."""
    ids: dict[str, None] = {}
    for at in range(outline.size):
        cell = outline.names[at] if outline.names else None
        text = " ".join(cell.text.split()) if cell else ""
        id = f"R{text or at + 1}" if text.isdecimal() or not text else text
        if id in ids and cell and text and not cell.is_merged:
            log.error("duplicate", f"two rules are called '{text}'", cell.place, "rename one")
        ids[next(n for k in count(1) if (n := id if k == 1 else f"{id}-{k}") not in ids)] = None
    return [*ids]


def _without_struck(outline: Outline, ids: Sequence[str], log: Log) -> list[str]:
    """Leaves out what is struck through and the empty rules, and returns the ids of the rest."""
    for each in [each for each in outline.fields if each.heading.is_struck]:
        log_struck(each.heading.place, f"'{each.label}'", log)
        outline.fields.remove(each)
    kept = []
    for at, id in enumerate(ids):
        cells = [cell for each in outline.variables if (cell := each.entries[at]).text]
        own = [cell for cell in cells if not cell.is_merged] or cells
        if own and all(cell.is_struck for cell in own):
            log_struck(own[0].place, id, log)
            continue
        if not cells and words.key(id) not in words.DEFAULT:
            continue
        kept.append(at)
        if outline.names and (fault := outline.names[at].row.fault(outline.names[at].column)):
            log.add(fault)
    outline.keep_rules(kept)
    return [ids[at] for at in kept]


def _variables(
    outline: Outline, names: VariableNames, declared: DeclaredVariables, log: Log
) -> dict[int, FieldVariable]:
    """The variable of each field that has no error. The types that it gives are declared."""
    variables = {}
    for at, each in enumerate(outline.variables):
        with log.catching():
            if fault := each.heading.row.fault(each.heading.column):
                raise InputError(fault)
            variables[at] = variable = variable_of(each, names)
            is_local = each.role is Role.OUTPUT and variable.allowed
            if variable.type and variable.type != ANY_TEXT and not is_local:
                names.declare(variable, each.heading)
    return variables
