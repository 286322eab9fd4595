"""What `generate` settles in real C files, with no harness and at the default limits.

Each file is taken twice: from nothing, and with `--keep` after its project's own tests. A condition
is settled if each of its two outcomes under masking MC/DC is covered or proved infeasible.
c_projects.py says what it needs. nanopb's tests also need `nanopb_generator.py` on the path.
"""

import argparse
import json
import resource
import subprocess
import sys
from collections import defaultdict

from c_projects import CASEWRIGHT, fresh_copy, run, sources

MEASURED = [CASEWRIGHT, "cc", "cc"]
SETTLED = {"covered", "infeasible"}


def test_cjson(root):
    tests = root / "tests"
    run(["cc", "-c", "unity/src/unity.c", "../cJSON_Utils.c"], tests)
    for test in sorted(tests.glob("*.c")):
        if "main(" in test.read_text():
            run([*MEASURED, test.name, "cJSON_Utils.o", "unity.o", "-lm", "-o", test.stem], tests)
            run([f"./{test.stem}"], tests)


def test_nanopb_encoder(root):
    common = root / "tests" / "common"
    run(["nanopb_generator.py", "unittestproto.proto"], common)
    test = "../encode_unittests/encode_unittests.c"
    run([*MEASURED, "-I.", f"-I{root}", test, "unittestproto.pb.c", "-o", "unit_tests"], common)
    run(["./unit_tests"], common)


FILES = {"cJSON.c": ("cjson", test_cjson), "pb_encode.c": ("nanopb", test_nanopb_encoder)}
"""Each with its Debian source package, and what runs its own tests."""


def casewright(root, *arguments):
    """The JSON that a command writes, and its CPU seconds. It may leave something undecided."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [CASEWRIGHT, *arguments, "--format", "json"]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True)
    if done.returncode not in (0, 3):
        sys.exit(f"{' '.join(arguments)} failed:\n{done.stderr[-2000:]}")
    return json.loads(done.stdout), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def conditions_of(result):
    """The statuses of the outcomes of each condition."""
    conditions = defaultdict(list)
    for suite in result["suites"]:
        for obligation in suite["obligations"]:
            condition, _, outcome = obligation["id"].rpartition(".")
            if outcome in ("true", "false"):
                conditions[suite["subject"], condition].append(obligation["status"])
    return list(conditions.values())


def row(name, start, result, seconds, covered_before=0):
    conditions = conditions_of(result)
    covered = sum({*each} == {"covered"} for each in conditions)
    settled = sum({*each} <= SETTLED for each in conditions)
    share = 100 * (settled - covered_before) // (len(conditions) - covered_before)
    tests = sum(len(suite["cases"]) for suite in result["suites"])
    figures = len(conditions), covered_before, covered - covered_before, settled - covered
    cells = f"`{name}`", start, *figures, f"{share}%", tests, f"{seconds:.0f}"
    return f"| {' | '.join(map(str, cells))} |"


def generated(name, root, *options):
    """What `generate` gives. The tests that it writes must build and pass."""
    outcome = casewright(root, "generate", name, "-c", "masking", "-o", "generated.c", *options)
    run(["cc", "generated.c", "-lm", "-o", "generated"], root)
    run(["./generated"], root)
    return outcome


def from_nothing(name):
    root = fresh_copy(sources(FILES[name][0]), f"nothing-{name}")
    return row(name, "Nothing", *generated(name, root))


def after_own_tests(name):
    package, run_tests = FILES[name]
    run_tests(root := fresh_copy(sources(package), f"keep-{name}"))
    report, _ = casewright(root, "report", "-c", "masking")
    [file] = (each for each in report["files"] if each["path"] == name)
    before = sum(c["status"] == "covered" for d in file["decisions"] for c in d["conditions"])
    return row(name, "Its tests", *generated(name, root, "--keep", ".casewright"), before)


def main():
    starts = {"nothing": from_nothing, "keep": after_own_tests}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--file", choices=FILES, action="append")
    parser.add_argument("--start", choices=starts, action="append")
    options = parser.parse_args()
    print(
        "| File | From | Conditions | Before | Covered | Proved | Settled | Tests | CPU seconds |"
    )
    print("|---" * 9 + "|")
    for name in options.file or FILES:
        for start in options.start or starts:
            print(starts[start](name), flush=True)


if __name__ == "__main__":
    main()
