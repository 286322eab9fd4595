"""Loads large diagrams, by the command: a machine of 10,000 transitions in each kind of file."""

import random
import sys

from measuring import HERE, WORK, cpu

sys.path.append(str(HERE.parent / "tests"))
from support.java import named, write_asta

STATES, TRANSITIONS = 2000, 10_000


def transitions():
    choose = random.Random(1).randrange
    for n in range(TRANSITIONS):
        target = (n + 1) % STATES if n < STATES else choose(STATES)
        yield (
            n % STATES,
            target,
            f"e{n // STATES}",
            f"x{choose(50)} > {choose(20)}",
            f"y{choose(50)}++",
        )


def plantuml(path):
    lines = (f"s{a} --> s{b} : {e} [{g}] / {act}\n" for a, b, e, g, act in transitions())
    path.write_text(f"@startuml\n[*] --> s0\n{''.join(lines)}@enduml\n")


def astah(path):
    """Notes of random text bring it to the size of a project with pictures."""
    source, states = random.Random(2), [named(f"s{n}") for n in range(STATES)]
    drawn = [
        {
            "source": states[a],
            "target": states[b],
            "trigger": named(e),
            "guard": named(g),
            "effect": named(act),
            "definition": named(source.randbytes(260).hex()),
        }
        for a, b, e, g, act in transitions()
    ]
    write_asta(path, [named("M", "UStateMachineImp", top={"subvertex": states}, transition=drawn)])


def main():
    WORK.mkdir(parents=True, exist_ok=True)
    print("| File | MB | explain |\n|---|---|---|")
    for write, name in ((plantuml, "large.puml"), (astah, "large.asta")):
        write(path := WORK / name)
        seconds = cpu(["-m", "casewright", "explain", name], WORK)
        print(f"| `{name}` | {path.stat().st_size / 1e6:.1f} | {seconds:.1f} s |")


if __name__ == "__main__":
    main()
