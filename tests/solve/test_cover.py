import itertools
import random

from casewright.runtime.deadline import Deadline
from casewright.solve.integer_program import IntegerProgram
from casewright.solve.set_cover import smallest_cover
from casewright.solve.set_cover.branch_and_bound import least_size

POINTS = 11


def random_problem(chance):
    def some(among, most):
        return sum(1 << point for point in chance.sample(among, chance.randint(1, most)))

    def option():
        order = chance.sample(range(POINTS), POINTS)
        return some(order[:5], 2), some(order[5:], 2)

    sets = [some(range(POINTS), 4) for _ in range(chance.randint(0, 14))]
    return sets, [
        [option() for _ in range(chance.randint(1, 4))] for _ in range(chance.randint(0, 5))
    ]


def covers(points, sets, choices):
    return all(points & subset for subset in sets) and all(
        any(points & a and points & b for a, b in choice) for choice in choices
    )


def test_the_cover_is_as_small_as_enumeration_finds():
    chance = random.Random(7)
    for _ in range(150):
        sets, choices = random_problem(chance)
        cover = smallest_cover(sets, choices, Deadline(60))
        fewest = min(
            subset.bit_count() for subset in range(1 << POINTS) if covers(subset, sets, choices)
        )
        assert covers(cover.points, sets, choices)
        assert cover.points.bit_count() == cover.bound == fewest


def test_branch_and_bound_finds_the_size_that_enumeration_does():
    chance = random.Random(9)
    by_size = sorted(range(1 << POINTS), key=int.bit_count)
    for _ in range(150):
        picks = (chance.sample(range(POINTS), chance.randint(2, 4)) for _ in range(25))
        sets = [sum(1 << point for point in pick) for pick in picks]
        fewest = next(subset for subset in by_size if covers(subset, sets, ()))
        assert least_size(sets, POINTS) == fewest.bit_count()


def test_branch_and_bound_claims_nothing_once_its_effort_is_spent():
    chance = random.Random(10)
    sets = [sum(1 << point for point in chance.sample(range(70), 5)) for _ in range(100)]
    assert least_size(sets, 70) is None


def test_out_of_time_the_answer_still_covers_and_the_bound_still_holds():
    chance = random.Random(8)
    for sets, choices in itertools.islice(iter(lambda: random_problem(chance), None), 60):
        cover = smallest_cover(sets, choices, Deadline(0))
        assert covers(cover.points, sets, choices)
        assert cover.bound <= smallest_cover(sets, choices, Deadline(60)).bound


def test_a_round_of_cuts_is_not_begun_without_the_work_to_pay_for_it():
    chance, program = random.Random(1), IntegerProgram()
    points = [program.variable(cost=1) for _ in range(300)]
    sets = [chance.sample(points, 20) for _ in range(1000)]
    for members in sets:
        program.at_least(1, members)
    chosen, _ = program.minimise(deadline := Deadline(0.2), start=points)
    assert all(chosen.intersection(members) for members in sets)
    assert deadline.cut_short
    assert deadline.remaining > 0.1
