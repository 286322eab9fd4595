import pytest

import casewright

from support import codes, write

pytestmark = pytest.mark.usefixtures("folder")

ENTRY = """format = 1

[[justification]]
subject = "R"
criterion = "mcdc"
obligation = "c2"
predicate = "a and b"
reason = "b is wired high"
"""


def assessed(rows="R,a and b", entry=ENTRY, tests="a,b\n1,1\n0,1\n"):
    return casewright.assess(
        write("r.csv", f"id,predicate\n{rows}\n"),
        tests=write("t.csv", tests),
        justifications=write("j.toml", entry),
        only="R",
    )


def statuses(result):
    return [obligation.status for obligation in result.suites[0].obligations]


@pytest.mark.parametrize("rows", ["R,a and b", "R,(a)&&b", "Q,b or a\nR,a and b"])
def test_a_justified_obligation_stays_visible_and_leaves_the_score(rows):
    result = assessed(rows)
    assert (statuses(result), codes(result)) == (["covered", "justified"], [])
    assert result.suites[0].obligations[1].reason == "b is wired high"
    assert (result.score.percent, result.suites[0].additions) == (100, ())


def test_an_entry_goes_stale_when_its_predicate_changes():
    result = assessed("R,a and b and a")
    assert "justified" not in statuses(result)
    assert [(diagnostic.code, diagnostic.place.line) for diagnostic in result.diagnostics] == [
        ("stale", 3)
    ]


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ('"R"', '"gone"', "stale"),
        ('"c2"', '"c9"', "stale"),
        ('"c2"', '"c1"', "unused"),
        ('"b is wired high"', '" "', "justification"),
        ("reason", "reasn", "justification"),
        ("format = 1", "format = 2", "justification"),
        ("]]", "]", "justification"),
    ],
)
def test_an_entry_that_does_not_apply_is_reported(old, new, code):
    result = assessed(entry=ENTRY.replace(old, new))
    assert (statuses(result), codes(result)) == (["covered", "missing"], [code])


def test_generate_writes_no_case_for_what_is_justified():
    write("r.csv", "id,predicate\nR,a and b\n")
    result = casewright.generate("r.csv", justifications=write("j.toml", ENTRY))
    assert (len(result.suites[0].cases), statuses(result)) == (2, ["covered", "justified"])
