"""Checks large models, by the command and with traces. It needs ../shared, for the families."""

import json
import shutil
import sys

from measuring import HERE, WORK, cpu

SHARED = HERE.parent.parent / "shared"
sys.path.append(str(SHARED / "acceptance"))
import families  # noqa: E402

SIZES = {"philosophers": 1000, "ring": 150, "pipeline": 150, "arbiter": 50}
RELAYS = (8, 16, 24)
FISCHERS = [(2, "1s"), (4, "1s"), (6, "1s"), (8, "1s"), (12, "1s"), (8, "1h"), (6, "11ms")]
TIMEOUTS = ("10s", "10min", "24h", "240h")
PERIODS = (["20ms"], ["7ms", "1001ms"])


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


def fischer(size, wait, folder):
    """Fischer's protocol: a process writes within 10 ms, and waits before it trusts the lock."""
    blocks = []
    for at in range(1, size + 1):
        blocks += [
            f"@startuml P{at}\n[*] --> Idle\nIdle --> Ask : try{at} [id == 0]",
            f"Ask --> Wait : write{at} / id = {at}\nAsk --> Wait : after(10ms) / id = {at}",
            f"Wait --> Inside : after({wait}) [id == {at}]",
            f"Wait --> Idle : after({wait}) [id != {at}]",
            f"Inside --> Idle : leave{at} / id = 0\n@enduml",
        ]
    (folder / "model.puml").write_text("\n".join(blocks))
    (folder / "model.ctl").write_text(f"var id : 0..{size}\nnever P1 = Inside and P2 = Inside")
    return ["holds"]


def periods_and_timeout(periods, timeout, folder):
    """Periodic timers run all through a long timeout."""
    lines = ["@startuml M", "[*] --> On", *(f"On : every({period}) / poll()" for period in periods)]
    lines += [f"On --> Off : after({timeout})", "Off --> On : reset", "@enduml"]
    (folder / "model.puml").write_text("\n".join(lines))
    (folder / "model.ctl").write_text(
        f"On leads to Off within {timeout}\nOn lasts at most 9s\nCTL AG EF On"
    )
    return ["holds", "fails", "holds"]


def charger(folder):
    for suffix in ("puml", "ctl"):
        shutil.copy(HERE.parent / f"examples/charger.{suffix}", folder / f"model.{suffix}")
    return ["holds"] * 8 + ["fails"]


def seconds(folder, wanted, *options):
    command = ["check", "model.puml", "model.ctl", "--time-limit", "60", "-o", "result.json"]
    spent = cpu(["-m", "casewright", *command, *options], folder, statuses=(0, 1, 3))
    found = [e["verdict"] for e in json.loads((folder / "result.json").read_text())["properties"]]
    return f"{spent:.1f} s" + ("" if found == wanted else f" ({', '.join(found)})")


if __name__ == "__main__":
    (folder := WORK / "verifying").mkdir(parents=True, exist_ok=True)
    print(f"| charger | {seconds(folder, charger(folder))} |")
    for size, wait in FISCHERS:
        print(f"| fischer {size} {wait} | {seconds(folder, fischer(size, wait, folder))} |")
    for periods in PERIODS:
        times = (seconds(folder, periods_and_timeout(periods, long, folder)) for long in TIMEOUTS)
        print(f"| every {', '.join(periods)} | {' | '.join(times)} |", flush=True)
    for family, size in SIZES.items():
        print(f"| {family} {size} | {seconds(folder, families.write(family, size, folder))} |")
    for size in RELAYS:
        wanted, nusmv = relay(size, folder), SHARED / "statecharts/bin/NuSMV"
        ours, theirs = seconds(folder, wanted), seconds(folder, wanted, "--nusmv", nusmv)
        print(f"| relay {size} | {ours} | NuSMV {theirs} |", flush=True)
