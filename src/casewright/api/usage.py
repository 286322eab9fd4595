"""Which source takes which keyword."""

from collections.abc import Sequence
from typing import NamedTuple

from casewright.api.kinds import source_kind
from casewright.core.diagnostics import UsageError, suggestion
from casewright.core.values import listed
from casewright.model.result import SourceKind
from casewright.runtime.arguments import File, Options

_NAMES: dict[SourceKind, str] = {
    "requirements": "requirements",
    "sofl": "specifications",
    "diagrams": "diagrams",
    "python": "Python files",
}


class _Use(NamedTuple):
    flag: str
    sources: tuple[SourceKind, ...]
    idle: tuple[object, ...] = (None, False, "", (), [], {})
    """The values that ask for nothing."""


_USES = {
    "abstract": _Use("--abstract", ("diagrams",)),
    "against": _Use("assess --against", ("sofl",)),
    "allow_side_effects": _Use("--allow-side-effects", ("python",)),
    "assume": _Use("--assume", ("requirements", "sofl", "python")),
    "columns": _Use("--column", ("requirements",)),
    "encoding": _Use("--encoding", ("requirements", "sofl", "diagrams")),
    "events": _Use("--events", ("diagrams",)),
    "fairness": _Use("--no-fairness", ("diagrams",), (True,)),
    "faults": _Use("--faults", ("requirements", "sofl")),
    "invalid": _Use("--invalid", ("sofl", "diagrams", "python")),
    "justifications": _Use("--justifications", ("requirements", "sofl", "diagrams")),
    "max_steps": _Use("--max-steps", ("diagrams",)),
    "nusmv": _Use("--nusmv", ("diagrams",)),
    "out_dir": _Use("--out-dir", ("diagrams",)),
    "predicates": _Use("-e", ("requirements",)),
    "root": _Use("root", ("python",)),
    "slice": _Use("--slice", ("diagrams",)),
    "smv": _Use("a .smv file", ("diagrams",)),
    "syntax": _Use("--syntax", ("requirements",), ("standard",)),
    "to_final": _Use("--to-final", ("diagrams",)),
    "variables": _Use("--var", ("requirements", "sofl", "diagrams")),
}
"""Every source takes the keywords that are not here."""


def takes(source: SourceKind, keyword: str) -> bool:
    return keyword not in _USES or source in _USES[keyword].sources


def kind_taking(sources: Sequence[File], options: Options, **own: object) -> SourceKind:
    """The kind of the `sources`. Raises `UsageError` if it has no use for a keyword's value."""
    for keyword in options.keys() - Options.__annotations__.keys():
        hint = suggestion(keyword, Options.__annotations__)
        raise TypeError(f"unexpected keyword '{keyword}'; {hint}")
    kind = source_kind(sources)
    for keyword, value in {**options, **own}.items():
        if takes(kind, keyword) or (kind, keyword, value) == ("sofl", "syntax", "sofl"):
            continue
        if value not in (use := _USES[keyword]).idle:
            takers = listed([_NAMES[source] for source in use.sources])
            raise UsageError(f"{use.flag} is for {takers}, and not for {_NAMES[kind]}")
    return kind
