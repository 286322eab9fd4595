"""Intervals and differences are decided without SMT, and as trying every value or SMT would."""

import itertools
import random
from fractions import Fraction

import pytest

from casewright.core.diagnostics import SourceText
from casewright.core.evaluate import evaluate
from casewright.core.formulas import Cube
from casewright.core.syntax import parse
from casewright.core.typecheck.checker import check
from casewright.core.types import Boolean, Enumeration, Number, Variable
from casewright.logic.edges import boundary_distance
from casewright.logic.theory_solvers import Component, theory_solver
from casewright.logic.theory_solvers.differences import DifferenceSolver
from casewright.logic.theory_solvers.mixed_steps import MixedStepSolver
from casewright.logic.theory_solvers.scalar_smt import ScalarSolver
from casewright.model.decisions import Assumption
from casewright.runtime.deadline import Deadline

from support import seeds, suite_for, values_of

HALF, TENTH = Fraction(1, 2), Fraction(1, 10)
RELATIONS = ["<", "<=", "=", "!=", ">=", ">"]
LISTED = {"on": Boolean(), "m": Enumeration(("A", "B", "C")), "n": Enumeration(("C", "A"))}


def comparison(chance, names):
    x, y = chance.sample(names * (1 + (len(names) == 1)), 2)
    a, b = (chance.choice([-3, -1, 0, 0.5, 1, 1.2, 2, 4]) for _ in range(2))
    relation = chance.choice(RELATIONS)
    sides = [
        *[(x, a), (x, y), (f"{x} - {y}", a), (f"{x} + {a}", f"{y} - {b}"), (a, f"-{x}")],
        *[(f"abs({x} - {y})", a), (f"2 * {x}", f"2 * {y} + {a}"), (f"min({x}, {a})", b)],
        *[(f"max({x}, {y})", a), (f"{x} / 2", a)],
    ]
    texts = [f"{left} {relation} {right}" for left, right in sides]
    return chance.choice([*texts, f"{x} in {{{a}, {b}}}"])


def random_component(chance, numbers, listed):
    """A component, and the distances from the boundaries of its comparisons."""
    types = {**numbers, **listed}

    def typed(text):
        return check(parse(SourceText(text), flags=None), SourceText(text), types)

    words = ["on", "m = A", "m != n", "m in {A, C}", "n = C"] if listed else []
    compared = [typed(comparison(chance, [*numbers])) for _ in range(3)]
    atoms = [*compared, *map(typed, chance.sample(words, min(2, len(words))))]
    one, other = (chance.choice([comparison(chance, [*numbers]), *words]) for _ in range(2))
    fact = f"({one}) {chance.choice(['or', 'implies', 'xor', 'iff'])} not ({other})"
    facts = (Assumption(fact, typed(fact)),) if chance.random() < 0.5 else ()
    variables = tuple(itertools.starmap(Variable, types.items()))
    component = Component(dict(enumerate(atoms)), variables, facts)
    return component, types, [*map(boundary_distance, compared)]


def no_other_solver():
    raise AssertionError("zones were not enough")


def every_value(declared):
    if isinstance(declared, Number):
        steps = range(int((declared.high - declared.low) / declared.spacing) + 1)
        return [declared.low + n * declared.spacing for n in steps]
    return declared.values if isinstance(declared, Enumeration) else (False, True)


def cost(inputs, types, distances):
    numbers = [name for name in types if isinstance(types[name], Number)]
    sizes = [abs(v) if n in numbers else every_value(types[n]).index(v) for n, v in inputs.items()]
    return [evaluate(d, inputs) for d in distances], [inputs[n] < 0 for n in numbers], sizes


