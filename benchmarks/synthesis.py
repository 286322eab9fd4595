"""Generates tests for Python code, runs them, and measures what they cover.

Files given as arguments are used in place of the subjects and the modules of real projects.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from measuring import HERE, PROJECTS, PYTEST, WORK, cpu, environment, unpacked

SUBJECTS = [*sorted((HERE / "subjects").glob("*.py")), HERE.parent / "examples" / "thermostat.py"]
MODULES = {
    "tabulate": "tabulate/__init__.py",
    "semver": "src/semver/version.py",
    "isodate": "src/isodate/duration.py",
}


def python(folder, root, *arguments):
    done = subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        env=environment(folder, root),
        capture_output=True,
        text=True,
    )
    return done.stdout


def conditions(folder, module):
    total = json.loads(
        python(folder, ".", "-m", "casewright", "report", module, "--format", "json")
    )["totals"]["conditions"]
    return f"{total['covered']} of {total['total']}"


def generate(folder, root, module, *more):
    """The CPU time, and the status of each obligation."""
    outputs = ["-o", "test_generated.py", "--force", "-o", "generated.json"]
    seconds = cpu(
        ["-m", "casewright", "generate", module, *outputs, *more], folder, root, statuses=(0, 3)
    )
    suites = json.loads((folder / "generated.json").read_text())["suites"]
    statuses = [each["status"] for suite in suites for each in suite["obligations"]]
    return seconds, statuses


def subjects(files):
    print(
        "| Subject | Covered | Infeasible | Undecided | Tests | CPU seconds |\n" + "|---" * 6 + "|"
    )
    (folder := WORK / "subjects").mkdir(parents=True, exist_ok=True)
    rows = []
    for file in files:
        shutil.copy(file, folder)
        seconds, statuses = generate(folder, ".", file.name)
        passed = python(folder, ".", *PYTEST, "test_generated.py").splitlines()[-1].split()
        assert passed[1:3] == ["passed", "in"], passed
        rows.append(
            [*map(statuses.count, ("covered", "infeasible", "undecided")), int(passed[0]), seconds]
        )
        print(
            f"| {file.stem} | {' | '.join(f'{round(each, 1):g}' for each in rows[-1])} |",
            flush=True,
        )
    print(f"| All | {' | '.join(f'{round(sum(each), 1):g}' for each in zip(*rows, strict=True))} |")


def projects():
    print(
        "\n| Module | Conditions before | After | New tests | CPU seconds |\n|---|---|---|---|---|"
    )
    for name, version, root, package, tests in (each for each in PROJECTS if each[0] in MODULES):
        folder, module = unpacked(name, version), MODULES[name]
        measuring = [*PYTEST, f"--mcdc={package}", "--mcdc-report="]
        python(folder, root, *measuring, tests)
        before = conditions(folder, module)
        seconds, _ = generate(folder, root, module, "--keep", ".casewright")
        outcome = (
            python(folder, root, *measuring, "--mcdc-append", "test_generated.py")
            .splitlines()[-1]
            .partition(" in ")[0]
        )
        print(
            f"| {name} {version}, `{Path(module).name}` | {before} | {conditions(folder, module)}",
            f"| {outcome} | {seconds:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    subjects([*map(Path, sys.argv[1:])] or SUBJECTS)
    if not sys.argv[1:]:
        projects()
