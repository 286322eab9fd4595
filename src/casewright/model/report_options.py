"""What a report needs beside the result."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from keyword import iskeyword
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from casewright.model.explanations import KarnaughMap

Framework = Literal["none", "unity"]


@dataclass(frozen=True, slots=True)
class ReportOptions:
    """What some formats need beside the result."""

    against: str | None = None
    """The code that a pytest file calls."""
    maps: Mapping[str, KarnaughMap] = field(default_factory=dict)
    """The Karnaugh map of each subject that has one."""
    lcov_mcdc: bool = False
    """Whether lcov output has the records that lcov reads only from version 2.3."""
    framework: Framework = "none"
    """What runs the tests of a C file."""
    output: Path | None = None
    """Where the report is saved."""


def module_of(against: str) -> str | None:
    """The module that `--against` names, as `shop.cart` or `src/cart.py`; None if it names none."""
    name = PurePath(against).stem if against.endswith(".py") else against
    is_module = all(word.isidentifier() and not iskeyword(word) for word in name.split("."))
    return name if is_module else None
