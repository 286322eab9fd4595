"""Puts probes into a unit, and says which coverage items its flags show."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from casewright.coverage.items import Coverage, CoverageItem
from casewright.sources.c.probes import instrument
from casewright.sources.c.probes.plan import ProbePlan, VectorTable
from casewright.sources.c.probes.wide_decisions import read_table, table_functions
from casewright.sources.c.syntax.tree import Function
from casewright.sources.c.synthesis.runs import path_item, statement_item, vector_item

FLAGS = "casewright_flags"


class MeasuredText:
    """A text whose probes call `casewright_hit` with the address of one of `FLAGS`."""

    def __init__(
        self,
        text: str,
        functions: Mapping[int, Function],
        originals: Mapping[int, Function] | None = None,
    ) -> None:
        """Where a function is a renamed copy, its items are those of its original."""
        self.text, self.flag_count, plans = instrument(text, functions, _store)
        self.support = table_functions(self.text, FLAGS, can_swap=False, attributes="")
        """The functions that the probes of wide decisions call."""
        self._items = defaultdict[int, list[CoverageItem]](list)
        self._tables: list[tuple[str, int, VectorTable]] = []
        for start, (function, plan) in zip(sorted(functions), plans, strict=True):
            self._add(function, plan, (originals or functions)[start])

    @property
    def has_tables(self) -> bool:
        """Whether the values of flags matter, and not only which are set."""
        return bool(self._tables)

    def coverage(self, flags: Sequence[int], values: Sequence[int]) -> Coverage:
        """What is covered, given the numbers of the flags that are set and their values."""
        items = [item for flag in flags for item in self._items.get(flag, ())]
        if self._tables:
            every = bytearray(self.flag_count)
            for flag, value in zip(flags, values, strict=True):
                every[flag] = value
            for name, decision, table in self._tables:
                vectors = read_table(table, bytes(every)).vectors
                items += (vector_item(name, decision, vector) for vector in vectors)
        return frozenset(items)

    def _add(self, function: Function, plan: ProbePlan, original: Function) -> None:
        name, segments = original.name, [*plan.paths]
        if original.text != function.text:  # The key of a segment holds an offset.
            segments = [*instrument(original.text, {0: original}, _store).plans[0][1].paths]

        def show(flag: int, item: CoverageItem) -> None:
            for probed in _evidence_of(flag, plan):
                self._items[probed].append(item)

        for number, statement in enumerate(function.body.walk()):
            start = statement.span.start
            for flag in plan.statements.get(start, ()) if statement.counts else ():
                show(flag, statement_item(name, "statement", number))
            if start in plan.cases and statement.kind in ("case", "default", "switch"):
                show(plan.cases[start], statement_item(name, "case", number))
        for decision, (first, vectors) in plan.vectors.items():
            for flag, vector in enumerate(vectors, first):
                show(flag, vector_item(name, decision, vector))
        for segment, (first, paths) in zip(segments, plan.paths.values(), strict=True):
            for flag, digits in enumerate(paths, first):
                show(flag, path_item(name, segment, digits))
        self._tables += ((name, decision, table) for decision, table in plan.tables.items())


def _store(flag: str, *, often: bool = False) -> str:
    return f"casewright_hit({FLAGS}+({flag}))"


def _evidence_of(flag: int, plan: ProbePlan) -> list[int]:
    """The flags that probes set, any of which shows this one."""
    if flag not in plan.implied:
        return [flag]
    first, bits = plan.implied[flag]
    marks = reversed(f"{int(bits, 16):b}")
    return [path for path, mark in enumerate(marks, first) if mark == "1"]
