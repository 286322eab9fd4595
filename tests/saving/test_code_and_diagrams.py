"""Code and diagrams are replaced only if they are as casewright wrote them."""

import shutil
from pathlib import Path

import pytest

import casewright

from support import ROOT, run, write

STORED = ROOT / "tests" / "stored"
OUTPUTS = {
    "suites-1/saved_rules.py": lambda: casewright.generate("rules.csv"),
    "suites-1/saved_account.py": lambda: casewright.generate("account.sofl"),
    "suites-1/saved_lamp.py": lambda: casewright.generate("lamp.puml"),
    "outputs-1/saved_m.py": lambda: casewright.generate("m.py"),
    "outputs-1/lamp.puml": lambda: casewright.export("lamp.puml"),
    "outputs-1/lamp.svg": lambda: casewright.export("lamp.puml"),
    "outputs-1/lamp.smv": lambda: casewright.export("lamp.puml", smv=True),
    "outputs-1/traces.puml": lambda: casewright.check("lamp.puml", "lamp.ctl"),
}


@pytest.fixture(params=OUTPUTS)
def output(request, folder):
    """An output of release 0.1.0, and a function that writes it again and gives the codes."""
    for source in ("rules.csv", "account.sofl", "lamp.puml"):
        shutil.copy(STORED / "suites-1" / source, source)
    write("m.py", "def f(a: bool, b: bool):\n    return 1 if a and b else 0\n")
    write("lamp.ctl", "SAFE(Lamp = Dim)\n")
    shutil.copy(stored := STORED / request.param, path := Path(f"out{stored.suffix}"))
    result = OUTPUTS[request.param]()

    def again(**options):
        try:
            return [own.code for own in casewright.write(result, path, against="code", **options)]
        except casewright.InputError as error:
            return [error.diagnostic.code]

    return path, again


def test_the_life_of_a_file(output):
    path, again = output
    # An edit within a line of the first release cannot be seen, and so a copy is kept.
    path.write_bytes(old := path.read_bytes().replace(b"ff", b"fff").replace(b"True", b"1"))
    assert again() == ["backup"]
    assert Path(f"{path}.bak").read_bytes() == old
    path.write_bytes((ours := path.read_bytes()).replace(b"\n", b"\r\n"))
    assert (again(), path.read_bytes()) == ([], ours)
    for edited in (ours + b"\nmine\n", ours.replace(b"t", b"T", 1), b"mine\n"):
        path.write_bytes(edited)
        assert (again(), path.read_bytes()) == (["overwrite"], edited)
    assert (again(force=True), path.read_bytes()) == ([], ours)


@pytest.mark.parametrize(
    ("output", "addition"),
    [
        ("suites-1/saved_rules.py", "def test_mine():\n    assert rules\n"),
        ("outputs-1/lamp.puml", "' Reviewed.\n"),
        ("outputs-1/lamp.puml", "@startuml\nhide empty description\n[*] --> Mine\n@enduml\n"),
    ],
    indirect=["output"],
)
def test_an_addition_to_a_file_of_the_first_release_is_refused(output, addition):
    path, again = output
    path.write_text(edited := path.read_text() + addition)
    assert (again(), path.read_text()) == (["overwrite"], edited)


@pytest.mark.parametrize("output", ["outputs-1/lamp.puml"], indirect=True)
def test_no_copy_is_kept_of_a_file_that_comes_out_the_same(output):
    _, again = output
    assert again() == []


@pytest.mark.parametrize("name", ["r.json", "r.html", "r.txt", "r.sarif"])
def test_a_report_is_simply_replaced(folder, name):
    assert run("check", "-e", "a", "-o", write(name, "earlier")).exit_code == 0
    assert "earlier" not in Path(name).read_text()
