"""Branch and bound finds the size of the smallest cover that meets some choices."""

import random

from casewright.solve.set_cover.branch_and_bound import least_size_with_choices

POINTS = 8


def test_the_least_size_is_that_which_trying_every_cover_gives():
    chance = random.Random(0)

    def option():
        points = [1 << point for point in chance.sample(range(POINTS), chance.randint(2, 4))]
        return sum(points[::2]), sum(points[1::2])

    for _ in range(200):
        sets = [option()[0] for _ in range(chance.randint(0, 3))]
        choices = [[option() for _ in range(chance.randint(1, 3))] for _ in range(4)]
        least = min(
            cover.bit_count()
            for cover in range(1 << POINTS)
            if all(points & cover for points in sets)
            if all(any(a & cover and b & cover for a, b in choice) for choice in choices)
        )
        assert least_size_with_choices(sets, choices, POINTS, chance.randint(0, least)) == least
