"""The manual's examples run, and its lists match the code."""

import doctest
import os
import re
import shlex
import shutil
import subprocess

import pytest
from click.testing import CliRunner

from casewright.cli import main
from casewright.logic.criteria import CRITERIA

from support import ROOT, slow
from support.c_programs import needs
from support.c_recording import SCRIPTS
from support.measuring import measure

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CONSOLE = re.compile(r"(```console\n\$ casewright (.*)\n)(?s:.*?)```")


def page_text(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "page",
    [slow(page) if page.name in ("python-tests.md", "c-tests.md") else page for page in PAGES],
    ids=lambda page: page.name,
)
def test_commands_print_what_the_page_shows(page, request, monkeypatch, tmp_path):
    def fresh(block):
        arguments = shlex.split(block[2])
        if arguments[0] == "run":  # It would replace this process. Later examples report on it.
            shutil.copytree(ROOT / "examples", tmp_path / "run", dirs_exist_ok=True)
            monkeypatch.chdir(tmp_path / "run")
            return f"{block[1]}{measure(*arguments[1:]).stdout}```"
        if any("sofl" in word for word in arguments):  # So that a slow machine tidies as far.
            arguments += ["--time-limit", "120"]
        done = CliRunner().invoke(main, arguments, prog_name="casewright", terminal_width=100)
        return f"{block[1]}{done.output}```"

    # A copy is a project of its own. In this one, each proof would first read all our source.
    for examples in ("examples", "benchmarks/subjects"):
        shutil.copytree(ROOT / examples, tmp_path / "project" / examples)
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setattr("casewright.cli.progress._LOG_SECONDS", 600)
    monkeypatch.setenv("COLUMNS", "100")
    current = CONSOLE.sub(fresh, page.read_text(encoding="utf-8"))
    if request.config.getoption("--refresh-gold"):
        page.write_text(current, encoding="utf-8")
    assert page.read_text(encoding="utf-8") == current


@pytest.mark.slow
@needs("cc", "gcc", "make")
def test_the_guide_to_tests_for_c_can_be_followed(tmp_path, request):
    shutil.copytree(ROOT / "examples" / "brake_controller", tmp_path / "examples/brake_controller")
    page = page_text("c-tests.md")
    commands = re.findall(r"(?m)^\$ (.*)", page)
    commands += "".join(re.findall(r"(?s)```sh\n(.*?)```", page)).splitlines()
    script = [line for line in commands if "UNITY" in os.environ or "unity" not in line]
    environment = os.environ | {"PATH": SCRIPTS + os.pathsep + os.environ["PATH"]}
    steps = "\n".join(script).replace(" && ./", "\n./").replace(" && casewright", "\ncasewright")
    subprocess.run(["sh", "-ec", steps], cwd=tmp_path, env=environment, check=True)
    [excerpt] = re.findall(
        r"(?s)/\* emergency-3\n.*?\n}\n", (tmp_path / "test_brake.c").read_text()
    )
    current = re.sub(r"(?s)(?<=```c\n).*?(?=```)", lambda _: excerpt, page)
    if request.config.getoption("--refresh-gold"):
        (ROOT / "docs" / "c-tests.md").write_text(current, encoding="utf-8")
    assert page_text("c-tests.md") == current


def test_python_examples():
    example = doctest.DocTestParser().get_doctest(
        page_text("api.md").replace("```", ""), {}, "api", None, 0
    )
    outcome = doctest.DocTestRunner().run(example)
    assert outcome.attempted
    assert not outcome.failed


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\(([\w./-]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), (page.name, target)


def test_every_criterion_is_defined():
    assert all(f"`{name}`" in page_text("criteria.md") for name in CRITERIA)


def test_every_diagnostic_code_has_an_entry():
    direct = r'(?:refusal|error|warn|Diagnostic)\(\s*(?:[\w.()\[\] +,]+,\s*)?"([a-z-]+)",'
    call = re.compile(direct + r'|partial\(refusal,\s*(?:[\w.]+,\s*)?"([a-z-]+)"')
    sources = (path.read_text(encoding="utf-8") for path in (ROOT / "src").rglob("*.py"))
    used = {"".join(groups) for source in sources for groups in call.findall(source)}
    assert used == set(re.findall(r"^\| `([a-z-]+)` \|", page_text("diagnostics.md"), re.MULTILINE))
