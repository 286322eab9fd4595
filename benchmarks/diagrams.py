"""Loads and checks large diagrams, by the command: 10,000 transitions, and 1,000 machines."""

import random
import sys

from harness import casewright
from measuring import HERE, WORK, cpu

sys.path.append(str(HERE.parent / "tests"))
from support.java import named, write_asta

STATES, TRANSITIONS = 2000, 10_000


def transitions(count=TRANSITIONS):
    choose, states = random.Random(1).randrange, count * STATES // TRANSITIONS
    for n in range(count):
        target = (n + 1) % states if n < states else choose(states)
        yield (
            n % states,
            target,
            f"e{n // states}",
            f"x{choose(50)} > {choose(20)}",
            f"y{choose(50)}++",
        )


def plantuml(path, count=TRANSITIONS):
    lines = (f"s{a} --> s{b} : {e} [{g}] / {act}\n" for a, b, e, g, act in transitions(count))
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


def machines(path, count):
    """Each goes round, with a step that waits for a variable. The last one can be stuck."""
    blocks = [
        f"@startuml M{n}\n[*] --> off\noff --> on : go{n} / k{n} = 1\n"
        f"on --> idle : [k{n} == {int(n < count)}]\nidle --> on : tick{n}\n@enduml\n"
        for n in range(1, count + 1)
    ]
    path.write_text("".join(blocks))


def checks():
    print("\n| `check` | Seconds | MB | Findings |\n|---|---|---|---|")
    for write, unit, most in ((plantuml, "transitions", TRANSITIONS), (machines, "machines", 1000)):
        for count in (most // 10, most):
            write(path := WORK / "checked.puml", count)
            _, seconds, megabytes, result = casewright("check", path)
            codes = ", ".join(sorted({found["code"] for found in result["findings"]})) or "none"
            print(f"| {count:,} {unit} | {seconds:.1f} | {megabytes:.0f} | {codes} |", flush=True)


def main():
    WORK.mkdir(parents=True, exist_ok=True)
    print("| File | MB | explain |\n|---|---|---|")
    for write, name in ((plantuml, "large.puml"), (astah, "large.asta")):
        write(path := WORK / name)
        seconds = cpu(["-m", "casewright", "explain", name], WORK)
        print(f"| `{name}` | {path.stat().st_size / 1e6:.1f} | {seconds:.1f} s |")
    checks()


if __name__ == "__main__":
    main()
