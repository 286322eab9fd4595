"""The settings of coverage.py leave out what coverage.py itself leaves out."""

import json
from pathlib import Path

import pytest

import casewright
from casewright.core.diagnostics import InputError
from casewright.coverage.data import CoverageData
from casewright.runtime.coveragepy_settings import find_coveragepy_settings

from support import run
from support.measuring import measure, project, pytest_run

coverage = pytest.importorskip("coverage")

MODULE = """
    import abc
    class Door:
        @abc.abstractmethod
        @staticmethod
        def colour():
            return 1
        def __repr__(
            self,
        ):
            return "Door"
        def opens(self, key):
            # def __repr__ would be wrong here
            if key:
                # raise NotImplementedError
                key = 1
            elif self.debug:
                key = 2
            else:
                raise NotImplementedError(
                    key
                )
            try:
                key += 1  # pragma: no cover
            except ImportError:
                key = 3
            # skip: start
            key = 4
            key = 5
            # skip: stop
            return key
"""
FILES = ["app/door.py", "app/a_pb2.py", "app/gen/x.py", "app/gen/deep/y.py", "setup.py"]


@pytest.fixture(autouse=True)
def measured(folder):
    project(dict.fromkeys(FILES, "x = 1") | {"app/door.py": MODULE, "app/__init__.py": ""})
    data = CoverageData()
    data.runs, data.sources = {"run"}, {"."}
    data.write(Path(".casewright"))


def counted(**options):
    files = casewright.report(**options).files
    return {file.path: [statement.lines for statement in file.statements] for file in files}


def excluded_by_coverage_py():
    return coverage.Coverage(data_file=None).analysis2("app/door.py")[2]


@pytest.mark.parametrize(
    "files",
    [
        {".coveragerc": "[report]\nexclude_lines =\n # why\n def __repr__\n raise NotImpl"},
        {".coveragerc": "[report]\nexclude_lines ="},
        {".coveragerc": "", "tox.ini": "[coverage:report]\nexclude_also = key"},
        {"setup.cfg": "[report]\nexclude_also = key", "tox.ini": "[coverage:run]\nbranch = 1"},
        {
            "setup.cfg": "[coverage:report]\nexclude_also =\n @(abc\\.)?abstract\n else:$",
            "pyproject.toml": "[tool.coverage.report]\nexclude_also = ['key']",
        },
        {"tox.ini": "[coverage:report]\nexclude_also =\n ${UNSET-if self.debug}\n $UNSET"},
        {"pyproject.toml": "[tool.coverage.report]\nexclude_also = ['start(?s:.)*?stop']"},
        {"pyproject.toml": "[tool.coverage.report]\nexclude_also = ['except Imp', '^ +key$']"},
    ],
)
def test_the_same_statements_are_excluded(files):
    project({".coveragerc": "[report]\nexclude_lines ="})
    every = counted()["app/door.py"]
    Path(".coveragerc").unlink()
    project(files)
    theirs = excluded_by_coverage_py()
    assert counted()["app/door.py"] == [lines for lines in every if lines.start not in theirs]


@pytest.mark.parametrize(
    "glob",
    [
        "*_pb2.py",
        "gen",
        "app/gen/*",
        "*/gen/*.py",
        "app/*.py",
        "**/deep/**",
        "./setup.py",
        "app/**/[xy].py",
        "?.py",
        "app/gen/",
        "*gen*",
        "app\\gen\\x.py",
        "app/*/y.py",
    ],
)
def test_the_same_files_are_omitted(glob):
    project({".coveragerc": f"[run]\nomit = other.py, {glob}"})
    theirs = coverage.files.GlobMatcher(coverage.files.prep_patterns([glob]))
    kept = {name for name in FILES if not theirs.match(str(Path(name).resolve()))}
    assert counted().keys() & FILES == kept


def test_a_report_says_what_it_took_and_ours_come_first():
    project({".coveragerc": "[report]\nomit = */gen/*\nexclude_also = key\nfail_under = 9"})
    note = "omit (2 files), exclude_also from .coveragerc; not applied: fail_under"
    assert f"settings of coverage.py: {note}" in run("report").stdout
    document = json.loads(run("report", "--format", "json").stdout)
    assert document["settings"]["coverage.py omit"] == "*/gen/*"
    assert ".coveragerc" in casewright.report().checksums
    ours = {"omit": "setup.py", "exclude_also": "def __repr__"}
    assert counted(**ours) == counted(**ours, coverage_config="none")
    assert "coverage.py" not in run("report", "--coverage-config", "none").stdout


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        (".coveragerc", "[report]\nexclude_also =\n fine\n bad(", 4),
        (".coveragerc", "omit = x", 1),
        ("tox.ini", "[coverage:run]\nomit =\n a/***", 3),
        ("tox.ini", "[coverage:run]\nomit = ${UNSET?}", 2),
        ("pyproject.toml", "[tool.coverage.run]\nomit = 'x'", 2),
        (".coveragerc.toml", "[run]\nomit = = 1", 2),
    ],
)
def test_a_bad_setting_is_an_error_at_its_line(name, text, line):
    project({name: text})
    [error] = casewright.report().diagnostics
    assert (error.code, error.place.file, error.place.line) == ("settings", name, line)


def test_a_file_that_is_named_must_exist(monkeypatch):
    monkeypatch.setenv("COVERAGE_RCFILE", "gone.ini")
    with pytest.raises(InputError, match=r"gone\.ini"):
        find_coveragepy_settings(Path.cwd())


def test_a_run_without_a_source_takes_that_of_the_settings():
    project({".coveragerc": "[run]\nsource = app/gen", "test_it.py": "def test(): pass"})
    measure("setup.py")
    assert [*counted()] == ["app/gen/deep/y.py", "app/gen/x.py"]
    terminal = pytest_run("--mcdc", "--mcdc-report=term", "--mcdc-report=markdown").stdout
    for shown in (terminal, Path("casewright.md").read_text(encoding="utf-8")):
        assert "source from .coveragerc" in shown
        assert "door.py" not in shown
