"""The tables that CSV files and workbooks share."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import starmap

from casewright.core.values import Value
from casewright.model.processes import plain_name
from casewright.model.suites import Suite
from casewright.reports import sequence_tables
from casewright.reports.phrases import input_cells, several_results, with_unit

Cell = Value | None
CHECKSUM = "row checksum"
"""The heading of the column in which a CSV file has its manifest."""


@dataclass(frozen=True, slots=True)
class Grid:
    headings: Sequence[str]
    rows: Iterable[Sequence[Cell]]


@dataclass(frozen=True, slots=True)
class Sheet:
    """A grid under its name, which is empty in a CSV file."""

    name: str
    headings: Sequence[str]
    rows: Sequence[Mapping[int, Value]]
    """The cells that are not blank, by column."""
    frozen: int = 1
    """The number of columns that stay in view."""
    units: Mapping[str, str] = field(default_factory=dict)
    """The unit of each input that has one, by name."""

    @property
    def shown_headings(self) -> list[str]:
        """The headings with their units. Checksums and merging go by the bare ones."""
        units = self.units if "obligations covered" in self.headings else {}
        return [with_unit(heading, units.get(heading, "")) for heading in self.headings]

    @classmethod
    def of(cls, name: str, grid: Grid, frozen: int = 1) -> "Sheet":
        rows = [
            {column: cell for column, cell in enumerate(row) if cell is not None and cell != ""}
            for row in grid.rows
        ]
        return cls(name, grid.headings, rows, frozen)


def units(suites: Sequence[Suite]) -> dict[str, str]:
    return {name: unit for suite in suites for name, unit in suite.decision.units.items()}


def carried_columns(suites: Sequence[Suite]) -> list[str]:
    """The source's other columns, and `group` if any requirement has one."""
    group = ["group"] if any(suite.decision.group for suite in suites) else []
    return [*dict.fromkeys([*group, *(name for s in suites for name in s.decision.attributes)])]


def carried(suite: Suite, columns: Sequence[str]) -> list[Cell]:
    """A suite's cell in each of the `carried_columns`."""
    known = {"group": suite.decision.group, **suite.decision.attributes}
    return [known.get(name) for name in columns]


def cases(suites: Sequence[Suite], *, additions: bool = False) -> Grid:
    """A row for each case or addition, and a column for each variable that any suite reads."""
    if any(suite.process for suite in suites):
        return _process_cases(suites, additions)
    if any(case.steps for suite in suites for case in (*suite.cases, *suite.additions)):
        return Grid(*sequence_tables.table(suites, additions=additions))
    names = dict.fromkeys(v.name for suite in suites for v in suite.decision.variables)
    results = ["outcome", "action"] if any(s.decision.action for s in suites) else ["outcome"]
    others = carried_columns(suites)
    # The fixed headings have two words, so that no plain variable's name can be one of them.
    headings = ["requirement id", "case id", *(f"expected {name}" for name in results)]
    headings += [*names, "obligations covered"]
    labelled = starmap(with_unit, units(suites).items())
    taken = {heading.casefold() for heading in (*headings, *labelled, CHECKSUM)}
    headings += [f"{name} (source)" if name.casefold() in taken else name for name in others]

    def rows() -> Iterator[list[Cell]]:
        for suite in suites:
            for case in suite.additions if additions else suite.cases:
                inputs = input_cells(case)
                values = [*map(case.expected.get, results), *map(inputs.get, names)]
                covers = " ".join(case.covers)
                yield [suite.subject, case.id, *values, covers, *carried(suite, others)]

    return Grid(headings, rows())


def _process_cases(suites: Sequence[Suite], additions: bool) -> Grid:
    processes = [suite.process for suite in suites if suite.process]
    inputs = dict.fromkeys(plain_name(v.name) for process in processes for v in process.inputs)
    outputs = dict.fromkeys(v.name for process in processes for v in process.outputs)
    chosen = [(s, case) for s in suites for case in (s.additions if additions else s.cases)]
    ran = any(case.verdict for _, case in chosen)
    headings = ["process name", "case id", "scenario number", *inputs]
    headings += [f"expected {name}" for name in outputs]
    rows: list[list[Cell]] = [
        [
            *(suite.subject, case.id, case.scenario or "invalid"),
            *map(case.inputs.get, inputs),
            *map(case.expected.get, outputs),
            case.oracle and several_results(case).replace("`", ""),
            " ".join(case.covers),
            *[case.verdict] * ran,
        ]
        for suite, case in chosen
    ]
    return Grid([*headings, "other results", "obligations covered", *["test verdict"] * ran], rows)
