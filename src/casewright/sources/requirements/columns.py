"""Finds the tables of existing tests, and what their columns say about the variables."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from pathlib import Path

from casewright.core.diagnostics import InputError, Log, Source, refusal
from casewright.core.expressions import Compare, Expr, Member, Var, names_in, walk, walk_into_calls
from casewright.core.syntax.declarations import parse_number
from casewright.core.syntax.tokens import normal_name
from casewright.core.typecheck.functions import function_called
from casewright.core.typecheck.units import is_unit, same_unit
from casewright.core.types import Boolean, Enumeration, Number, String, Type
from casewright.formats.cells import is_truth
from casewright.formats.tables import Table, heading_key, read_tables
from casewright.formats.tables.columns import unit_in, variable_columns, without_unit

OWN_HEADINGS = {"requirement id", "case id", "expected outcome", "expected action"}
"""As `generate` writes them."""
WANTED = "tests need a column for each variable, headed with its name"


def read_test_tables(
    path: Path, names: Iterable[str], encoding: str | None, log: Log
) -> list[Table]:
    """The tables in a file that have a column for one of the variables `names`."""
    wanted = set(map(heading_key, names))

    def is_header(keys: Set[str]) -> bool:
        is_ours = keys >= OWN_HEADINGS - {"expected action"}
        return is_ours or any(key in wanted or without_unit(key) in wanted for key in keys)

    return read_tables(path, is_header, WANTED, encoding=encoding, log=log, of_tests=True)


def units_in_headings(
    tables: Sequence[Table], names: Collection[str], declared: Mapping[str, str]
) -> dict[str, str]:
    """`declared`, with the units that only headings give. Raises `InputError` if two differ."""
    units = dict(declared)
    for table in tables:
        for name, (at, *_) in variable_columns(table, names, OWN_HEADINGS).items():
            heading = table.header.source(at)
            unit = "" if normal_name(heading.text) == name else unit_in(heading.text)
            # `speed (rear)` has no unit, but nothing says that `speed (knts)` is in km/h.
            is_given = unit and (name in units or is_unit(unit))
            if is_given and not same_unit(units.setdefault(name, unit), unit):
                message = f"this column is in {unit}, but '{name}' is in {units[name]}"
                hint = f"units are not converted: give the values in {units[name]}, and say so"
                if not is_unit(unit):
                    message = f"'{unit}' is not a known unit, and '{name}' is in {units[name]}"
                    hint = f"if the values are in that unit, head the column '{name}'"
                raise refusal("unit", message, heading.place, hint)
    return units


def variables_shown(
    tables: Sequence[Table],
    predicates: Iterable[Expr],
    variables: Set[str],
    declared: Mapping[str, Type],
) -> dict[str, Type]:
    """The names that would be taken for values, such as `b` in `a = b`, but have a column.

    `variables` are the names that are known or inferred to be variables.
    """
    pairs = [pair for pair in _equalities(predicates) if pair[0] in variables]
    pairs = [(subject, other) for subject, other in pairs if other not in variables]
    names = {name for pair in pairs for name in pair}
    cells: dict[str, set[str]] = {}
    for table in tables if pairs else ():
        for name, (at, *_) in variable_columns(table, names, OWN_HEADINGS).items():
            cells.setdefault(name, set()).update(filter(None, (row.text(at) for row in table.rows)))
    headings = {without_unit(cell) for table in tables for cell in table.header.cells}
    shown: dict[str, Type] = {}
    for subject, other in (pair for pair in pairs if all(map(cells.get, pair))):
        known = declared.get(subject)
        values = [*cells[subject], *(known.values if isinstance(known, Enumeration) else ())]
        is_value = other.casefold() in (str(value).casefold() for value in values)
        # Beside `mode = AUTO`, a column `Auto` may well say whether the test is automated.
        is_unrelated = (other.isupper() and other not in headings) or (
            all(map(is_truth, cells[other])) and not any(map(_is_truth_or_number, cells[subject]))
        )
        if not (is_value or is_unrelated):
            shown[other] = known or _type_of(cells[subject] | cells[other])
    return shown


def evaluated_calls(predicates: Iterable[Expr]) -> list[Var]:
    return [node for node in walk(*predicates) if isinstance(node, Var) and function_called(node)]


def calls_shown(tables: Sequence[Table], predicates: Iterable[Expr]) -> dict[str, Type]:
    """The calls, such as `sqrt(x)`, whose results have a column although an argument has none."""
    calls = evaluated_calls(predicates)
    names = {node.name for node in walk_into_calls(*calls) if isinstance(node, Var)}
    given = {
        name for table in tables if calls for name in variable_columns(table, names, OWN_HEADINGS)
    }
    return {
        call.name: Number()
        for call in calls
        if call.name in given and not given.issuperset(names_in(*call.arguments or ()))
    }


def _equalities(predicates: Iterable[Expr]) -> Iterator[tuple[str, str]]:
    """Each two names that are compared for equality, both ways round."""
    for node in walk(*predicates):
        match node:
            case Compare("=" | "!=", Var(left), Var(right)):
                yield from ((left, right), (right, left))
            case Member(Var(element), options):
                yield from ((element, option.name) for option in options if isinstance(option, Var))


def _type_of(texts: Set[str]) -> Type:
    if all(map(_is_number, texts)):
        return Number()
    return Boolean() if all(map(is_truth, texts)) else String()


def _is_truth_or_number(text: str) -> bool:
    return is_truth(text) or _is_number(text)


def _is_number(text: str) -> bool:
    """`0123` is a code, which differs from `123`."""
    try:
        parse_number(Source(text))
    except InputError:
        return False
    return not (text.startswith("0") and text[1:2].isdigit())
