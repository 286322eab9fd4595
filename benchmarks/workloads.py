"""Seeded inputs of any size."""

import csv
import random

MODES = ["OFF", "IDLE", "RUN", "FAULT"]


def combine(chance, parts):
    while len(parts) > 1:
        at = chance.randrange(len(parts) - 1)
        parts[at : at + 2] = [f"({parts[at]} {chance.choice(('and', 'or'))} {parts[at + 1]})"]
    return parts[0]


def singular(size):
    chance = random.Random(0)
    return combine(chance, [f"{chance.choice(('', 'not '))}v{n}" for n in range(size)])


def condition(chance):
    """A requirement draws on few variables, so its conditions are often coupled."""
    one, two = chance.sample(range(4), 2)
    order = chance.choice(("<", "<=", ">", ">="))
    forms = {
        f"{chance.choice(('', 'not '))}flag{one}": 25,
        f"level{one} {order} {chance.randrange(1, 250)}": 25,
        f"ratio{one} {order} {chance.randrange(1, 50) / 10}": 15,
        f"mode{one} {chance.choice(('=', '!='))} {chance.choice(MODES)}": 15,
        f"mode{one} in {{{', '.join(chance.sample(MODES, 2))}}}": 5,
        f"level{one} {order} level{two}": 10,
        f"level{one} + 2 * level{two} {order} {chance.randrange(50, 600)}": 5,
    }
    return chance.choices(list(forms), list(forms.values()))[0]


def save(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def requirements(folder, count):
    """A table of typed requirements with 3 to 8 conditions each, and its table of variables."""
    chance = random.Random(1)
    rows = [
        [f"R{n}", combine(chance, [condition(chance) for _ in range(chance.randint(3, 8))])]
        for n in range(count)
    ]
    types = {
        "flag": "bool",
        "level": "0..250",
        "ratio": "0.0..5.0 step 0.1",
        "mode": f"{{{', '.join(MODES)}}}",
    }
    variables = [[f"{kind}{n}", each] for kind, each in types.items() for n in range(4)]
    return [
        save(folder / f"requirements-{count}.csv", [["id", "predicate"], *rows]),
        save(folder / "variables.csv", [["name", "type"], *variables]),
    ]


def tests(folder, count, subjects=None):
    """Random rows for `requirements`. With `subjects`, each row names one of that many."""
    chance = random.Random(2)
    draws = {
        "flag": lambda: chance.choice(("true", "false")),
        "level": lambda: chance.randint(0, 250),
        "ratio": lambda: chance.randint(0, 50) / 10,
        "mode": lambda: chance.choice(MODES),
    }
    columns = {f"{kind}{n}": draw for kind, draw in draws.items() for n in range(4)}
    if subjects:
        columns["requirement id"] = lambda: f"R{chance.randrange(subjects)}"
    rows = [[draw() for draw in columns.values()] for _ in range(count)]
    return save(folder / "tests.csv", [list(columns), *rows])
