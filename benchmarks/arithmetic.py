"""Machine arithmetic against exact: 100 predicates with masks and sums, and 100 like them."""

import csv
import random
import tempfile
import time
from collections import Counter
from pathlib import Path

import casewright

NAMES = [f"v{number}" for number in range(12)]


def condition(rng: random.Random) -> tuple[str, str]:
    """A condition in C, and one over exact ranges that has a comparison in place of its mask."""
    a, b = rng.sample(NAMES, 2)
    limit, relation = rng.randrange(1, 100_000), rng.choice(["<", "<=", ">", ">="])
    if rng.random() < 0.4:
        shift = rng.randrange(28)
        mask, bits = 0xF << shift, rng.randrange(16) << shift
        return f"({a} & {mask:#x}) == {bits:#x}", f"{a} {relation} {limit}"
    text = f"{a} {rng.choice('+-')} {b} {relation} {limit}"
    return text, text


def predicates(seed: int) -> list[list[str]]:
    """The predicates in C, and those over exact ranges."""
    rng, rows = random.Random(seed), []
    for _ in range(100):
        pairs = [condition(rng) for _ in range(4)]
        shape = rng.choice(
            ["{} && {} && {} && {}", "({} || {}) && ({} || {})", "{} && {} || {} && {}"]
        )
        rows.append([shape.format(*side) for side in zip(*pairs, strict=True)])
    return [[*side] for side in zip(*rows, strict=True)]


def seconds(texts: list[str], declared: str, syntax: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder, "r.csv")).open("w", newline="") as file:
            csv.writer(file).writerows([("id", "predicate"), *enumerate(texts)])
        start = time.perf_counter()
        result = casewright.generate(path, variables=dict.fromkeys(NAMES, declared), syntax=syntax)
    taken = time.perf_counter() - start
    statuses = Counter(str(o.status) for suite in result.suites for o in suite.obligations)
    print(f"{declared:14} {taken:5.1f} s  {dict(statuses)}")
    return taken


if __name__ == "__main__":
    in_c, exact = predicates(seed=1)
    base = seconds(exact, "0..1000000", "standard")
    for declared in ("uint32_t", "int32_t"):
        print(f"  {seconds(in_c, declared, 'c') / base:.1f} times as long")
