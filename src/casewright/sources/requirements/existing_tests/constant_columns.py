"""Refuses tests that were run with other values of the constants than those declared."""

from collections.abc import Collection, Mapping, Sequence

from casewright.core.diagnostics import InputError, SourceText, refusal
from casewright.core.expressions import Const, Expr, walk
from casewright.core.types import Boolean, Number, String
from casewright.core.values import Value, show_value
from casewright.formats.cell_quoting import DASHES
from casewright.formats.cells import parse_value
from casewright.formats.tables import Table
from casewright.formats.tables.columns import variable_columns


def require_declared_values(
    tables: Sequence[Table],
    predicates: Sequence[Expr],
    constants: Mapping[str, Const],
    variables: Collection[str],
) -> None:
    """Raises `InputError` at a cell that gives a constant of the predicates another value."""
    used = {node.name for node in walk(*predicates) if isinstance(node, Const)} & constants.keys()
    for table in tables if used else ():
        for name, columns in variable_columns(table, {*variables, *constants}).items():
            cells = (row.source(i) for i in columns if name in used for row in table.rows)
            for cell in cells:
                if cell.text not in ("", *DASHES) and not _holds(cell, constants[name].value):
                    message = f"'{name}' is the constant {show_value(constants[name].value)}"
                    hint = "declare it as a variable, if the tests set it"
                    raise refusal("value", f"{message}, and not {cell.text}", cell.place, hint)


def _holds(cell: SourceText, value: Value) -> bool:
    kinds = (kind for kind in (Boolean(), String()) if value in kind)
    try:
        return parse_value(cell, next(kinds, Number(integral=False))) == value
    except InputError:
        return False
