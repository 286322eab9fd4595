"""The lines of a text, each with its place."""

import re

from casewright.core import limits
from casewright.core.diagnostics import InputError, Place, refusal

Line = tuple[Place, str]


def lines_of(text: str, place: Place) -> list[Line]:
    """The lines of a file, stripped, each with the place of its first character."""
    return [
        (Place(place.file, number, len(raw) - len(raw.lstrip()) + 1), raw.strip())
        for number, raw in enumerate(re.split(r"\r\n?|\n", text.replace("\xa0", " ")), 1)
    ]


def check_length(line: Line) -> None:
    """Raises `InputError` if a line of a diagram is beyond the limit."""
    if len(line[1]) > limits.LINE_CHARACTERS:
        message = f"the line has more than {limits.LINE_CHARACTERS:,} characters"
        raise refusal("too-large", message, line[0], "split it")


def unreadable(line: Line, hint: str) -> InputError:
    """The syntax error for a line that is not understood."""
    return refusal("syntax", f"this line is not understood: {line[1][:80]}", line[0], hint)
