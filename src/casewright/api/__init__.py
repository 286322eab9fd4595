"""The functions that the package offers. The command line is a thin caller of these.

Bad input is reported in the result's diagnostics, and costs only the rows that it touches. An
argument that is wrong in itself, such as an unknown criterion, raises `ValueError`.
"""

import importlib
from typing import TYPE_CHECKING

from casewright.api.commands import assess, check, explain, export, generate
from casewright.api.writing import write

if TYPE_CHECKING:
    from casewright.api.combining import combine
    from casewright.api.measuring import report

__all__ = ["assess", "check", "combine", "explain", "export", "generate", "report", "write"]


def __getattr__(name: str) -> object:
    """The functions for measured code, whose modules the other commands do not need."""
    if home := {"combine": "combining", "report": "measuring"}.get(name):
        return getattr(importlib.import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
