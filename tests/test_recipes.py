"""The commands in docs/ci.md run on the examples, and write the reports that the page names."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from string import Template
from xml.etree import ElementTree

import pytest

from support import ROOT, run
from support.measuring import measure

PAGE = (ROOT / "docs" / "ci.md").read_text(encoding="utf-8")
SECTIONS = {
    heading: re.findall(r"(?m)^ *(?:- )?casewright (.*)", body)
    for heading, body in re.findall(r"(?ms)^## (.*?)\n(.*?)(?=^## |\Z)", PAGE)
}
PIPELINE = SECTIONS["GitHub Actions"]
MEASURING = [command for command in PIPELINE if command.startswith(("run", "report"))]
FLAWED = ("brake-tests.csv", "turnstile-log.csv")


@pytest.fixture(autouse=True)
def examples(folder):
    shutil.copytree(ROOT / "examples", folder / "examples")


def is_well_formed(path):
    text = path.read_text(encoding="utf-8")
    match path.name:
        case "check.sarif":
            return json.loads(text)["version"] == "2.1.0"
        case "junit.xml":
            return ElementTree.fromstring(text).find(".//testcase") is not None
        case "cobertura.xml":
            return ElementTree.fromstring(text).find(".//line") is not None
        case "coverage.md":
            return text.startswith("### Coverage of the lines changed")
        case "lcov.info":
            return "SF:examples/shop.py" in text
    return "</html>" in text


def follow(command, status=0, **variables):
    arguments = shlex.split(Template(command).substitute(variables))
    if arguments[0] == "run":  # It would replace this process.
        done = measure(*arguments[1:])
        assert done.returncode == status, done.stderr
        return done.stdout
    if ".sofl" in command:  # One process shows that the recipe works, in a fraction of the time.
        arguments += ["--only", "Overdue"]
    done = run(*arguments)
    assert done.exit_code == status, done.output
    for name in re.findall(r" -o (\S+)", command):
        assert is_well_formed(Path(name)), name
    return done.stdout


def test_both_services_run_the_same_commands():
    assert SECTIONS["GitLab CI"] == PIPELINE


def test_the_page_has_no_recipe_but_those_tested_here():
    tested = {"GitHub Actions", "GitLab CI", "Combining runs", "Changed lines only"}
    tested.add("A comment on the pull request")
    assert [SECTIONS[heading] for heading in SECTIONS.keys() - tested] == [["selftest"]]


@pytest.mark.parametrize("command", [command for command in PIPELINE if command not in MEASURING])
def test_checking_and_scoring(command):
    follow(command, status=1 if any(name in command for name in FLAWED) else 0)


def test_measuring_python():
    measuring, reporting = MEASURING
    follow(measuring)
    assert "60% (3 of 5)" in follow(reporting)


def test_combining_runs():
    shard, combining, reporting = SECTIONS["Combining runs"]
    for name in "12":
        follow(shard, SHARD=name)
    follow(combining)
    assert "60% (3 of 5)" in follow(reporting)
    assert len(json.loads(Path(".casewright").read_bytes())["runs"]) == 2


def git(*arguments):
    settings = ["user.name=Test", "user.email=test@example.com", "commit.gpgsign=false"]
    options = [word for setting in settings for word in ("-c", setting)]
    return subprocess.check_output(["git", *options, *arguments], text=True).strip()


def test_only_changed_lines_count():
    git("init", "-q")
    git("add", "examples")
    git("commit", "-q", "-m", "Start")
    git("update-ref", "refs/remotes/origin/main", base := git("rev-parse", "HEAD"))
    shop = Path("examples/shop.py")
    changed = shop.read_text(encoding="utf-8").replace("if late:", "if late > 0:")
    shop.write_text(changed, encoding="utf-8")
    follow(MEASURING[0])
    for command in SECTIONS["Changed lines only"] + SECTIONS["A comment on the pull request"]:
        said = follow(command, GITHUB_BASE_REF="main", CI_MERGE_REQUEST_DIFF_BASE_SHA=base)
        assert "100% (1 of 1)" in said
