"""Finds the decision tables in the files of a run, and adds their rules to its requirements."""

import re
from collections.abc import Sequence, Set
from dataclasses import replace
from itertools import pairwise

from casewright.core import limits
from casewright.core.diagnostics import Log, Place, refusal
from casewright.core.expressions import names_in
from casewright.formats.tables import IsHeader, Table, TableFile, table_in
from casewright.formats.tables.grids import Grid
from casewright.formats.tables.struck_and_hidden import without_struck_columns
from casewright.model.decisions import group_key
from casewright.model.rule_groups import RuleGroup
from casewright.sources.requirements.decision_tables import vocabulary as words
from casewright.sources.requirements.decision_tables.blocks import blocks_of, outline_of
from casewright.sources.requirements.decision_tables.detection import (
    Evidence,
    evidence_of,
    holds_decision_table,
    is_of_prose,
    is_of_tests,
)
from casewright.sources.requirements.decision_tables.found_tables import Block, Extras
from casewright.sources.requirements.decision_tables.headings import name_key
from casewright.sources.requirements.declared_variables import DeclaredVariables
from casewright.sources.requirements.requirement_rows import RequirementReader

_CALLED_SO = re.compile(r"(?i)decision[-_ ]?table")


class DecisionTables:
    """The decision tables of a run."""

    def __init__(self, is_header: IsHeader, wanted: str, log: Log) -> None:
        """`is_header` knows the tables of requirements and signals, which `wanted` describes."""
        self._is_header, self._wanted, self._log = is_header, wanted, log
        self._files: list[tuple[TableFile, list[Table], list[Block]]] = []
        self._extras: dict[str, Extras] = {}

    def take(self, file: TableFile) -> list[Table]:
        """The file's tables of requirements and signals. The rest is kept for `read`.

        Raises `InputError` if the file has no table of any kind.
        """
        tables, blocks = [*file.tables], []
        for grid in file.grids:
            if title := _title_of_drools(grid):
                message = "a Drools rule table, whose conditions are templates of DRL, is not read"
                hint = (
                    "head each column with the name of its variable, and write tests such as < 18"
                )
                raise refusal("unsupported", message, title, hint)
            parts = blocks_of(grid.lines()) if _is_small(grid) else []
            for lines in parts:
                block = Block(grid, lines, len(parts) == 1, outline_of(lines))
                part = replace(grid, rows=[line.row for line in lines])
                table = table_in(part, self._is_header) if parts[1:] else None
                if table and not holds_decision_table(part):
                    tables.append(without_struck_columns(table, grid.worksheet, self._log))
                else:
                    blocks.append(block)
            if not parts:
                message = f"a decision table may have at most {limits.TABLE_CELLS:,} cells"
                self._log.warn("skipped", f"this was not read: {message}", grid.place)
        if not (tables or any(block.outline for block in blocks)):
            raise file.no_header(self._wanted)
        self._files.append((file, tables, blocks))
        return tables

    def read(self, declared: DeclaredVariables, reader: RequirementReader) -> None:
        """Adds the rules of each table that has no error. The signals have been declared."""
        blocks: list[Block] = []
        read = {*map(name_key, names_in(*(r.predicate.expr for r in reader.by_id.values())))}
        for file, tables, found in self._files:
            with reader.catching():
                blocks += self._chosen(file, bool(tables), found, declared.outputs, read)
        if blocks:
            from casewright.sources.requirements.decision_tables.building import add_rules

            self._extras = add_rules(blocks, declared, reader, self._log)

    def _chosen(
        self,
        file: TableFile,
        has_others: bool,
        blocks: Sequence[Block],
        outputs: Set[str],
        read: Set[str],
    ) -> list[Block]:
        """The blocks that are decision tables. Raises `InputError` if the file has nothing.

        `read` has the keys of the names that requirements read.
        """
        if has_others and read and not any(block.grid.is_markdown for block in blocks):
            needed = Evidence.HEADINGS
        else:
            needed = Evidence.ENTRIES if has_others or blocks[1:] else Evidence.VALUES
        chosen = [block for block in blocks if _is_chosen(block, needed, outputs, read)]
        if not (chosen or has_others):
            raise file.no_header(self._wanted)
        for block in (block for block in blocks if not any(block is each for each in chosen)):
            for fault in block.grid.faults:
                self._log.add(fault)
            if block.is_alone or not any(block.grid is each.grid for each in chosen):
                block.grid.warn_unread(self._wanted, self._log)
            else:
                message = "these rows are no decision table, and were not read"
                self._log.warn("skipped", message, block.lines[0].own[0].place, self._wanted)
        return chosen

    def completed(self, group: RuleGroup) -> RuleGroup:
        """The group with its table's notes, and with its inputs in the order of the headings."""
        if not (extras := self._extras.get(group_key(group.name))):
            return group
        read = {variable.name: variable for rule in group.rules for variable in rule.variables}
        inputs = (
            read.get(each) if isinstance(each, str) else read.get(each.name, each)
            for each in extras.inputs
        )
        ordered = tuple(dict.fromkeys(filter(None, inputs)))
        return replace(group, inputs=ordered, notes=(*extras.notes, *group.notes))


def _title_of_drools(grid: Grid) -> Place | None:
    for row, below in pairwise(grid.rows):
        if "CONDITION" in below.cells:
            titles = (at for at, text in enumerate(row.cells) if text.startswith("RuleTable"))
            for column in titles:
                return row.source(column).place
    return None


def _is_small(grid: Grid) -> bool:
    return len(grid.rows) * max(len(row.cells) for row in grid.rows) <= limits.TABLE_CELLS


def _is_chosen(block: Block, needed: Evidence, outputs: Set[str], read: Set[str]) -> bool:
    if not (outline := block.outline) or not outline.variables[1:]:
        return False
    evidence, last = evidence_of(outline), name_key(outline.variables[-1].label)
    if evidence is Evidence.HEADINGS or any(map(words.HIT_POLICY.search, block.captions)):
        return True
    if any(map(_CALLED_SO.search, (block.grid.name, *block.captions[-2:]))):
        return evidence > Evidence.NONE or (needed < Evidence.HEADINGS and not is_of_prose(outline))
    if is_of_tests(outline) or last in read:
        return False
    return evidence >= needed or (needed < Evidence.HEADINGS and last in map(name_key, outputs))
