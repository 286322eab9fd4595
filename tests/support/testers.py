"""What a tester does to a sheet of cases, in either format."""

import csv
from pathlib import Path

import openpyxl


def grid(name, sheet="Cases"):
    """The rows as lists. Those of a workbook have the formulas."""
    if name.endswith(".csv"):
        with Path(name).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.reader(file))
    return [list(row) for row in openpyxl.load_workbook(name)[sheet].values]


def records(name, sheet="Cases"):
    headings, *rows = grid(name, sheet)
    return [
        {h: v for h, v in zip(headings, row, strict=True) if v not in (None, "")} for row in rows
    ]


def retired(name):
    if name.endswith(".csv"):
        return records(name.replace(".csv", ".retired.csv"))
    return records(name, "Retired results")


def edit(name, change, sheet="Cases", *, separator=",", encoding="utf-8-sig"):
    """`change` alters the rows in place."""
    change(rows := grid(name, sheet))
    if name.endswith(".csv"):
        with Path(name).open("w", encoding=encoding, newline="") as file:
            csv.writer(file, delimiter=separator).writerows(rows)
        return
    book = openpyxl.load_workbook(name)
    book[sheet].delete_rows(1, book[sheet].max_row)
    for number, row in enumerate(rows, 1):
        for column, value in enumerate(row, 1):
            book[sheet].cell(number, column, value)
    book.save(name)


def fill(name, sheet="Cases", at=None, heading="Result", **saving):
    """Add a column whose cell names its row, and turn the rows upside down."""

    def change(rows):
        column = len(rows[0]) if at is None else at
        for number, row in enumerate(rows):
            row.insert(column, f"ran {row[1]} #{number}" if number else heading)
        rows[1:] = rows[:0:-1]

    edit(name, change, sheet, **saving)
