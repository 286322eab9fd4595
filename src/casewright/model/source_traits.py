"""What reports need to know of the source of a result. They never ask which source it is."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Command = Literal["generate", "assess", "check", "explain", "export", "report", "combine"]
CaseForm = Literal["row", "sequence", "call"]
"""A case is a row of values, a sequence of steps, or a script that calls code."""


@dataclass(frozen=True, slots=True, kw_only=True)
class SourceTraits:
    """The form of a source's cases, and the words in which reports speak of it."""

    noun: str = "subject"
    """What one of its subjects is called."""
    case_form: CaseForm = "row"
    text_heading: str = "Predicate"
    """The heading of a column that holds the text of each subject."""
    sheet_headings: Mapping[str, str] = field(default_factory=dict)
    """The headings that its workbooks have in place of the usual ones."""
    target: str = "module:function"
    """How `--against` names the code that a pytest file tests. Cases that are calls need none."""
    target_help: str = ""
    has_oracle: bool = False
    """Whether it judges results itself. Then the target is a module, and `assess` writes pytest."""
    bare_predicates: bool = False
    """Whether each subject is just one predicate, perhaps with an action and a group."""
    has_scenarios: bool = False
    """Whether each subject has scenarios, and variables that it shares with no other."""
    has_c_tests: bool = False
    """Whether its cases call C. Then they are written as C and as tables, and not for pytest."""
    has_kit_cases: bool = False
    """Whether `generate` can write the XML of the DMN test kit."""
