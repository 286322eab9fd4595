"""Every source does all that its descriptor offers, and one registration is enough to add one."""

import json
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest

import casewright
from casewright import reports
from casewright.runtime.arguments import Options
from casewright.sources import registry
from casewright.sources.base.request import Request
from casewright.workbench.folder import file_kinds
from casewright.workbench.tasks import JobRunner

from support import run, write
from support.dmn_models import decision, model_text, table
from support.switches.descriptor import SOURCE as SWITCHES

SAMPLES = {
    ".csv": "id,predicate\nR1,a and b\n",
    ".dmn": model_text(decision("D", table(["a", "b"], "true | > 1 | 1", default="0"))),
    ".sofl": "module M;\nprocess Sign(x: int) y: bool\n"
    "post x > 0 and y = true or x <= 0 and y = false\nend_process;\nend_module\n",
    ".puml": "@startuml\n[*] --> Off\nOff --> On : press\nOn --> Off : press\n@enduml\n",
    ".py": "def both(a: bool, b: bool) -> int:\n    return 1 if a and b else 0\n",
    ".c": "int both(int a, int b) { return a && b; }\n",
    ".switches": "door key\n",
}
"""A valid file for each source, by its first suffix."""
SOURCES = [*registry.all_sources(), SWITCHES]
COMMANDS = ("generate", "assess", "check", "explain", "export")
every_source = pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.title)


@pytest.fixture(autouse=True)
def registered(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "PACKAGES", [*registry.PACKAGES, "support.switches"])
    file_kinds.cache_clear()
    yield
    file_kinds.cache_clear()


def sample(source):
    suffix = next(iter(source.suffixes))
    return write(f"sample{suffix}", SAMPLES[suffix])


def outputs(source, command):
    """A file for each format that the command writes for this source."""
    for suffix in dict.fromkeys(format.suffix for format in reports.FORMATS):
        try:
            reports.format_for(Path(f"out{suffix}"), command, "code", source.traits)
        except casewright.InputError:
            continue
        if suffix != ".smv" or "smv" in source.options:
            yield f"{command}_out{suffix}"


@pytest.mark.parametrize("source", [s for s in SOURCES if s.commands], ids=lambda s: s.title)
def test_each_command_writes_each_of_its_formats(source):
    name = sample(source)
    for command in (command for command in COMMANDS if command in source.commands):
        names = [*outputs(source, command)]
        keywords = {"tests": "generate_out.xlsx"} if command == "assess" else {}
        keywords |= {"smv": True} if f"{command}_out.smv" in names else {}
        result = getattr(casewright, command)(name, time_limit=60, **keywords)
        assert (result.command, result.traits, result.exit_code) == (command, source.traits, 0)
        assert result.subjects
        assert name in result.checksums
        for output in names:
            assert casewright.write(result, output, against="code") == ()
            assert Path(output).stat().st_size or Path(output).suffix in (".ce", ".out", ".result")
        if command in ("generate", "assess"):
            assert result.score.total == result.score.covered > 0
            assert {suite.criterion for suite in result.suites} == {source.default_criterion}
            assert {form_of(case) for suite in result.suites for case in suite.cases} == {
                source.traits.case_form
            }
    if name.endswith(".c"):
        subprocess.run(["cc", "generate_out.c", "-lm", "-o", "tests"], check=True)
        subprocess.run(["./tests"], check=True)
    else:
        compile(Path("generate_out.py").read_text("utf-8"), "generate_out.py", "exec")
    assert source.traits.noun.capitalize() in Path("generate_out.html").read_text("utf-8")


def form_of(case):
    return "call" if case.script else "sequence" if case.steps else "row"


@every_source
def test_what_is_not_offered_is_refused(source):
    name = sample(source)
    for command in {*COMMANDS} - {*source.commands}:
        with pytest.raises(ValueError, match=f"{command} takes|are scored by|casewright report"):
            getattr(casewright, command)(name)
    asked = {"faults": True, "invalid": True, "max_steps": 3, "assume": "a", "predicates": "a"}
    for keyword in asked.keys() - source.options if source.commands else ():
        with pytest.raises(ValueError, match=f"is for .*, and not for {source.title}"):
            casewright.generate(name, **{keyword: asked[keyword]})


@every_source
def test_the_options_of_a_descriptor_exist(source):
    known = {*Options.__annotations__, *(field.name for field in fields(Request)), "out_dir"}
    assert {*source.options} <= known


@pytest.mark.parametrize("source", [s for s in SOURCES if not s.runs_code], ids=lambda s: s.title)
def test_the_workbench_serves_each_source_that_runs_no_code(source):
    job = {"folder": str(Path.cwd()), "files": [{"name": sample(source)}]}
    runner = JobRunner(lambda done, total: None)
    assert runner.run(job | {"task": "diagnose"})["problems"] == []
    for criterion in (source.default_criterion, *source.own_criteria):
        shown = runner.run(job | {"task": "generate", "options": {"criterion": criterion}})
        assert shown["formats"] == [
            "xlsx",
            "csv",
            "py",
            *["xml"] * source.traits.has_kit_cases,
            "html",
            "json",
        ]


def test_the_command_line_serves_a_new_source_and_knows_it_by_its_content():
    done = run(
        "generate", write("doors.csv", "# switches\ndoor key\n"), "--faults", "--format=json"
    )
    [suite] = json.loads(done.stdout)["suites"]
    assert (done.exit_code, suite["subject"], len(suite["cases"])) == (0, "L2", 4)
    assert "no interlock that could be read" in run("generate", "doors.csv", "--only=X").stderr
    assert "interlocks and specifications cannot" in run("check", "doors.csv", "a.sofl").stderr


@pytest.mark.parametrize("content", [b"int main(void) { return 0; }\n", b"\x7fELF\0\0\1\xff", b""])
def test_an_unknown_file_is_told_what_can_be_read(content):
    Path("main.what").write_bytes(content)
    errors = [d for d in casewright.check("main.what").diagnostics if d.severity == "error"]
    assert all(str(source) in errors[0].hint for source in SOURCES)


def test_a_table_is_read_whatever_its_suffix():
    assert casewright.check(write("rules.dat", SAMPLES[".csv"])).subjects == ("R1",)


@pytest.mark.parametrize("command", ["generate", "assess"])
def test_tests_are_not_passed_over_for_a_predicate_in_a_borrowed_syntax(command):
    tests = {"keep" if command == "generate" else "tests": write("tests.csv", "x\n1\n")}
    with pytest.raises(ValueError, match="is for -e alone"):
        getattr(casewright, command)(predicates="x > 0", syntax="sofl", **tests)


def test_reading_the_descriptors_loads_no_parser_and_no_solver():
    code = "from casewright.sources import registry as r; r.all_sources(); print(*sys.modules)"
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"import sys; {code}"], text=True
    ).split()
    heavy = ("casewright.logic", "casewright.solve", "casewright.formats", "casewright.core.syntax")
    assert [name for name in loaded if name.startswith(heavy)] == []
    inner = [
        name for name in loaded if name.startswith("casewright.sources") and name.count(".") > 2
    ]
    assert {name.rpartition(".")[2] for name in inner} == {"descriptor"}
