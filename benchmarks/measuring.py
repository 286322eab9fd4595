"""The cost of measuring Python, as CPU time against a plain run, beside coverage.py and SlipCover.

It downloads the source distributions of five projects into build/.
"""

import os
import resource
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tarfile
from pathlib import Path

import pytest_cov

import casewright

HERE = Path(__file__).resolve().parent
WORK = HERE.parent / "build" / "measuring"
ROUNDS = int(os.environ.get("ROUNDS", 7))
# Name, version, import root, package and tests.
PROJECTS = [
    ("more-itertools", "10.5.0", ".", "more_itertools", "tests"),
    ("tabulate", "0.9.0", ".", "tabulate", "test"),
    ("toolz", "1.0.0", ".", "toolz", "toolz"),
    ("semver", "3.0.4", "src", "semver", "tests"),
    ("isodate", "0.7.2", "src", "isodate", "tests"),
]
PYTEST = ["-m", "pytest", "-q", "-o", "addopts=", "-p", "no:cacheprovider"]
SHOP = """def discount(member, total):
    if member and total > 100 or total > 500:
        return 10
    return 0
"""
SHOP_TESTS = """from shop import discount
def test_member(): assert discount(True, 200) == 10
def test_guest(): assert discount(False, 200) == 0
def test_large_order(): assert discount(False, 600) == 10
"""


def environment(folder, root):
    return os.environ | {"PYTHONPATH": str(folder / root), "PYTHONDONTWRITEBYTECODE": ""}


def cpu(arguments, folder, root=".", statuses=(0,), python=sys.executable):
    """Of a Python command and the processes that it starts."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(
        [python, *arguments], cwd=folder, env=environment(folder, root), capture_output=True
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert done.returncode in statuses or b" passed" in done.stdout, done.stderr
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def row(name, folder, root, plain, ours, source):
    """Each round runs every tool in turn, so that they share the machine's moods."""

    def cold():
        for cached in folder.rglob("*.opt-casewright*.pyc"):
            cached.unlink()
        return cpu(ours, folder, root)

    slipcover = ["-m", "slipcover", "--branch", "--source", str(Path(root, source)), "--silent"]
    # SlipCover draws a warning from pytest, and one project makes warnings errors.
    lenient = ["-W", "ignore::pytest.PytestAssertRewriteWarning"] * ("pytest" in plain)
    jobs = [
        lambda: cpu(plain, folder, root),
        cold,
        lambda: cpu(ours, folder, root),
        lambda: cpu(
            ["-m", "coverage", "run", "--branch", f"--source={source}", *plain], folder, root
        ),
        lambda: cpu([*slipcover, *plain, *lenient], folder, root),
        lambda: cpu(["-m", "casewright", "report"], folder),
    ]
    jobs[0]()
    rounds = [[job() for job in jobs] for _ in range(ROUNDS)]
    seconds, *others, report = (min(times) for times in zip(*rounds, strict=True))
    ratios = " | ".join(f"{others[at] / seconds:.2f}" for at in (1, 0, 2, 3))
    print(f"| {name} | {seconds:.2f} s | {ratios} | {report:.2f} s |", flush=True)


def unpacked(name, version):
    folder = WORK / name
    if not folder.exists():
        options = ["-q", "--no-deps", "--no-binary", name, "-d", folder, f"{name}=={version}"]
        subprocess.run([sys.executable, "-m", "pip", "download", *options], check=True)
        with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
            archive.extractall(folder, filter="data")
    return next(path for path in folder.iterdir() if path.is_dir())


def large_report():
    """Modules of the standard library, measured while their own tests run."""
    folder, lines = WORK / "large", 0
    library = Path(sysconfig.get_path("stdlib"))
    folder.mkdir(exist_ok=True)
    sources = []
    for file in sorted(library.glob("*.py")):
        if lines < 100_000:
            lines += file.read_bytes().count(b"\n")
            sources += ["--source", str(file)]
    tests = [
        f"test.test_{name}"
        for name in ("argparse", "configparser", "difflib", "calendar", "fractions", "ipaddress")
    ]
    cpu(["-m", "casewright", "run", *sources, "-m", "unittest", *tests], folder)
    print(f"\n| A report on {lines:,} lines | CPU seconds |\n|---|---|")
    for name, more in (("Terminal", []), ("Terminal and HTML", ["-o", "report.html"])):
        seconds = statistics.median(
            cpu(["-m", "casewright", "report", *more], folder) for _ in range(3)
        )
        print(f"| {name} | {seconds:.1f} |", flush=True)


def small_project():
    """What `--mcdc` and `--cov` add to the start and end of a run, their reports included."""
    (folder := WORK / "small").mkdir(parents=True, exist_ok=True)
    (folder / "shop.py").write_text(SHOP)
    (folder / "test_shop.py").write_text(SHOP_TESTS)

    def cold(option):
        """With no bytecode but what pip compiles, as in a new CI job."""
        shutil.rmtree(folder / "__pycache__", ignore_errors=True)
        for package in (casewright, pytest_cov):
            for rewritten in Path(package.__file__).parent.rglob("*-pytest-*.pyc"):
                rewritten.unlink()
        return cpu([*PYTEST, option], folder)

    print("| Three tests | `--cov` | `--mcdc` | Ratio |\n|---|---|---|---|")
    for name, run in (("Cold", cold), ("Warm", lambda option: cpu([*PYTEST, option], folder))):
        rounds = [(run("--cov=shop"), run("--mcdc=shop")) for _ in range(ROUNDS)]
        theirs, ours = map(min, zip(*rounds, strict=True))
        print(f"| {name} | {theirs:.2f} s | {ours:.2f} s | {ours / theirs:.2f} |", flush=True)


def main():
    small_project()
    print()
    print("| Program | Plain | Warm | Cold | coverage.py | SlipCover | Report |")
    print("|---|---|---|---|---|---|---|")
    for name, version, root, package, tests in PROJECTS:
        plain = [*PYTEST, tests]
        ours = [*plain, f"--mcdc={package}", "--mcdc-report="]
        row(f"{name} {version}", unpacked(name, version), root, plain, ours, package)
        if name == "tabulate":
            plain, ours = ([*command, "--ignore=test/test_cli.py"] for command in (plain, ours))
            row(
                "The same, with no subprocesses",
                unpacked(name, version),
                root,
                plain,
                ours,
                package,
            )
    for script in sorted((HERE / "hot").glob("*.py")):
        (folder := WORK / script.stem).mkdir(exist_ok=True)
        shutil.copy(script, folder)
        ours = ["-m", "casewright", "run", script.name]
        row(f"`hot/{script.name}`", folder, ".", [script.name], ours, ".")
    large_report()


if __name__ == "__main__":
    main()
