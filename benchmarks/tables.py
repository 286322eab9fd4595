"""Decision tables of 100 and 1,000 rules over ten inputs: the CPU time of `check` and `generate`.

A table is made by splitting the space of inputs at random until it has as many parts as rules, so
it is complete and no two rules overlap. Under FIRST the rules are drawn freely, and do overlap.
"""

import csv
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

import harness

WORDS = ("red", "amber", "green", "blue", "white", "black")
INPUTS = {
    **{f"n{at}": range(1000) for at in range(4)},
    **{f"e{at}": WORDS for at in range(3)},
    **{f"b{at}": ("Y", "N") for at in range(3)},
}
SECONDS = {"check": 10, "generate": 30}
GROWTH = 20


def halves(values, rng):
    if not isinstance(values, range):
        values = tuple(rng.sample(values, len(values)))
    cut = rng.randrange(1, len(values))
    return values[:cut], values[cut:]


def partition(size, rng):
    parts = [INPUTS]
    while len(parts) < size:
        at, name = rng.randrange(len(parts)), rng.choice([*INPUTS])
        if len(parts[at][name]) > 1:
            parts[at : at + 1] = ({**parts[at], name: h} for h in halves(parts[at][name], rng))
    return parts


def overlapping(size, rng):
    def some(values):
        return rng.choice(halves(values, rng)) if rng.random() < 0.8 else values

    return [{name: some(values) for name, values in INPUTS.items()} for _ in range(size)]


def entry(values, every):
    if len(values) == len(every):
        return "-"
    if not isinstance(values, range):
        return ", ".join(f'"{value}"' if every is WORDS else value for value in values)
    if values.start == every.start:
        return f"< {values.stop}"
    return f">= {values.start}" if values.stop == every.stop else f"[{values.start}..{values.stop})"


def write(path, policy, size):
    rng = random.Random(size)
    rules = (partition if policy == "U" else overlapping)(size, rng)
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow([policy, *INPUTS, "out: fee", "route"])
        for number, rule in enumerate(rules, 1):
            entries = (entry(rule[name], every) for name, every in INPUTS.items())
            table.writerow([number, *entries, rng.randrange(50), rng.choice(["air", "sea"])])
    return path


def measured(*arguments):
    """The CPU seconds of a command, with start-up and the solver's processes, and its output."""
    _, seconds, _, output = harness.casewright(*arguments)
    assert not output["diagnostics"], output["diagnostics"][:3]
    return seconds, output


def summary(output):
    if not output.get("suites"):
        return dict(Counter(finding["code"] for finding in output["findings"]))
    [suite] = output["suites"]
    statuses = Counter(obligation["status"] for obligation in suite["obligations"])
    return {"cases": len(suite["cases"]), "lower bound": suite["lower_bound"], **statuses}


def main(folder, policies):
    is_met = True
    for policy in policies:
        tables = {size: write(folder / f"t{size}.csv", policy, size) for size in (100, 1000)}
        for command, limit in SECONDS.items():
            seconds = {}
            for size, table in tables.items():
                seconds[size], output = measured(command, table)
                print(
                    f"{policy} {size:5} rules  {command:9}{seconds[size]:6.1f} s", summary(output)
                )
            growth = seconds[1000] / seconds[100]
            print(f"  ten times the rules take {growth:.1f} times as long", flush=True)
            is_met &= seconds[1000] <= limit and growth <= GROWTH
    return is_met


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if main(Path(scratch), sys.argv[1:] or "UF") else "a target was missed")
