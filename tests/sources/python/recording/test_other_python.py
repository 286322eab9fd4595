"""`casewright run --python`, under an interpreter that has nothing of ours."""

import importlib.util
import os
import sysconfig
import venv
from pathlib import Path

import pytest

from support import run
from support.measuring import measure, project, report, vectors

RULE = "def rule(a, b):\n    if a and b:\n        return 1\n    return 0\n"
pytestmark = [
    pytest.mark.usefixtures("folder"),
    pytest.mark.skipif(os.name != "posix", reason="links"),
]


@pytest.fixture
def packages(folder):
    """The folder of packages of a new environment, `env`."""
    venv.create("env", symlinks=True)
    return Path(sysconfig.get_path("purelib", "venv", {"base": str(Path("env").resolve())}))


def test_program_and_its_subprocess_count_and_see_no_more_than_before(packages):
    main = """
        import importlib.util, subprocess, sys, rule
        rule.rule(1, 1)
        subprocess.run([sys.executable, "-c", "import rule; rule.rule(0, 0)"])
        print(sys.customised, importlib.util.find_spec("click"), "startup" in str(sys.path))
    """
    project(
        {"rule.py": RULE, "main.py": main, "own/sitecustomize.py": "import sys; sys.customised = 1"}
    )
    done = measure("--python", "env", "--source", "rule", "main.py", env={"PYTHONPATH": "own"})
    assert (done.stdout, done.stderr) == ("1 None False\n", "")
    assert vectors(report()) == [["F-", "TT"]]


def test_pytest_runs_with_the_modules_that_it_rewrites_measured(packages):
    for name in ("pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments"):
        file = Path(importlib.util.find_spec(name).origin)
        home = file.parent if file.stem == "__init__" else file
        (packages / home.name).symlink_to(home)
    conftest = "import pytest\npytest.register_assert_rewrite('rule')"
    test = "from rule import rule\ndef test(): assert not rule(1, 0)"
    project({"rule.py": RULE, "conftest.py": conftest, "test_rule.py": test})
    done = measure("--python", "env/bin/python", "-m", "pytest", "-q", "-W", "error")
    assert (done.returncode, done.stderr, vectors(report())) == (0, "", [["TF"]])


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (None, "no such Python"),
        ("true", "does not run as"),
        ("""echo '[[3, 9], ""]'""", "Python 3.9"),
    ],
)
def test_what_is_no_usable_python_is_refused(script, words):
    if script:
        project({"other": f"#!/bin/sh\n{script}\n"})
        Path("other").chmod(0o755)
    done = run("run", "--python", "./other", "-m", "this")
    assert (done.exit_code, words in done.stderr) == (2, True)
