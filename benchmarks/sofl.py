"""Generates tests for SOFL specifications and checks them, by the command.

Files given as arguments are used in place of the examples.
"""

import json
import sys
from pathlib import Path

from measuring import HERE, WORK, cpu

EXAMPLES = sorted((HERE.parent / "examples").glob("*.sofl"))


def run(command, file):
    output = WORK / "sofl.json"
    seconds = cpu(["-m", "casewright", command, file, "-o", output], WORK, statuses=(0, 1, 3))
    return seconds, json.loads(output.read_text(encoding="utf-8"))


def row(file):
    (generating, generated), (checking, checked) = run("generate", file), run("check", file)
    suites, codes = generated["suites"], [each["code"] for each in checked["findings"]]
    statuses = [each["status"] for suite in suites for each in suite["obligations"]]
    faults, undecided = len(codes) - codes.count("undecided"), (statuses + codes).count("undecided")
    cases = sum(len(suite["cases"]) for suite in suites)
    return len(suites), cases, statuses.count("covered"), faults, undecided, generating, checking


def main(files):
    WORK.mkdir(parents=True, exist_ok=True)
    print("| Module | Processes | Cases | Covered | Faults | Undecided | generate | check |")
    print("|---" * 8 + "|")
    rows = {file.stem: row(file) for file in files}
    rows["All"] = [sum(column) for column in zip(*rows.values(), strict=True)]
    for name, (*counts, generating, checking) in rows.items():
        print(
            f"| {name} | {' | '.join(map(str, counts))} | {generating:.1f} s | {checking:.1f} s |"
        )


if __name__ == "__main__":
    main([Path(each).resolve() for each in sys.argv[1:]] or EXAMPLES)
