import itertools
import random

from casewright.runtime.deadline import Deadline
from casewright.solve.set_cover import smallest_cover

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


def test_out_of_time_the_answer_still_covers_and_the_bound_still_holds():
    chance = random.Random(8)
    for sets, choices in itertools.islice(iter(lambda: random_problem(chance), None), 60):
        cover = smallest_cover(sets, choices, Deadline(0))
        assert covers(cover.points, sets, choices)
        assert cover.bound <= smallest_cover(sets, choices, Deadline(60)).bound
