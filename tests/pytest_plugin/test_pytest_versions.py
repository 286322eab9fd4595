"""The plug-in beside other plug-ins and conftests, under whichever pytest runs these tests.

`make old-pytest` runs this file under old releases, so it imports nothing but pytest.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

SUPPORTED = tuple(map(int, pytest.__version__.split(".")[:2])) >= (6, 2)
supported = pytest.mark.skipif(not SUPPORTED, reason="this pytest is too old to measure")
RIVAL = "def pytest_addoption(parser):\n    parser.addoption('--mcdc', action='store_true')\n"


@pytest.fixture(autouse=True)
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("tests").mkdir()
    Path("pytest.ini").write_text("[pytest]\nfilterwarnings = error:::casewright\n")
    Path("shop.py").write_text("def rule(a, b):\n    return a and b\n")
    Path("tests/test_shop.py").write_text("import shop\ndef test_no():\n    shop.rule(0, 0)\n")


def run(*arguments):
    """Of the installed plug-ins it loads ours alone, which is quicker."""
    inherited = {name: text for name, text in os.environ.items() if name != "PYTEST_CURRENT_TEST"}
    command = [sys.executable, "-m", "pytest", "-p", "casewright", *arguments]
    environment = inherited | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_a_run_that_does_not_ask_is_left_alone():
    Path("pytest.ini").write_text("[pytest]\naddopts = --mcdc-fail-under=100\n")
    assert (run().returncode, Path(".casewright").exists()) == (0, False)
    assert "--mcdc-report" in run("--help").stdout


def test_a_conftest_may_have_an_option_of_the_same_name():
    Path("tests/conftest.py").write_text(RIVAL)
    assert (run().returncode, run("--help").returncode) == (0, 0)


def test_a_plug_in_keeps_an_option_of_the_same_name():
    Path("rival.py").write_text(RIVAL)
    assert (run("-p", "rival", "--mcdc").returncode, Path(".casewright").exists()) == (0, False)


def test_a_typed_threshold_needs_a_measured_run():
    assert run("--mcdc-fail-under=1").returncode == pytest.ExitCode.USAGE_ERROR


@supported
def test_measuring_with_contexts_a_report_and_a_threshold():
    Path("tests/conftest.py").write_text(RIVAL.replace("--mcdc", "--own"))
    options = "--own", "--mcdc-context", "--mcdc-report=json", "--mcdc-fail-under=100"
    done = run("--mcdc", "shop.py", *options)
    assert (done.returncode, "below 100%" in done.stdout) == (1, True), done.stderr
    [decision] = json.loads(Path("casewright.json").read_text())["files"][0]["decisions"]
    assert decision["contexts"] == {"F-": ["tests/test_shop.py::test_no"]}


@supported
def test_measuring_a_module_whose_asserts_are_rewritten():
    Path("conftest.py").write_text("import pytest\npytest.register_assert_rewrite('shop')\n")
    assert run("--mcdc=shop", "--mcdc-fail-under=statements=100").returncode == 0


def test_too_old_a_pytest_is_named():
    Path("older.py").write_text("import pytest\npytest.__version__ = '6.1.2'\n")
    done = run(*["-p", "older"] * SUPPORTED, "--mcdc")
    assert done.returncode == pytest.ExitCode.USAGE_ERROR
    assert "needs pytest 6.2 or later" in done.stderr
