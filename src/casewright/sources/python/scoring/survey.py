"""One file, read and ready to score: its scopes, its pragmas, and what runs showed of it."""

import ast
import warnings
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cache, cached_property

from casewright.core.diagnostics import Log, Place, refusal
from casewright.sources.python.decisions import Shape, position
from casewright.sources.python.outline import Function, Scope, outline
from casewright.sources.python.proving import Names, Prover
from casewright.sources.python.recording.facts import Facts
from casewright.sources.python.scoring.pragmas import read_pragmas
from casewright.sources.python.scoring.text import Text
from casewright.sources.python.scoring.verdicts import Judge
from casewright.sources.python.scoring.waivers import Waivers

_judges = cache(Judge)


@dataclass(frozen=True)
class Standard:
    """How files are scored."""

    criterion: str
    options: Set[str] = field(default_factory=set)
    """What the runs recorded."""
    module_paths: bool = False
    proof_seconds: float = 0
    """For each function. With none, nothing is proved."""

    def judge(self, shape: Shape, clauses: tuple[int, ...]) -> Judge:
        return _judges(shape, clauses, self.criterion)


class Survey:
    """Deep trees need `outline.deep_stack` while this is made or used."""

    def __init__(
        self,
        name: str,
        source: bytes,
        facts: Facts,
        standard: Standard,
        log: Log,
        assigned: Set[str] = frozenset(),
    ) -> None:
        """`assigned` are the names of the module that no proof may take for constants."""
        self._assigned = assigned
        self.name, self.facts, self.standard, self.log = name, facts, standard, log
        self.module, self.text = _parse(name, source)
        self.scopes = outline(self.module, source, asserts="asserts" in standard.options)
        pragmas = read_pragmas(self.text.lines, name, log)
        self.waivers = Waivers(self.module, self.scopes, pragmas, facts.statements)
        self.preconditions: Mapping[Scope, Sequence[ast.expr]] = {}
        """Proofs may rest on these."""
        self.prover: Callable[[Scope], Prover | None] = cache(self._prover)

    @property
    def functions(self) -> list[Scope]:
        """In the order of the file."""
        found = (scope for scope in self.scopes if isinstance(scope.node, Function))
        return sorted(found, key=lambda each: getattr(each.node, "lineno", 0))

    def place(self, node: ast.AST) -> Place:
        return Place(self.name, getattr(node, "lineno", None))

    @cached_property
    def _names(self) -> Names:
        return Names(self.module, self._assigned)

    def _prover(self, scope: Scope) -> Prover | None:
        if not self.standard.proof_seconds or not isinstance(function := scope.node, Function):
            return None
        given = self.preconditions.get(scope, ())
        prover = Prover(function, self._names, self.standard.proof_seconds, given)
        seen = (
            (site, vector)
            for site in scope.sites
            for vector in self.facts.vectors.get(site.key, ())
        )
        ran = (node for node in prover.statements if position(node) in self.facts.statements)
        broken = [
            *(prover.against_vector(*each) for each in seen),
            *map(prover.against_statement, ran),
        ]
        if given or not (why := next(filter(None, broken), None)):
            return prover
        message = f"nothing is proved of `{scope.name}`, since a run did what cannot be: {why}"
        self.log.warn("unproved", message, self.place(function), "a caller breaks what is given")
        return None


def _parse(name: str, source: bytes) -> tuple[ast.Module, Text]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source, name), Text(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        place = Place(name, *(getattr(error, each, None) or None for each in ("lineno", "offset")))
        message = f"this Python cannot read the file: {getattr(error, 'msg', error)}"
        hint = "use the version of Python that it is for; a report can leave it out with --omit"
        raise refusal("syntax", message, place, hint) from None
