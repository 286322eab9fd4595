"""The Markdown report is short, fits in a comment, and keeps the user's text as text."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

import casewright
from casewright.model.result import Result
from casewright.model.result_parts import CoveragePart

from support.measuring import Measured

SOURCE = """
    def f(paid, credit):
        if paid or credit == "``` @team </details>":
            return 1
        return 0
"""


def markdown(*files, thresholds=(), **settings):
    settings = {"criterion": "masking"} | {k.replace("_", " "): v for k, v in settings.items()}
    part = CoveragePart(files, dict(thresholds))
    casewright.write(Result(command="report", part=part, settings=settings), "coverage.md")
    return Path("coverage.md").read_text(encoding="utf-8")


def test_it_has_the_verdict_the_files_and_the_gaps(folder):
    file = Measured(SOURCE).call((1, 0)).report()
    text = markdown(
        file, thresholds={"conditions": 90}, fail_under="conditions 90%", compare_branch="main"
    )
    assert text.startswith("### Coverage of the lines changed since `main`\n\n**Fails the")
    assert "| `m.py` | 75% (3/4) | 50% (1/2) | 0% (0/2) | 50% (1/2) | 1-4 | 4 |" in text
    assert "m.py:1: f ran 1 of 2 paths" in text
    assert "No measured code has changed." in markdown(compare_branch="main")


def test_the_users_text_stands_only_in_code(folder):
    file = replace(Measured(SOURCE).call((1, 0)).report(), path="`a|@team\n<b>.py")
    text = markdown(file, compare_branch="@team`", omit="```\n@team")
    unfenced = re.sub(r"(?ms)^(`{3,})text\n.*?^\1$", "", text)
    prose = re.sub(r"(`+)(?!`).*?(?<!`)\1(?!`)", "", unfenced)
    assert ("@team" in prose, prose.count("</details>")) == (False, 1)
    assert len({len(re.findall(r"(?<!\\)\|", row)) for row in re.findall(r"(?m)^\|.*", text)}) == 1


def test_a_large_project_fits_in_a_comment_with_its_worst_files_first(folder):
    test = " or ".join(f"a == '{'語' * 90}{n}'" for n in range(8))
    bad = Measured(f"def f(a):\n if {test}: return 1").call(0).report()
    good = Measured("def f(): pass").call(()).report()
    text = markdown(good, *(replace(bad, path=f"{n}{'語' * 300}") for n in range(99)))
    assert len(text.encode()) <= 60_000
    assert "| 70 other files |" in text
    assert "m.py" not in text
    assert "lists them all\n```\n\n</details>\n" in text


def test_a_page_that_a_person_wrote_is_not_replaced(folder):
    Path("coverage.md").write_text("# Our plan for coverage\n", encoding="utf-8")
    with pytest.raises(casewright.InputError, match="casewright"):
        markdown()
    assert Path("coverage.md").read_text(encoding="utf-8") == "# Our plan for coverage\n"
