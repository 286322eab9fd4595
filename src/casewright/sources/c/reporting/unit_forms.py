"""The functions of one unit as forms, with what earlier runs recorded of the same code."""

from collections.abc import Sequence
from pathlib import PurePath

from casewright.sources.c.reporting.forms import Form
from casewright.sources.c.reporting.tokens import preprocessed_tokens
from casewright.sources.c.syntax.tree import Function


def form_of(function: Function, measured: Sequence[Form]) -> Form:
    """A function's form, credited with the runs of those `measured` forms that agree with it."""
    form = Form(function, preprocessed_tokens(function.text), PurePath(function.file).name)
    for other in measured:
        if other.identity() == form.identity():
            form.recorded.merge(other.recorded)
    return form
