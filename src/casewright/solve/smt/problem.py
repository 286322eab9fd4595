"""Puts queries to the solver in either encoding, and reads its answers back."""

import contextlib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction

from casewright.core.evaluate import attempt
from casewright.core.expressions import (
    Compare,
    Const,
    Expr,
    Var,
    constants_in,
    with_bodies,
)
from casewright.core.types import Type
from casewright.core.values import Character, Inputs, MapValue, Record, SeqValue, SetValue, Value
from casewright.runtime.deadline import Deadline
from casewright.solve.smt.answers import Found, Impossible, NoValues, Unsettled, replays
from casewright.solve.smt.encoder import Encoder
from casewright.solve.smt.polishing import polished
from casewright.solve.smt.search import Search
from casewright.solve.smt.slots import Room, Slots
from casewright.solve.smt.solutions import check, solution
from casewright.solve.smt.terms import Term, Terms, TooLarge
from casewright.solve.smt.tidying import Tidiness
from casewright.solve.smt.unbounded import Unbounded
from casewright.solve.smt.universe import Unsupported

_SERIES = itertools.count(1)
_HOPELESS = (TooLarge, Unsupported, RecursionError)


class Problem:
    """Some typed variables, about which many queries can be asked."""

    def __init__(
        self, types: Mapping[str, Type], about: Sequence[Expr] = (), *, minor: Sequence[Expr] = ()
    ) -> None:
        """Strings get room for those that are written in `about`.

        A `minor` constraint is costly and seldom part of a proof, so the first try does without it.
        """
        self._types, self._texts, self.minor = types, _texts_in(about), minor
        self._series = next(_SERIES)
        self._encoders: dict[Room | None, Encoder] = {}

    def solve(
        self, constraints: Sequence[Expr], deadline: Deadline, *, unchecked: Sequence[Expr] = ()
    ) -> Found | Impossible | Unsettled:
        """Inputs that make each constraint true. `unchecked` ones are not replayed."""
        search, own = Search(self, constraints, unchecked), Deadline(deadline.remaining)
        answer = None
        for answer in search.steps(own):
            if answer is not None or own.passed:
                break
        if own.cut_short and not isinstance(answer, Impossible):  # More time changes no proof.
            deadline.record_cut()
        return answer or Unsettled(search.size)

    def within(self, room: Room, constraints: Sequence[Expr], deadline: Deadline) -> Found | None:
        """A solution no larger than `room`, for when it does not matter why there is none."""
        found = self.in_room(room, constraints, deadline)[0]
        return (
            None
            if isinstance(found, NoValues) or not replays(constraints, found)
            else Found(found, room)
        )

    def refutes(self, constraints: Sequence[Expr], deadline: Deadline) -> bool:
        with self._encoding(None, deadline) as encoder:
            universe = encoder.u
            assert isinstance(universe, Unbounded)
            facts = [*map(encoder.true, constraints), *universe.facts]
            script = encoder.t.script([*facts, *universe.counts.lemmas(facts)])
            return check(script, "", deadline, None)[0] == "unsat"
        return False

    def tidy(
        self,
        constraints: Sequence[Expr],
        found: Found,
        deadline: Deadline,
        *,
        least: Sequence[Expr] = (),
        varied: int = 0,
        grain: Fraction = Fraction(1, 10),
    ) -> Inputs:
        """A solution like `found` that makes each of `least` least in turn, and then is small."""
        best, polish = found.inputs, True
        with self._encoding(found.room, deadline) as encoder:
            slots = encoder.u
            assert isinstance(slots, Slots)
            facts = [*map(encoder.true, constraints)]
            sizes = [encoder.t.ite(d, slots.term(s), 0) for d, s in map(encoder.value, least)]
            shapes = [encoder.value(Var(name))[1] for name in self._types]
            tidiness = Tidiness(slots, shapes, varied=varied)
            for grid in tidiness.grids(grain):
                better = self.ask(
                    encoder, [*facts, *grid], deadline.share(0.7), [*sizes, *tidiness.objectives]
                )
                if not isinstance(better, NoValues) and replays(constraints, better):
                    best, polish = better, not tidiness.is_whole
                    break
        if not polish:
            return best
        kept = [
            Compare("<=", each, Const(now))
            for each in least
            if (now := attempt(each, best)) is not None
        ]

        def fits(inputs: Inputs) -> bool:
            typed = all(inputs[name] in declared for name, declared in self._types.items())
            return typed and replays([*kept, *constraints], inputs)

        return polished(best, fits, deadline, varied=varied)

    @contextlib.contextmanager
    def _encoding(self, room: Room | None, deadline: Deadline) -> Iterator[Encoder]:
        """The block is left, and its work thrown away, if the encoding cannot be finished."""
        if room not in self._encoders:
            terms = Terms(deadline)
            universe = Slots(terms, room, self._texts) if room else Unbounded(terms)
            self._encoders[room] = Encoder(universe, self._types)
        self._encoders[room].t.deadline = deadline
        try:
            yield self._encoders[room]
        except _HOPELESS:
            del self._encoders[room]
        else:
            self._encoders[room].u.assumed.clear()

    def in_room(
        self, room: Room, constraints: Sequence[Expr], deadline: Deadline
    ) -> tuple[Inputs | NoValues, Slots | None]:
        with self._encoding(room, deadline) as encoder:
            assert isinstance(encoder.u, Slots)
            return self.ask(encoder, [*map(encoder.true, constraints)], deadline), encoder.u
        return NoValues.UNKNOWN, None

    def ask(
        self,
        encoder: Encoder,
        facts: Sequence[Term],
        deadline: Deadline,
        least: Sequence[Term] = (),
    ) -> Inputs | NoValues:
        slots = encoder.u
        assert isinstance(slots, Slots)
        series = self._series if slots.room.is_small else None
        return solution(encoder, facts, deadline, series=series, least=least)


def _texts_in(exprs: Sequence[Expr]) -> list[str]:
    values = constants_in(*with_bodies(exprs))
    return [text for value in values for text in _texts_of(value)]


def _texts_of(value: Value) -> Iterator[str]:
    match value:
        case Character(code):
            yield chr(code)
        case SeqValue(is_text=True):
            yield value.text
        case MapValue():
            yield from (text for pair in value.pairs for side in pair for text in _texts_of(side))
        case SetValue() | SeqValue() | Record():
            yield from (text for item in value.items for text in _texts_of(item))
