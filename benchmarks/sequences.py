"""Test sequences for machines with no guards, against the shortest tour of all transitions."""

import itertools
import json
import random
from collections import Counter, deque

from measuring import WORK, cpu

FLAT = ((10, 30), (50, 200), (200, 1000), (500, 1000))


def flat(states, transitions, seed):
    """A ring, so that one tour can take everything, and then transitions at random."""
    choose = random.Random(seed).randrange
    edges = [(at, (at + 1) % states) for at in range(states)]
    edges += [(choose(states), choose(states)) for _ in range(transitions - states)]
    lines = ["[*] --> s0", *(f"s{a} --> s{b} : e{at}" for at, (a, b) in enumerate(edges))]
    return lines, postman(edges)


def postman(edges):
    """The shortest walk from state 0 over all edges, by successive shortest paths."""
    surplus = Counter(b for _, b in edges)
    surplus.subtract(a for a, _ in edges)
    surplus[0] += 1  # The walk starts here, and may stop anywhere.
    repeats = Counter()
    while any(each < 0 for each in surplus.values()):
        costs = {node: (0, None) for node, each in surplus.items() if each > 0}
        moves = [*((a, b, 1) for a, b in edges), *((b, a, -1) for a, b in +repeats)]
        while better := [
            (a, b, cost)
            for a, b, cost in moves
            if a in costs and (b not in costs or costs[a][0] + cost < costs[b][0])
        ]:
            for a, b, cost in better:
                if b not in costs or costs[a][0] + cost < costs[b][0]:
                    costs[b] = costs[a][0] + cost, (a, cost)
        node = min((each for each in costs if surplus[each] < 0), key=lambda each: costs[each][0])
        surplus[node] += 1
        while last := costs[node][1]:
            repeats[(last[0], node) if last[1] > 0 else (node, last[0])] += last[1]
            node = last[0]
        surplus[node] -= 1
    return len(edges) + repeats.total()


def nested(seed):
    """Two regions that share events, in a state that can be left. Its optimum is searched for."""
    choose, regions = random.Random(seed).choice, []
    for _ in "ab":
        ring = {(at, choose("efg")): (at + 1) % 3 for at in range(3)}
        regions.append({(choose(range(3)), choose("efg")): choose(range(3)) for _ in "abc"} | ring)
    lines = ["[*] --> Off", "Off --> On : on", "On --> Off : off", "state On {"]
    for name, own in zip("ab", regions, strict=True):
        transitions = (f"{name}{a} --> {name}{b} : {event}" for (a, event), b in own.items())
        lines += [*(["--"] if name == "b" else []), f"[*] --> {name}0", *transitions]
    pending, seen = deque([((0, 0), frozenset(), 1)]), set()
    while len((each := pending.popleft())[1]) <= sum(map(len, regions)):
        states, done, steps = each
        options = [(None, done | {"off"})] if states else [((0, 0), done)]
        for event in "efg" if states else ():
            keys = [(at, (state, event)) for at, state in enumerate(states)]
            later = tuple(regions[at].get(key, key[0]) for at, key in keys)
            options.append((later, done | {(at, key) for at, key in keys if key in regions[at]}))
        pending += [(*own, steps + 1) for own in options if own not in seen]
        seen.update(options)
    return [*lines, "}"], each[2]


def generated(lines, folder):
    """The steps after the first start, and the seconds that they took."""
    (folder / "model.puml").write_text("\n".join(["@startuml M", *lines, "@enduml"]))
    spent = cpu(["-m", "casewright", "generate", "model.puml", "-o", "tests.json"], folder)
    [suite] = json.loads((folder / "tests.json").read_text())["suites"]
    return sum(len(case["steps"]) for case in suite["cases"]) - 1, spent


if __name__ == "__main__":
    (folder := WORK / "sequences").mkdir(parents=True, exist_ok=True)
    families = {
        f"{a:,} states, {b:,} transitions": [flat(a, b, s) for s in range(3)] for a, b in FLAT
    }
    families["two regions"] = [*map(nested, range(10))]
    for name, machines in families.items():
        runs = [(*generated(lines, folder), best) for lines, best in machines]
        steps, seconds, best = zip(*runs, strict=True)
        worst = max(itertools.starmap(lambda a, b: a / b, zip(steps, best, strict=True)))
        print(f"| {name} | {sum(steps):,} | {sum(best):,} | {worst:.2f} | {max(seconds):.1f} s |")
