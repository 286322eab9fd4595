"""Checks large models, by the command and with traces. It needs ../shared, for the families."""

import json
import sys

from measuring import HERE, WORK, cpu

SHARED = HERE.parent.parent / "shared"
sys.path.append(str(SHARED / "acceptance"))
import families  # noqa: E402

SIZES = {"philosophers": 1000, "ring": 150, "pipeline": 150, "arbiter": 50}
RELAYS = (8, 16, 24)


def relay(size, folder):
    """Each station passes a job on through the next one's queue, and waits for its answer."""
    blocks = []
    for at in range(size):
        take = f"job{at} " if at else ""
        answer = f"; ^done{at - 1}" if at else ""
        transitions = [f"idle --> busy : {take}/ ^job{at + 1}{answer}", f"busy --> idle : done{at}"]
        transitions += [f"busy : job{at} / defer"] if at else []
        if at == size - 1:
            transitions = [f"idle --> idle : job{at} / ^done{at - 1}"]
        blocks += [f"@startuml S{at}", "[*] --> idle", *transitions, "@enduml"]
    (folder / "model.puml").write_text("\n".join(blocks))
    (folder / "model.ctl").write_text(
        f"REACHABLE(S{size - 2} = busy)\nS0 = busy leads to S0 = idle\nCTL AG EF S1 = idle"
    )
    return ["holds"] * 3


def seconds(folder, wanted, *options):
    command = ["check", "model.puml", "model.ctl", "--time-limit", "60", "-o", "result.json"]
    spent = cpu(["-m", "casewright", *command, *options], folder, statuses=(0, 1, 3))
    found = [e["verdict"] for e in json.loads((folder / "result.json").read_text())["properties"]]
    return f"{spent:.1f} s" + ("" if found == wanted else f" ({', '.join(found)})")


if __name__ == "__main__":
    (folder := WORK / "verifying").mkdir(parents=True, exist_ok=True)
    for family, size in SIZES.items():
        print(f"| {family} {size} | {seconds(folder, families.write(family, size, folder))} |")
    for size in RELAYS:
        wanted, nusmv = relay(size, folder), SHARED / "statecharts/bin/NuSMV"
        ours, theirs = seconds(folder, wanted), seconds(folder, wanted, "--nusmv", nusmv)
        print(f"| relay {size} | {ours} | NuSMV {theirs} |", flush=True)
