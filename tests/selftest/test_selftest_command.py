"""The command passes here, fails on a planted fault, and says what it tested."""

import hashlib
import json
import subprocess
import sys
import tempfile
from dataclasses import replace

import pytest
from click.testing import CliRunner

import casewright
from casewright.cli.selftest import selftest
from casewright.logic.criteria import CRITERIA
from casewright.selftest import cases
from casewright.selftest.installation import folder_checksum

CASES = {case.id: case for case in cases.load_cases()}


def run(*arguments):
    return CliRunner().invoke(selftest, arguments, catch_exceptions=False)


@pytest.fixture
def only(monkeypatch):
    def choose(*chosen):
        monkeypatch.setattr(cases, "load_cases", lambda: chosen)

    return choose


def test_every_case_passes_whatever_the_folder_holds(folder, monkeypatch):
    (folder / "pyproject.toml").write_text("[tool.casewright]\nomit = ['*']\n")
    (folder / "rules.py").write_text("raise SystemExit(9)")
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    done = run("-o", "r.txt", "-o", "r.json", "-o", "r.html")
    document = json.loads((folder / "r.json").read_bytes())
    assert [case for case in document["cases"] if case["verdict"] != "passed"] == []
    assert (done.exit_code, document["format"], document["diagnostics"]) == (0, 1, [])
    assert (document["verdict"], document["passed"]) == ("passed", len(CASES))
    assert document["cases_sha256"] == hashlib.sha256(cases.CASES_FILE.read_bytes()).hexdigest()
    assert document["dependencies"]["z3-solver"]
    assert "pytest" not in document["dependencies"]
    assert (folder / "r.txt").read_text(encoding="utf-8") == done.stdout
    for text in (done.stdout, (folder / "r.html").read_text(encoding="utf-8")):
        facts = ("package_sha256", "cases_sha256", "version", "python", "platform", "time")
        wanted = ["It is no certification", *CASES, *map(document.get, facts)]
        assert [fact for fact in wanted if fact not in text] == []
    left = {path.name for path in folder.iterdir()}
    assert left == {"pyproject.toml", "rules.py", "r.txt", "r.json", "r.html"}


@pytest.mark.parametrize(("right", "wrong"), [("racc", "gacc"), ("mcdc", "unique-cause")])
def test_a_planted_fault_fails_its_case_alone(right, wrong, only, monkeypatch):
    only(CASES[f"requirements.{right}.assess"], CASES["requirements.boundary"])
    monkeypatch.setitem(CRITERIA, right, CRITERIA[wrong])
    done = run()
    assert done.exit_code == 1
    assert "<- differs" in done.stdout
    assert done.stdout.endswith(
        f"failed: requirements.{right}.assess\n2 cases: 1 passed, 1 failed\n"
    )


@pytest.mark.parametrize("kind", [RuntimeError, SystemExit])
def test_an_exception_is_the_failure_of_its_case(kind, only, monkeypatch, folder):
    def broken(*sources, **options):
        raise kind("<script>")

    only(CASES["requirements.check.sound"], CASES["requirements.boundary"])
    monkeypatch.setitem(vars(casewright), "check", broken)
    done = run("--format", "json", "-o", "r.html")
    first, second = json.loads(done.stdout)["cases"]
    assert (done.exit_code, first["verdict"], second["verdict"]) == (1, "failed", "passed")
    assert first["exception"] == f"{kind.__name__}: <script>"
    page = (folder / "r.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page
    assert "<script>" not in page


def test_a_command_that_fails_fails_its_case(only):
    only(replace(CASES["python.measured"], before=(("run", "absent.py"),)))
    done = run()
    assert done.exit_code == 1
    assert "casewright run exited with 2" in done.stdout


def test_an_unknown_extension_is_refused_before_any_case_runs(monkeypatch, folder):
    monkeypatch.setattr(cases, "load_cases", lambda: pytest.fail("the cases were loaded"))
    done = run("-o", "r.txt", "-o", "r.pdf", "--format", "json")
    document = json.loads(done.stdout)
    assert (done.exit_code, document["verdict"], [*folder.iterdir()]) == (2, None, [])
    assert [(error["code"], error["file"]) for error in document["diagnostics"]] == [
        ("file", "r.pdf")
    ]


def test_a_file_that_cannot_be_written_does_not_cost_the_others(only, folder):
    only(CASES["requirements.boundary"])
    (folder / "taken").touch()
    done = run("-o", "taken/r.txt", "-o", "r.json")
    assert done.exit_code == 2
    assert "error[file]" in done.stderr
    assert (folder / "r.json").exists()


def test_the_checksum_is_of_names_and_contents_but_not_bytecode(folder):
    (folder / "a.py").write_bytes(b"x")
    (folder / "__pycache__").mkdir()
    (folder / "__pycache__" / "a.pyc").write_bytes(b"y")
    listing = f"{hashlib.sha256(b'x').hexdigest()}  a.py\n"
    assert folder_checksum(folder) == hashlib.sha256(listing.encode()).hexdigest()


def test_importing_the_command_loads_nothing_heavy():
    program = "import sys, casewright.cli.selftest; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"casewright.api", "casewright.selftest", "jinja2", "z3"} & {*loaded}
