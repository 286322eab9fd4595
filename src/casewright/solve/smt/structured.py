"""Solves constraints over collections, by trying both encodings with ever larger size bounds."""

import contextlib
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from functools import partial
from typing import Any

from casewright.core import expressions
from casewright.core.domains import normalised, simplest_value
from casewright.core.evaluate import try_evaluate
from casewright.core.expressions import Apply, Compare, Const, Expr, disjunction, names_in
from casewright.core.types import Type
from casewright.core.values import Inputs, Value, is_number, leaves_of, texts_in
from casewright.runtime.deadline import Deadline
from casewright.solve.smt.answers import (
    Answer,
    CachedReplays,
    Inconclusive,
    NoValues,
    Sat,
    Unsat,
    replays,
)
from casewright.solve.smt.bounded import BoundedEncoding, SizeBound
from casewright.solve.smt.expression_encoder import ExpressionEncoder
from casewright.solve.smt.objectives import SimplicityObjectives
from casewright.solve.smt.queries import check_sat, find_solution
from casewright.solve.smt.shrinking import shrink
from casewright.solve.smt.terms import Term, TermBuilder, TooLarge, Unsupported
from casewright.solve.smt.unbounded import UnboundedEncoding

_Encoder = ExpressionEncoder[Any]
_SERIES = 1
"""The small queries about a subject share a context, which takes longer to make than they take."""
_SMALL = (SizeBound(2, 2), SizeBound(4, 2), SizeBound(4, 4))
_MEDIUM = (SizeBound(8, 4), SizeBound(4, 2, runs=True), SizeBound(8, 2, runs=True))
_LARGE = [SizeBound(*sizes) for n in range(4, 11) for sizes in ((2**n, 2), (2, 2**n // 2))]
_KEPT = 12
_EASY_PROOF_SECONDS, _FIRST_PROOF_SECONDS = 0.012, 0.25


class StructuredProblem:
    """Some variables of any type, about which many queries can be asked."""

    def __init__(
        self, types: Mapping[str, Type], about: Sequence[Expr] = (), *, minor: Sequence[Expr] = ()
    ) -> None:
        """Strings get enough slots for those that are written in `about`.

        A `minor` constraint is costly and seldom matters, so queries do without it until it does.
        """
        self._types, self._minor = types, minor
        self._minor_matters = False
        """Whether some solution of the other constraints has broken a minor one."""
        self._solutions: dict[SizeBound, deque[Inputs]] = defaultdict(partial(deque, maxlen=_KEPT))
        """The latest solutions within each small bound. One often answers the next query."""
        self.replays = CachedReplays()
        self._texts = [text for value in _constants(about) for text in texts_in(value)]
        self._encoders: dict[SizeBound | None, _Encoder] = {}

    def solve(
        self, constraints: Sequence[Expr], deadline: Deadline, *, unchecked: Sequence[Expr] = ()
    ) -> Answer:
        """Inputs that make each constraint true. `unchecked` ones are not replayed."""
        search, budget = _SizeSearch(self, constraints, unchecked), Deadline(deadline.remaining)
        answer = None
        for answer in search.attempts(budget):
            if answer is not None or budget.passed:
                break
        if budget.cut_short and not isinstance(answer, Unsat):  # More time changes no proof.
            deadline.record_cut()
        return answer or Inconclusive(search.size)

    def refutes(
        self, constraints: Sequence[Expr], deadline: Deadline, *, series: int | None = None
    ) -> bool:
        """Whether the unbounded encoding proves that the constraints have no solution."""
        with self._encoder(None, deadline) as encoder:
            encoding: UnboundedEncoding = encoder.encoding
            facts = [*map(encoder.holds, constraints), *encoding.facts]
            script = encoder.smt.script([*facts, *encoding.cardinalities.lemmas(facts)])
            return check_sat(script, "", deadline, series)[0] == "unsat"
        return False

    def simplify(
        self,
        constraints: Sequence[Expr],
        found: Sat,
        deadline: Deadline,
        *,
        least: Sequence[Expr] = (),
        varied: int = 0,
        grain: Fraction = Fraction(1, 10),
    ) -> Inputs:
        """A solution like `found` that minimises each of `least` in turn, and then is simple."""
        best, needs_shrinking = found.inputs, True
        with self._encoder(found.bound, deadline) as encoder:
            ite, partials = encoder.smt.ite, map(encoder.value, least)
            sizes = [ite(defined, size.as_number(), 0) for defined, size in partials]
            variables = [*map(encoder.variable, self._types)]
            objectives = SimplicityObjectives(encoder.encoding, variables, varied)
            for grid in objectives.grids(grain):
                goals = dict.fromkeys([*sizes, *objectives.terms])
                better = self._ask(encoder, constraints, deadline.share(0.7), grid, [*goals])
                if not isinstance(better, NoValues) and self.replays(constraints, better):
                    best, needs_shrinking = better, not objectives.covers_scalars
                    break
        if not needs_shrinking:
            return best
        reached = ((size, try_evaluate(size, best)) for size in least)
        kept = [Compare("<=", size, Const(value)) for size, value in reached if value is not None]
        checks = [(each, {*names_in(each)}) for each in [*kept, *reversed(constraints)]]

        def is_solution(inputs: Inputs, changed: set[str]) -> bool:
            typed = all(inputs[name] in self._types[name] for name in changed)
            return typed and replays([each for each, names in checks if names & changed], inputs)

        return shrink(best, is_solution, deadline, varied=varied)

    @contextlib.contextmanager
    def _encoder(self, bound: SizeBound | None, deadline: Deadline) -> Iterator[_Encoder]:
        """The encoder for a bound, or the unbounded one. If it gives up, the block is left."""
        if bound not in self._encoders:
            smt = TermBuilder(deadline, is_compact=True)
            encoding = BoundedEncoding(smt, bound, self._texts) if bound else UnboundedEncoding(smt)
            self._encoders[bound] = ExpressionEncoder(encoding, self._types)
        self._encoders[bound].smt.deadline = deadline
        try:
            yield self._encoders[bound]
        except (TooLarge, Unsupported, RecursionError):
            del self._encoders[bound]
        else:
            self._encoders[bound].encoding.assumed.clear()

    def solve_bounded(
        self,
        bound: SizeBound,
        constraints: Sequence[Expr],
        deadline: Deadline,
        unchecked: Sequence[Expr] = (),
    ) -> tuple[Inputs | NoValues, BoundedEncoding | None]:
        """The solver's answer within a bound, not yet replayed, and the encoding that gave it."""
        with self._encoder(bound, deadline) as encoder:
            last_first = constraints[::-1]  # The last ones are those in which queries differ.
            for earlier in () if unchecked else self._solutions[bound]:
                if self.replays(last_first, earlier):
                    return earlier, encoder.encoding
            inputs = self._ask(encoder, [*constraints, *unchecked], deadline)
            if bound.is_small and not isinstance(inputs, NoValues):
                self._solutions[bound].appendleft(inputs)
            return inputs, encoder.encoding
        return NoValues.UNKNOWN, None

    def major(self, constraints: Sequence[Expr]) -> list[Expr]:
        """The constraints that are not minor."""
        return [each for each in constraints if not any(each is minor for minor in self._minor)]

    def _ask(
        self,
        encoder: _Encoder,
        constraints: Sequence[Expr],
        deadline: Deadline,
        facts: Sequence[Term] = (),
        goals: Sequence[Term] = (),
    ) -> Inputs | NoValues:
        """Values that meet the constraints and the facts, and minimise each goal in turn."""
        minor = [each for each in self._minor if any(each is other for other in constraints)]
        if minor and not self._minor_matters:
            inputs = self._ask(encoder, self.major(constraints), deadline, facts, goals)
            if isinstance(inputs, NoValues) or self.replays(minor, inputs):
                return inputs
            self._minor_matters = True
        facts = [*map(encoder.holds, constraints), *facts]
        series = _SERIES if encoder.encoding.bound.is_small else None
        values = find_solution(encoder, facts, deadline, series=series, objectives=goals)
        if isinstance(values, NoValues):
            return values
        return {
            name: normalised(values[name], declared) if name in values else simplest_value(declared)
            for name, declared in self._types.items()
        }


class _SizeSearch:
    """The attempts at one query, from the cheapest on."""

    def __init__(
        self, problem: StructuredProblem, checked: Sequence[Expr], unchecked: Sequence[Expr]
    ) -> None:
        self._problem, self._checked, self._all = problem, checked, [*checked, *unchecked]
        self._unchecked, self._major = unchecked, problem.major(self._all)
        self._exhausted: BoundedEncoding | None = None
        """The last bounded encoding in which there was no solution."""
        self.size = 0
        """The size of collections up to which there is no solution."""

    def attempts(self, deadline: Deadline) -> Iterator[Sat | Unsat | None]:
        """The outcome of each attempt in turn, which is None if it settles nothing.

        A proof that runs out of time changes no value, so `deadline` records no cut for it.
        """
        yield self._find(_SMALL[0], deadline.share(0.4))
        # A proof costs less than more slots, but what is asked of a size mostly needs just those.
        if not (is_about_size := has_cardinality(*self._all[-1:])):
            yield self._refute(self._major, _at_a_glance(deadline), _SERIES)
        for bound in _SMALL[1:]:
            if bound.outer == bound.inner or (self._exhausted and self._exhausted.nested):
                yield self._find(bound, deadline.share(0.4))
        if is_about_size:
            yield self._refute(self._major, _at_a_glance(deadline), _SERIES)
        yield self._refute(self._major, _briefly(deadline).share(0.25))
        yield self._refute_larger(_briefly(deadline))
        for bound in _MEDIUM:
            yield self._find(bound, deadline.share(0.3))
            if not bound.runs:
                if len(self._major) < len(self._all):
                    yield self._refute(self._major, _briefly(deadline))
                yield self._refute(self._all, _briefly(deadline))
                yield self._refute_larger(_briefly(deadline))
        yield self._refute(self._all, Deadline(deadline.remaining * 0.4))
        # Large collections seldom help unless a large number asks for them.
        numbers = (n for value in _constants(self._all) for n in leaves_of(value))
        largest = 4 * max([4, *(max(n, -n) for n in numbers if is_number(n))])
        for bound in _LARGE:
            is_useful = bound.outer > bound.inner or (self._exhausted and self._exhausted.nested)
            if is_useful and max(bound.outer, bound.inner) <= largest:
                yield self._find(bound, deadline.share(0.5))

    def _find(self, bound: SizeBound, deadline: Deadline) -> Sat | Unsat | None:
        inputs, encoding = self._problem.solve_bounded(
            bound, self._checked, deadline, self._unchecked
        )
        if not isinstance(inputs, NoValues):
            return Sat(inputs, bound) if self._problem.replays(self._checked, inputs) else None
        if inputs is NoValues.IMPOSSIBLE and encoding and not bound.runs:
            self._exhausted = encoding
            size = min(bound.outer, bound.inner) if encoding.nested else bound.outer
            self.size = max(self.size, size)
            return Unsat() if encoding.exact and not encoding.overflows else None
        return None

    def _refute(
        self, constraints: Sequence[Expr], deadline: Deadline, series: int | None = None
    ) -> Unsat | None:
        return Unsat() if self._problem.refutes(constraints, deadline, series=series) else None

    def _refute_larger(self, deadline: Deadline) -> Unsat | None:
        """A proof that the constraints allow no collection larger than those already tried."""
        if not (self._exhausted and self._exhausted.exact):
            return None
        return self._refute([*self._major, disjunction(*self._exhausted.overflows)], deadline)


def has_cardinality(*exprs: Expr) -> bool:
    """Whether some expression takes the size of a collection."""
    nodes = expressions.walk(*expressions.with_bodies(exprs))
    return any(isinstance(node, Apply) and node.name in ("card", "len") for node in nodes)


def _at_a_glance(deadline: Deadline) -> Deadline:
    return Deadline(min(_EASY_PROOF_SECONDS, deadline.remaining / 8))


def _briefly(deadline: Deadline) -> Deadline:
    return Deadline(min(_FIRST_PROOF_SECONDS, deadline.remaining / 4))


def _constants(exprs: Sequence[Expr]) -> list[Value]:
    """The constants in the expressions, and in the functions that they call."""
    return expressions.constants_in(*expressions.with_bodies(exprs))
