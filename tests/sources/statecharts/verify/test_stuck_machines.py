"""`stuck` among many machines, against a plain search of their states."""

import random

import pytest

import casewright
from casewright.sources.statecharts.verify import stuck_machines

from support import write

pytestmark = pytest.mark.usefixtures("folder")
FLAGS = range(2)


def random_machine(choose):
    """Transitions as (source, target, flag tested, value needed, flag set, value set)."""
    return [
        (source, target, choose(2), choose(2), choose(2), choose(2))
        for source, target in [(0, 1), (1, choose(3)), (2, choose(3)), (choose(3), choose(3))]
    ]


def drawing(name, transitions):
    lines = (
        f"s{a} --> s{b} : {name}e{n} [f{tested} == {needed}] / f{flag} = {value}"
        for n, (a, b, tested, needed, flag, value) in enumerate(transitions)
    )
    return "\n".join([f"@startuml {name}", "[*] --> s0", *lines, "@enduml\n"])


def plainly_stuck(machines):
    def steps(state):
        places, flags = state
        for index, transitions in enumerate(machines):
            for a, b, tested, needed, flag, value in transitions:
                if places[index] == a and flags[tested] == needed:
                    moved = (*places[:index], b, *places[index + 1 :])
                    yield index, (moved, (*flags[:flag], value, *flags[flag + 1 :]))

    def reached(start):
        found = [start]
        for state in found:
            found += {after for _, after in steps(state)}.difference(found)
        return found

    everyone, stuck = {*range(len(machines))}, set()
    for state in reached(((0,) * len(machines), (0, 0))):
        stuck |= everyone - {index for later in reached(state) for index, _ in steps(later)}
    return {f"M{index}" for index in stuck}


@pytest.mark.parametrize("attempts", [0, 8])
def test_a_home_state_hides_no_stuck_machine(attempts, monkeypatch):
    monkeypatch.setattr(stuck_machines, "_FEW_MACHINES", 0)
    monkeypatch.setattr(stuck_machines, "_ATTEMPTS", attempts)
    choose, counts = random.Random(attempts).randrange, set()
    flags = write("flags.ctl", "\n".join(f"var f{flag} : 0..1 = 0" for flag in FLAGS))
    for _ in range(12):
        machines = [random_machine(choose) for _ in range(2)]
        machines.append([(0, 0, 0, value, 0, 1 - value) for value in (0, 1)])
        text = "".join(drawing(f"M{index}", machine) for index, machine in enumerate(machines))
        found = casewright.check(write("random.puml", text), flags).findings
        stuck = {finding.subject for finding in found if finding.code == "stuck"}
        assert stuck == plainly_stuck(machines)
        counts.add(len(stuck))
    assert len(counts) > 1


def test_one_stuck_machine_is_found_among_many():
    text = "@startuml W\n[*] --> a\na --> b : e / n = 1\nb --> a : [n == 0]\n@enduml\n"
    for n in range(40):
        text += f"@startuml B{n}\n[*] --> off\noff --> on : go{n}\non --> end : stop{n}\n"
        text += f"end --> on : go{n} [ready{n}]\n@enduml\n"
    found = casewright.check(write("many.puml", text)).findings
    assert [(f.code, f.subject) for f in found if f.code != "dead"] == [("stuck", "W")]
