"""Seeded inputs of any size."""

import csv
import itertools
import random

import xlsxwriter

MODES = ["OFF", "IDLE", "RUN", "FAULT"]
SIGNALS = 30
"""Of each of the four kinds."""


def combine(chance, parts):
    while len(parts) > 1:
        at = chance.randrange(len(parts) - 1)
        parts[at : at + 2] = [f"({parts[at]} {chance.choice(('and', 'or'))} {parts[at + 1]})"]
    return parts[0]


def singular(size):
    chance = random.Random(0)
    return combine(chance, [f"{chance.choice(('', 'not '))}v{n}" for n in range(size)])


def predicate(chance):
    """A requirement draws on few variables, so its conditions are often coupled."""
    signals = chance.sample(range(SIGNALS), 5)
    return combine(chance, [condition(chance, signals) for _ in range(chance.randint(3, 8))])


def condition(chance, signals):
    one, two = chance.sample(signals, 2)
    order = chance.choice(("<", "<=", ">", ">="))
    forms = {
        f"{chance.choice(('', 'not '))}flag{one}": 25,
        f"level{one} {order} {chance.randrange(1, 250)}": 25,
        f"ratio{one} {order} {chance.randrange(1, 50) / 10}": 15,
        f"mode{one} {chance.choice(('=', '!='))} {chance.choice(MODES)}": 15,
        f"mode{one} in {{{', '.join(chance.sample(MODES, 2))}}}": 5,
        f"level{one} {order} level{two}": 10,
        f"level{one} - level{two} {order} {chance.randrange(5, 100)}": 4,
        f"level{one} + 2 * level{two} {order} {chance.randrange(50, 600)}": 1,
    }
    return chance.choices(list(forms), list(forms.values()))[0]


def save(path, rows):
    if path.suffix == ".xlsx":
        with xlsxwriter.Workbook(path, {"constant_memory": True}) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
        return path
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def requirements(folder, count):
    """A table of typed requirements with 3 to 8 conditions each, and its table of variables."""
    chance = random.Random(1)
    rows = [[f"R{n}", predicate(chance)] for n in range(count)]
    types = {
        "flag": "bool",
        "level": "0..250",
        "ratio": "0.0..5.0 step 0.1",
        "mode": f"{{{', '.join(MODES)}}}",
    }
    variables = [[f"{kind}{n}", each] for kind, each in types.items() for n in range(SIGNALS)]
    return [
        save(folder / f"requirements-{count}.csv", [["id", "predicate"], *rows]),
        save(folder / "variables.csv", [["name", "type"], *variables]),
    ]


def tests(folder, count, subjects=None, suffix=".csv"):
    """Random rows for `requirements`. With `subjects`, each row names one of that many."""
    chance = random.Random(2)
    draws = {
        "flag": lambda: chance.choice(("true", "false")),
        "level": lambda: chance.randint(0, 250),
        "ratio": lambda: chance.randint(0, 50) / 10,
        "mode": lambda: chance.choice(MODES),
    }
    columns = {f"{kind}{n}": draw for kind, draw in draws.items() for n in range(SIGNALS)}
    if subjects:
        columns["requirement id"] = lambda: f"R{chance.randrange(subjects)}"
    rows = ([draw() for draw in columns.values()] for _ in range(count))
    return save(folder / f"tests{suffix}", itertools.chain([list(columns)], rows))


def guarded_machine(folder, count):
    """A connected machine of `count` transitions, a third of them guarded, and its declarations."""
    chance, states = random.Random(3), count // 5
    guards = (
        lambda: f"[speed > {chance.randrange(1, 99)} and armed]",
        lambda: "[tries < 3] / tries++",
        lambda: "[tries >= 2 or manual] / tries = 0",
    )
    lines = ["@startuml Machine", "[*] --> S0"]
    for source in range(states):
        ring, *others = chance.sample(range(20), 5)
        lines.append(f"S{source} --> S{(source + 1) % states} : e{ring}")
        for event in others:
            guard = chance.choice(guards)() if chance.random() < 5 / 12 else ""
            lines.append(f"S{source} --> S{chance.randrange(states)} : e{event} {guard}")
    (diagram := folder / "machine.puml").write_text("\n".join([*lines, "@enduml\n"]))
    (declarations := folder / "machine.ctl").write_text(
        "var tries : 0..3 = 0\ninput speed : 0..100\ninput armed : bool\ninput manual : bool\n"
    )
    return [diagram, declarations]
