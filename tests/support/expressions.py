"""Hypothesis strategies for well-typed expressions."""

from fractions import Fraction

from hypothesis import strategies as st

from casewright.core.expressions import RELATIONS, Apply, Compare, Const, Gate, Member, Not, Var
from casewright.core.types import Boolean, Enumeration, Number

VALUES = {
    "p": [False, True],
    "i": list(range(-3, 4)),
    "j": [-4, -1, 2],
    "r": [Fraction(n, 2) for n in range(-3, 3)],
    "colour": ["RED", "GREEN"],
}
TYPES = {
    "p": Boolean(),
    "i": Number(True, -3, 3),
    "j": Number(True, -4, 3, 3),
    "r": Number(False, Fraction(-3, 2), Fraction(1), Fraction(1, 2)),
    "colour": Enumeration(("RED", "GREEN")),
}
inputs = st.fixed_dictionaries({name: st.sampled_from(values) for name, values in VALUES.items()})

_variables = st.sampled_from("ijr").map(Var)
numbers = st.recursive(
    _variables
    | st.integers(-3, 5).map(Const)
    | st.integers(-9, 9).map(lambda n: Const(Fraction(n, 4))),
    lambda inner: (
        st.builds(Apply, st.sampled_from([*"+-*/%", "min", "max"]), st.tuples(inner, inner))
        | st.builds(Apply, st.just("abs"), st.tuples(inner))
        | st.builds(Apply, st.just("negate"), st.tuples(_variables))
    ),
    max_leaves=4,
)
_colours = st.sampled_from(["RED", "GREEN", "BLUE"]).map(Const)
predicates = st.recursive(
    st.just(Var("p"))
    | st.builds(Compare, st.sampled_from(RELATIONS), numbers, numbers)
    | st.builds(Member, numbers, st.lists(numbers, max_size=3).map(tuple))
    | st.builds(Compare, st.sampled_from(["=", "!="]), st.just(Var("colour")), _colours),
    lambda inner: (
        st.builds(Not, inner)
        | st.builds(Gate, st.sampled_from(["xor", "iff", "implies"]), st.tuples(inner, inner))
        | st.builds(
            Gate, st.sampled_from(["and", "or"]), st.lists(inner, min_size=2, max_size=3).map(tuple)
        )
    ),
    max_leaves=5,
)
