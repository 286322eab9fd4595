"""A made-up language gets all of the scoring from a parser alone.

A line of Toy is `COMMAND` or `if A and B ...: COMMAND`, and `;` starts a comment.
"""

import re
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

import casewright
from casewright.coverage.data import CoverageData, digest_of
from casewright.coverage.outline import ParsedBlock, ParsedDecision, ParsedScope
from casewright.coverage.parsed_file import Language, ParsedFile
from casewright.coverage.paths import Branch, ParsedStatement, PathStep, build_region, with_count
from casewright.coverage.pragmas import pragmas_in
from casewright.coverage.selection import FileSelection
from casewright.model.coverage import MEASURES, Extent
from casewright.sources import registry
from casewright.sources.python.descriptor import SOURCE

from support import codes
from support.measuring import conditions, lines, measure, paths, project

BRAKE = "start\nif fast and wet: brake\nif dark: light"


class ToySelection(FileSelection):
    suffixes = (".toy",)


class ToyFile(ParsedFile):
    def __init__(self, name, source, recorded, options, log):
        super().__init__(name, recorded, options, log)
        self.lines, self.pragmas = tuple(source.decode().splitlines()), {}
        self._inside, self._decisions = {}, []
        steps = [self._step(number, line) for number, line in enumerate(self.lines, 1)]
        self.statements = [step.statement for step in steps]
        main = ParsedScope(
            node=None,
            name="main",
            lines=range(1, len(steps) + 1),
            definition=None,
            statements=self.statements,
            body=build_region("body", self.statements[0], steps),
            decisions=self._decisions,
        )
        self.scopes = [main]

    def _step(self, number, line):
        here = range(number, number + 1)
        if pragmas := [*pragmas_in(line, ";", self.place(number), self.log)]:
            self.pragmas[number] = pragmas
        if not (test := re.match(r"if (.*?):", line)):
            return PathStep(ParsedStatement(None, f"{number}", number, here))
        statement = ParsedStatement(test[1], f"{number}", number, here, "selection")
        command = self._inside[statement] = ParsedStatement(None, f"{number}+", number, here)
        names, extent = test[1].split(" and "), Extent(number, 4, number, test.end())
        decision = ParsedDecision(
            node=number,
            key=f"{number}",
            text=test[1],
            extent=extent,
            conditions=[(name, extent) for name in names],
            shape=("and", *range(len(names))) if names[1:] else 0,
            statement=statement,
            is_statement_test=True,
            lines=here,
        )
        self._decisions.append(decision)
        taken = Branch("1", ([PathStep(command)],), "true", number)
        return with_count(PathStep(statement, [Branch("0", (), "false", number), taken]))

    def blocks(self, statement):
        return [ParsedBlock([self._inside[statement]])] if statement in self._inside else []

    def quote(self, statement, branch):
        return statement.node


def run_toy(name, *true_names, data_file=".casewright"):
    """Interpret a file, and record what probes would."""
    data, source, digits = CoverageData(), Path(name).read_bytes(), ""
    data.runs, data.sources = {data_file}, {"."}
    recorded = data.files[name, digest_of(source)]
    for number, line in enumerate(source.decode().splitlines(), 1):
        recorded.statements.add(f"{number}")
        if test := re.match(r"if (.*?):", line):
            marks = "".join("FT"[name in true_names] for name in test[1].split(" and "))
            until_false = "".join(marks.partition("F")[:2])
            recorded.add_vector(f"{number}", until_false.ljust(len(marks), "-"))
            recorded.statements.update([] if "F" in marks else [f"{number}+"])
            digits += "01"["F" not in marks]
    recorded.paths["1"].add(digits)
    data.write(Path(data_file))


@pytest.fixture(autouse=True)
def toy(folder, monkeypatch):
    language = Language(ToySelection, lambda root, files: ToyFile)
    source = replace(SOURCE, package="toy", title="Toy files", suffixes={".toy": ""}, claims=None)
    monkeypatch.setitem(sys.modules, "toy.descriptor", SimpleNamespace(SOURCE=source))
    monkeypatch.setitem(sys.modules, "toy.language", SimpleNamespace(LANGUAGE=language))
    monkeypatch.setattr(registry, "PACKAGES", [*registry.PACKAGES, "toy"])
    project({"brake.toy": BRAKE})


def test_statements_conditions_and_paths_are_scored_from_combined_runs():
    run_toy("brake.toy", "fast", "wet", data_file="wet")
    run_toy("brake.toy", data_file="slow")
    casewright.combine("wet", "slow")
    [file] = casewright.report().files
    assert lines(file) == [3]
    assert conditions(file) == {"fast": "covered", "wet": "missing", "dark": "missing"}
    assert [gap.vector for gap in file.decisions[0].wanted] == ["TF"]
    assert (paths(file), paths(file, "missing")) == (["00", "10"], ["01", "11"])
    assert file.functions[0].paths[-1].text == "line 2 `fast and wet` true, line 3 `dark` true"
    assert [casewright.report(fail_under=least).exit_code for least in (33, 34)] == [0, 1]


@pytest.mark.parametrize(
    ("comment", "dark"), [("pragma: no cover", None), ("casewright: justify: by day", "justified")]
)
def test_pragmas_work_in_its_own_comments(comment, dark):
    project({"brake.toy": f"{BRAKE} ; {comment}"})
    for number, names in enumerate([(), ("fast",), ("fast", "wet")]):
        run_toy("brake.toy", *names, data_file=f".casewright.{number}")
    casewright.combine()
    result = casewright.report(fail_under=dict.fromkeys(MEASURES, 100))
    assert (conditions(result.files[0]).get("dark"), codes(result)) == (dark, [])
    assert result.exit_code == 0


def test_one_report_holds_both_languages_with_stale_and_idle_files():
    project({"main.py": "x = 1", "idle.toy": "wait"})
    run_toy("brake.toy")
    measure("--append", "main.py")
    project({"brake.toy": f"{BRAKE}\nstop"})
    shown = [(file.path, file.stale, len(lines(file))) for file in casewright.report().files]
    assert shown == [("brake.toy", True, 6), ("idle.toy", False, 1), ("main.py", False, 0)]


def test_the_package_imports_no_parser_of_python():
    files = Path(casewright.__file__).with_name("coverage").rglob("*.py")
    imports = re.compile(r"(?m)^\s*(import|from) (ast|tokenize)\b")
    assert [file.name for file in files if imports.search(file.read_text())] == []