@pytest.mark.parametrize("seed", seeds(5))
def test_answers_and_values_are_those_that_trying_every_value_gives(seed):
    chance = random.Random(seed)
    for _ in range(40):
        step, listed = chance.choice([1, HALF, 2]), chance.choice([{}, {}, LISTED])
        lows = {name: chance.choice([-5, -2, -TENTH, 0, 1]) for name in "xyz"[: 3 - bool(listed)]}
        numbers = {
            name: Number(low == int(low) and step != HALF, low, low + 3 * step + TENTH, step)
            for name, low in [*lows.items()][: chance.randint(1, 3)]
        }
        component, types, distances = random_component(chance, numbers, listed)
        solver = DifferenceSolver(component, types, no_other_solver)
        by_pattern = {}
        for values in itertools.product(*map(every_value, types.values())):
            inputs = dict(zip(types, values, strict=True))
            by_pattern.setdefault(solver.pattern(inputs), []).append(inputs)
        by_pattern.pop(None, None)
        assert sorted(solver.patterns(Deadline(60))) == sorted(by_pattern)
        for _ in range(3):
            cube = Cube.of(chance.getrandbits(5), chance.getrandbits(5) & solver.mask)
            fitting = [i for pattern, all in by_pattern.items() if cube.holds(pattern) for i in all]
            assert solver.admits(cube) is bool(fitting)
            if fitting:
                wanted = chance.sample(distances, chance.randint(0, 2))
                best = min((cost(inputs, types, wanted), at) for at, inputs in enumerate(fitting))
                assert solver.choose(cube, wanted) == fitting[best[1]]


@pytest.mark.parametrize("seed", seeds(4))
def test_reals_and_unbounded_numbers_have_the_patterns_that_smt_finds(seed):
    chance = random.Random(seed)
    for _ in range(25):
        integral = chance.random() < 0.25
        ranges = [(None, None), (0, None), (None, 1), (1, 2)]
        names = "xyz"[: chance.randint(1, 3)]
        numbers = {name: Number(integral, *chance.choice(ranges)) for name in names}
        component, types, distances = random_component(chance, numbers, {})
        smt = ScalarSolver(component, types, Deadline(60))
        solver = DifferenceSolver(component, types, lambda smt=smt: smt)
        patterns = solver.patterns(Deadline(60))
        assert sorted(patterns) == sorted(smt.patterns(Deadline(60)))
        for pattern in patterns:
            inputs = solver.choose(Cube(solver.mask, pattern), distances[:1])
            assert solver.pattern(inputs) == pattern
            assert all(inputs[name] in declared for name, declared in types.items())


@pytest.mark.parametrize("count", [2, 9, 10, 12])
def test_a_chain_of_reals_fits_between_two_neighbouring_decimals(count):
    names = [f"x{n}" for n in range(count)]
    types, source = (
        dict.fromkeys(names, Number(False)),
        SourceText(" < ".join(["0", *names, "0.1"])),
    )
    atoms = dict(enumerate(check(parse(source), source, types).operands))
    variables = tuple(itertools.starmap(Variable, types.items()))
    solver = theory_solver(Component(atoms, variables, ()), Deadline(60))
    assert isinstance(solver, DifferenceSolver)
    assert solver.admits(Cube(solver.mask, solver.mask))


def test_too_many_zones_are_left_to_smt():
    gaps = " and ".join(f"{name} != {n}" for name in "xy" for n in range(1, 18, 2))
    suite = suite_for("x - y > 2", variables=["x: 0..5000", "y: 0..5000"], assume=[gaps])
    assert values_of(suite, "x", "y") == [(2, 0), (19, 16)]


@pytest.mark.parametrize("seed", seeds(3))
def test_numbers_of_unlike_steps_have_the_patterns_that_smt_finds(seed):
    chance = random.Random(seed)
    kinds = [Number(), Number(True, -2, 6, 2), Number(False), Number(False, TENTH, 3, HALF)]
    kinds += Number(True, -3, 3), Number(False, 0, 2)
    for _ in range(12):
        numbers = dict(zip("xyz", chance.sample(kinds, chance.randint(2, 3)), strict=False))
        component, types, _ = random_component(chance, numbers, {})
        smt = ScalarSolver(component, types, Deadline(60))
        solver = MixedStepSolver(component, types, lambda smt=smt: smt)
        assert solver.patterns(Deadline(60)) == smt.patterns(Deadline(60))


def test_unlike_steps_get_a_case_even_with_no_time_for_smt():
    types, source = {"x": Number(True, 0, 250), "y": Number(False)}, SourceText("54 < x - y < 55")
    atom = check(parse(source), source, types)
    variables = tuple(itertools.starmap(Variable, types.items()))
    solver = theory_solver(Component({0: atom}, variables, ()), Deadline(0))
    assert solver.admits(Cube(1, 1))
    inputs = solver.choose(Cube(1, 1), ())
    assert type(inputs["x"]) is int
    assert evaluate(atom, inputs)
