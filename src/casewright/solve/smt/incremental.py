"""Puts many queries about the same terms to Z3, which is sent each term once."""

import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from casewright.runtime.deadline import Deadline
from casewright.solve.smt import z3_process
from casewright.solve.smt.bit_vectors import width_of
from casewright.solve.smt.terms import Term, TermBuilder, TermNode, text_of

_AFRESH, _SESSIONS = 0, itertools.count(1)
_FIRST_EFFORT = 60_000
"""What Z3's incremental solver gets, before the query is simplified and bit-blasted on its own."""
_WORK_OF_A_QUERY = 2_000
_PREPROCESSING = (
    "(then simplify propagate-values solve-eqs elim-uncnstr fpa2bv simplify propagate-values"
    " max-bv-sharing bit-blast simplify (cond is-propositional sat smt))"
)


@dataclass(slots=True)
class Allowance:
    """What some queries may use: work in the units of Z3's `rlimit`, and time."""

    work: int
    deadline: Deadline

    @property
    def is_spent(self) -> bool:
        return self.work <= 0 or self.deadline.passed


class Model(NamedTuple):
    values: dict[Term, int]

    def __call__(self, term: Term) -> int:
        """The value of a constant, or of a truth or a bit-vector that was asked for."""
        return self.values[term] if isinstance(term, TermNode) else int(term)


class Core(NamedTuple):
    """Those of the assumptions that conflict with the facts. It need not be minimal."""

    assumptions: list[Term]


class _Session:
    """A context in a worker. If that has lost it, it is made again."""

    def __init__(self, number: int) -> None:
        self._number, self._seen = number, 0
        self._sent: list[str] = []
        """The lasting commands of each query."""

    def ask(
        self,
        lasting: str,
        query: str,
        follow_ups: dict[str, str],
        allowance: Allowance,
        effort: int,
    ) -> tuple[str, str]:
        self._sent.append(lasting)
        seconds = allowance.deadline.remaining
        limits = (
            f"(set-option :rlimit {min(effort, allowance.work)})"
            f"(set-option :timeout {z3_process.milliseconds(seconds)})"
        )
        verdict = "lost"
        while verdict == "lost":
            if not self._seen:
                lasting = "".join(["(set-option :produce-unsat-cores true)", *self._sent])
            request = ["extend", self._number, self._seen, lasting, limits + query, follow_ups]
            verdict, printed, work = z3_process.ask(request, seconds) or ("unknown", "", "0")
            self._seen = 0 if verdict == "lost" else self._seen + 1
        allowance.work -= int(work) + _WORK_OF_A_QUERY
        if verdict not in ("sat", "unsat"):
            allowance.deadline.record_no_answer()
        return verdict, printed


class IncrementalSolver:
    def __init__(self, smt: TermBuilder) -> None:
        self._smt, self._session = smt, _Session(next(_SESSIONS))
        self._declared = 0
        self._defined: set[TermNode] = set()
        self._literals: dict[Term, str] = {}

    def check(
        self,
        facts: Sequence[Term],
        assumptions: Sequence[Term],
        asked: Iterable[Term],
        allowance: Allowance,
        effort: int,
    ) -> Model | Core | None:
        """Whether the facts and the assumptions can all hold. None if `effort` does not tell."""
        if any(fact is False for fact in facts):
            return Core([])
        if allowance.is_spent:
            return None
        nodes = [node for node in dict.fromkeys(asked) if isinstance(node, TermNode)]
        lasting = self._definitions([*facts, *assumptions, *nodes]) + self._name(assumptions)
        literals = [self._literals[each] for each in assumptions]
        asserted = "".join(f"(assert {text_of(fact)})" for fact in facts)
        follow_ups = {"sat": f"(get-value ({_concatenated(nodes)}))", "unsat": "(get-unsat-core)"}
        query = f"{asserted}(check-sat-assuming ({' '.join(literals)}))"
        first = min(effort, _FIRST_EFFORT)
        verdict, printed = self._session.ask(lasting, query, follow_ups, allowance, first)
        if verdict not in ("sat", "unsat") and effort > first and not allowance.is_spent:
            script = self._smt.script(facts, [*assumptions, *nodes])
            script += "".join(
                f"(assert (! {text_of(each)} :named {self._literals[each]}))"
                for each in assumptions
            )
            query = f"{script}(check-sat-using {_PREPROCESSING})"
            verdict, printed = _Session(_AFRESH).ask("", query, follow_ups, allowance, effort)
        if verdict == "unsat":
            core = set(printed.strip("()").split())
            return Core([each for each in assumptions if self._literals[each] in core])
        return Model(_values(nodes, printed)) if verdict == "sat" else None

    def _definitions(self, terms: Iterable[Term]) -> str:
        """The commands that the terms need, and that have not been sent."""
        declarations, new = self._smt.declarations(self._declared), list[TermNode]()
        self._declared += len(declarations)
        pending = [term for term in terms if isinstance(term, TermNode)]
        while pending:
            if (node := pending.pop()) not in self._defined:
                self._defined.add(node)
                new.append(node)
                pending += node.uses + node.facts
        new.sort(key=lambda node: node.number)
        axioms = (f"(assert {fact.text})" for node in new for fact in node.facts)
        return "".join([*declarations, *(node.definition for node in new), *axioms])

    def _name(self, assumptions: Iterable[Term]) -> str:
        """The commands that give each new assumption a literal, which a core can list."""
        new = [term for term in dict.fromkeys(assumptions) if term not in self._literals]
        self._literals |= {term: f"a{at}" for at, term in enumerate(new, len(self._literals))}
        named = ((self._literals[term], text_of(term)) for term in new)
        return "".join(f"(declare-const {a} Bool)(assert (=> {a} {text}))" for a, text in named)


def _concatenated(nodes: Sequence[TermNode]) -> str:
    """One bit-vector for all the nodes, so that Z3 evaluates what they share once."""
    parts = (f"(ite {n.text} #b1 #b0)" if n.sort == "Bool" else n.text for n in nodes)
    return f"(concat #b0 {' '.join(parts)} #b0)"


def _values(nodes: Sequence[TermNode], printed: str) -> dict[Term, int]:
    digits = re.findall(r"#([bx]\w+)", printed)[-1]
    bits, values = int(f"0{digits}", 0) >> 1, dict[Term, int]()
    for node in reversed(nodes):
        width = 1 if node.sort == "Bool" else width_of(node)
        bits, value = divmod(bits, 1 << width)
        values[node] = value if node.sort == "Bool" else value - (value >> width - 1 << width)
    return values
