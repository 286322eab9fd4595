"""Finding a table's columns by role and by variable name."""

import pytest

from casewright.core.diagnostics import InputError, Place
from casewright.formats.tables import Row, Table
from casewright.formats.tables.columns import ColumnClaims, variable_columns


def headed(*headings):
    return Table(Row(list(headings), 1, Place("tests.csv")), [])


def test_a_variable_is_found_despite_letter_case_and_unit():
    table = headed("Speed (km/h)", "A", "a", "Case ID")
    columns = variable_columns(table, ["speed", "a", "case_id"], reserved={"case id"})
    assert columns == {"speed": [0], "a": [2]}


def test_headings_that_differ_in_case_are_ambiguous_unless_an_exact_one_may_win():
    table = headed("X", "x", "Final Y")
    assert table.column("x", prefer_exact=True) == 1
    assert table.column("z", "final y", "x", prefer_exact=True) == 2
    with pytest.raises(InputError, match="two columns"):
        table.column("x")


def test_a_column_is_claimed_once_and_an_exact_heading_first():
    claims = ColumnClaims(headed("Event", "trigger", "State", "note"))
    assert claims.claim("event", "trigger") == 1
    assert claims.claim("event", "trigger") == 0
    assert claims.claim_all({"door": ["state"], "lamp": ["state"]}) == {"door": 2}
    assert claims.unclaimed() == {3: "note"}
