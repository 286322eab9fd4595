"""Quotes around the text of a cell that would otherwise be misread."""

from casewright.core.values import Value

DASHES = ("-", "–", "—")
"""How people say that a cell has no value."""


def quote_if_needed(value: Value) -> Value:
    """The value for a cell, in quotes if it is text that a reader would trim or take for none."""
    if type(value) is not str:
        return value
    is_misread = value in ("", *DASHES) or value != value.strip() or is_quoted(value)
    return f'"{value}"' if is_misread else value


def is_quoted(text: str) -> bool:
    return len(text) > 1 and text[0] == text[-1] == '"'
