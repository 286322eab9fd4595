"""Puts many queries about the same terms to Z3, which is sent each term once."""

import itertools
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from casewright.runtime.deadline import Deadline
from casewright.solve.smt import z3_process
from casewright.solve.smt.bit_vectors import width_of
from casewright.solve.smt.intervals import IntervalBuilder
from casewright.solve.smt.linear_relaxation import LinearRelaxation, has_wide_sums
from casewright.solve.smt.queries import values_in
from casewright.solve.smt.terms import Term, TermNode, text_of

_AFRESH, _SESSIONS = 0, itertools.count(1)
_FIRST_EFFORT = 60_000
"""What Z3's incremental solver gets, before the query is simplified and bit-blasted on its own."""
_LINEAR_EFFORT = 1_000_000
_PREPROCESSING = (
    "(then simplify propagate-values solve-eqs elim-uncnstr fpa2bv simplify propagate-values"
    " max-bv-sharing bit-blast simplify (cond is-propositional sat smt))"
)


class Model(NamedTuple):
    values: dict[Term, int]

    def __call__(self, term: Term) -> int:
        """The value of a constant, or of a truth or a bit-vector that was asked for."""
        return self.values[term] if isinstance(term, TermNode) else int(term)


class Core(NamedTuple):
    """Those of the assumptions that conflict with the facts. It need not be minimal."""

    assumptions: list[Term]


class _Query(NamedTuple):
    facts: Sequence[Term]
    assumptions: Sequence[Term]
    asked: Sequence[TermNode]
    deadline: Deadline

    @property
    def assertions(self) -> str:
        return "".join(f"(assert {text_of(fact)})" for fact in self.facts)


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
        deadline: Deadline,
        effort: int,
    ) -> tuple[str, str]:
        self._sent.append(lasting)
        limits = f"(set-option :rlimit {deadline.affordable(z3_process.UNIT, effort)})"
        verdict = "lost"
        while verdict == "lost":
            if not self._seen:
                lasting = "".join(["(set-option :produce-unsat-cores true)", *self._sent])
            request = ["extend", self._number, self._seen, lasting, limits + query, follow_ups]
            verdict, printed, _ = z3_process.ask(request, deadline)
            self._seen = 0 if verdict == "lost" else self._seen + 1
        if verdict not in ("sat", "unsat"):
            deadline.record_no_answer()
        return verdict, printed


class IncrementalSolver:
    def __init__(self, smt: IntervalBuilder) -> None:
        self._smt, self._session = smt, _Session(next(_SESSIONS))
        self._declared = 0
        self._linear_tries = 3
        """How often linear arithmetic may yet fail to answer, before it is tried no more."""
        self._defined: set[TermNode] = set()
        self._literals: dict[Term, str] = {}

    def check(
        self,
        facts: Sequence[Term],
        assumptions: Sequence[Term],
        asked: Iterable[Term],
        deadline: Deadline,
        effort: int,
        *,
        may_guess: bool = False,
    ) -> Model | Core | None:
        """Whether the facts and the assumptions can all hold. None if `effort` does not tell.

        With `may_guess`, a model may be one of linear arithmetic, which does not keep to the rest.
        """
        if any(fact is False for fact in facts):
            return Core([])
        nodes = [node for node in dict.fromkeys(asked) if isinstance(node, TermNode)]
        query = _Query(facts, assumptions, nodes, deadline)
        if deadline.passed:
            return None
        answer = self._incrementally(query, min(effort, _FIRST_EFFORT))
        if answer is None and effort > _FIRST_EFFORT and not deadline.passed:
            answer = self._linearly(query, min(effort // 2, _LINEAR_EFFORT))
            is_trusted = isinstance(answer, Core) or (answer is not None and may_guess)
            if not is_trusted:
                answer = None if deadline.passed else self._bit_blasted(query, effort)
        return answer

    def _incrementally(self, query: _Query, effort: int) -> Model | Core | None:
        lasting = self._definitions([*query.facts, *query.assumptions, *query.asked])
        lasting += self._name(query.assumptions)
        literals = " ".join(self._literals[each] for each in query.assumptions)
        script = f"{query.assertions}(check-sat-assuming ({literals}))"
        return self._answer(self._session, lasting, script, query, effort)

    def _linearly(self, query: _Query, effort: int) -> Model | Core | None:
        terms = [*query.facts, *query.assumptions]
        if not self._linear_tries or not has_wide_sums(self._smt, terms):
            return None
        definitions = LinearRelaxation(self._smt).definitions([*terms, *query.asked])
        script = f"{definitions}{query.assertions}{self._named(query)}(check-sat)"
        answer = self._answer(_Session(_AFRESH), "", script, query, effort, is_linear=True)
        self._linear_tries -= answer is None
        return answer

    def _bit_blasted(self, query: _Query, effort: int) -> Model | Core | None:
        script = self._smt.script(query.facts, [*query.assumptions, *query.asked])
        script += f"{self._named(query)}(check-sat-using {_PREPROCESSING})"
        return self._answer(_Session(_AFRESH), "", script, query, effort)

    def _named(self, query: _Query) -> str:
        named = ((text_of(each), self._literals[each]) for each in query.assumptions)
        return "".join(f"(assert (! {text} :named {name}))" for text, name in named)

    def _answer(
        self,
        session: _Session,
        lasting: str,
        script: str,
        query: _Query,
        effort: int,
        *,
        is_linear: bool = False,
    ) -> Model | Core | None:
        asked = query.asked
        terms = (
            " ".join(["true", *(node.text for node in asked)])
            if is_linear
            else _concatenated(asked)
        )
        follow_ups = {"sat": f"(get-value ({terms}))", "unsat": "(get-unsat-core)"}
        verdict, printed = session.ask(lasting, script, follow_ups, query.deadline, effort)
        if verdict == "unsat":
            core = set(printed.strip("()").split())
            return Core([each for each in query.assumptions if self._literals[each] in core])
        if verdict == "sat" and is_linear:
            return Model(dict(zip(asked, map(int, values_in(printed)[1:]), strict=True)))
        return Model(_values(asked, printed)) if verdict == "sat" else None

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
