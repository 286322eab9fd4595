"""What counts, under each criterion and pragma."""

import itertools
import random

import pytest

from support.measuring import Measured, conditions, lines, paths, seen

RELEASE = "def f(a, b, c):\n if (a or b) and c: pass"
ROWS = list(itertools.product([0, 1], repeat=3))


def covered(file):
    return "".join(text for text, status in conditions(file).items() if status == "covered")


@pytest.mark.parametrize(
    ("criterion", "rows", "expected", "obligations"),
    [
        ("masking", "101 010", "c", (3, 6)),
        ("unique-cause", "101 010", "", (0, 3)),
        ("unique-cause", "101 100 000", "ac", (2, 3)),
        ("pc", "101 010", "abc", (2, 2)),
        ("pc", "101", "", (1, 2)),
        ("cc", "101 010", "ac", (5, 6)),
        ("coc", "101 100 011 010", "", (4, 5)),
        ("coc", "101 100 011 010 000", "abc", (5, 5)),
        ("cacc", "101 000", "", (0, 3)),
        ("cacc", "101 001", "a", (1, 3)),
        ("racc", "101 010", "", (0, 3)),
        ("racc", "111 110", "c", (1, 3)),
    ],
)
def test_known_answers(criterion, rows, expected, obligations):
    measured = Measured(RELEASE, clauses=True).call(*(tuple(map(int, r)) for r in rows.split()))
    file = measured.report(criterion)
    [decision] = file.decisions
    assert (covered(file), (decision.obligations.covered, decision.obligations.total)) == (
        expected,
        obligations,
    )


def random_test(names, chance):
    if len(names) == 1:
        return chance.choice(["", "not "]) + names
    at = chance.randrange(1, len(names))
    sides = (
        random_test(names[:at], chance),
        chance.choice(["and", "or"]),
        random_test(names[at:], chance),
    )
    return f"{chance.choice(['', '', 'not '])}({' '.join(sides)})"


@pytest.mark.parametrize(
    "criterion", ["masking", "unique-cause", "cc", "coc", "gacc", "racc", "ricc", "mutp", "bor"]
)
def test_suggested_vectors_close_every_gap(criterion):
    for seed in range(25):
        chance = random.Random(seed)
        source = f"def f(a, b, c, d, e):\n if {random_test('abcde', chance)}: pass"
        measured = Measured(source, clauses=True).call(tuple(chance.choices([0, 1], k=5)))
        [decision] = measured.report(criterion).decisions
        measured.call(*(tuple(mark == "T" for mark in gap.vector) for gap in decision.wanted))
        assert "missing" not in conditions(measured.report(criterion)).values(), source


def test_unique_cause_agrees_with_the_definition():
    for seed in range(100):
        chance = random.Random(seed)
        test = random_test("abcd", chance)
        rows = [tuple(chance.choices([0, 1], k=4)) for _ in range(4)]
        file = Measured(f"def f(a, b, c, d):\n if {test}: pass").call(*rows).report("unique-cause")
        outcomes = {
            v: bool(eval(test, {n: m == "T" for n, m in zip("abcd", v, strict=True)}))
            for v in seen(file)[0]
        }
        pairs = [(x, y) for x in outcomes for y in outcomes if outcomes[x] and not outcomes[y]]
        differing = [
            [n for n, *both in zip("abcd", x, y, strict=True) if set(both) == {"T", "F"}]
            for x, y in pairs
        ]
        assert covered(file) == "".join(n for n in "abcd" if [n] in differing), test


def test_clause_criteria_say_why_they_cannot_score():
    def reason(test, row, **options):
        measured = Measured(f"def f(a, b):\n if {test}: pass", **options).call(row)
        return measured.report("cacc").decisions[0].conditions[0].reason

    assert "--clauses" in reason("a and b", (0, 1))
    assert "side effects" in reason("a and print(b)", (0, 1), clauses=True)
    assert "not built-in" in reason("a and b > 0", (0, None), clauses=True)
    assert reason("a and b > 0", (0, 1), clauses=True) is None


def test_repeated_clause_is_one_clause():
    source = "def f(a, b, c):\n if a and b or a and c: pass"
    file = Measured(source, clauses=True).call(*ROWS).report("racc")
    assert (file.decisions[0].obligations.total, covered(file)) == (3, "abc")


def test_what_is_no_decision():
    file = (
        Measured("""
        from typing import TYPE_CHECKING
        if TYPE_CHECKING:
            import nothing
        def f(a):
            "A docstring is no statement."
            assert a or a
            while True:
                break
        def stub(): ...
        if __name__ == "__main__":
            f(1)
    """)
        .call(1)
        .report()
    )
    assert (file.decisions, lines(file), [function.name for function in file.functions]) == (
        (),
        [11],
        ["f"],
    )
    assert seen(Measured("a = 1\nassert a or a", asserts=True).report()) == [["T-"]]


def test_default_value_is_no_condition():
    file = Measured("def f(name): return name or 'nobody'").call("", "Ann").report()
    assert conditions(file) == {"name": "covered"}


def test_condition_that_a_constant_rules_out_is_infeasible():
    file = Measured("def f(a, b):\n if False and a or b: pass").call((0, 0), (0, 1)).report()
    assert conditions(file) == {"a": "infeasible", "b": "covered"}


def test_missing_paths_in_words_nearest_first():
    measured = Measured("""
        def f(member, items, late):
            if member:
                pass
            for item in items:
                if item:
                    pass
            if late:
                pass
    """)
    [function] = measured.call((1, [1], 1)).report().functions
    missing = [path for path in function.paths if path.status == "missing"]
    assert [path.digits for path in missing] == [
        "011",
        "101",
        "110",
        "001",
        "010",
        "100",
        "000",
        "0",
    ]
    assert missing[1].text == "line 2 `member` true, line 4 loop not entered, line 7 `late` true"
    assert missing[-1].region == "the loop at line 4"


def test_large_region_is_cut_and_its_whole_count_stated():
    source = "def f(n):\n" + "".join(f" if n & {1 << bit}: pass\n" for bit in range(9))
    [function] = Measured(source).call(*range(512)).report().functions
    assert (function.score.covered, function.score.total, function.uncut) == (128 + 4, 128 + 4, 512)


def test_paths_of_modules_and_classes_count_on_request():
    measured = Measured("a = 1\nif a: pass\nclass C:\n if not a: pass")
    assert measured.report().functions == ()
    file = measured.report(module_paths=True)
    assert ([function.name for function in file.functions], paths(file)) == (
        ["<module>", "C"],
        ["0", "1"],
    )


@pytest.mark.parametrize(
    "body",
    [
        " if a < 0:  # pragma: no cover\n  raise ValueError",
        " if a < 0:\n  raise ValueError  # PRAGMA: NO COVER",
        " if (a < 0\n   or a > 9):  #pragma no cover\n  a = 1",
        " if a >= 0:\n  a += 0\n else:  # pragma: no cover\n  a = 1",
        " if a < 0:  # pragma: no cover\n  return 1\n else:  # pragma: no cover\n  a += 0",
        " try:\n  a += 0\n except OSError:  # pragma: no cover\n  a = 1",
        " match a:\n  case 7 if a:  # pragma: no cover\n   a = 1",
        " for _ in [1]:\n  break\n else:  # pragma: no cover\n  raise ValueError",
        " for _ in [1]:  # pragma: no branch\n  a += 0",
        " if a >= 0 or a:  # pragma: no branch\n  a += 0",
        " @staticmethod  # pragma: no cover\n def g():\n  return a and a",
    ],
)
def test_common_pragmas_leave_the_rest_to_be_covered(body):
    measured = Measured(f"def f(a):\n{body}\n if a: pass").call(0)
    half, whole = measured.report(), measured.call(1).report()
    assert [
        (version.score("paths").covered, version.score("paths").total) for version in (half, whole)
    ] == [
        (1, 2),
        (2, 2),
    ]
    assert (conditions(whole), lines(whole)) == ({"a": "covered"}, [])


def test_pragma_in_a_string_or_on_a_member_excludes_nothing_else():
    file = (
        Measured("""
        def f(a):
            if a == "# pragma: no cover": return
        class C:
            @staticmethod  # pragma: no cover
            def g(): return 1
            def h(): return 2
    """)
        .call(1)
        .report()
    )
    assert lines(file) == [2, 6]


def test_justifying_one_condition_leaves_the_others():
    measured = Measured("""
        def f(a, b):
            if (
                a
                or b  # casewright: justify: only the test rig sets it
            ):
                pass
    """).call((0, 0))
    assert conditions(measured.report()) == {"a": "missing", "b": "justified"}
    assert measured.report().decisions[0].conditions[1].reason == "only the test rig sets it"


def test_justifying_a_statement_covers_the_way_to_it():
    file = (
        Measured("""
        def f(a):
            if a < 0:
                # casewright: justify: callers check the sign
                raise ValueError
            if a: pass
    """)
        .call(1)
        .report()
    )
    assert conditions(file) == {"a < 0": "justified", "a": "missing"}
    assert (lines(file, "justified"), paths(file, "justified"), paths(file, "missing")) == (
        [4],
        ["1"],
        ["00"],
    )


def test_justifying_paths_by_their_digits():
    source = "def f(a):  # casewright: justify 01, 10: one flag\n if a: pass\n if a: pass"
    file = Measured(source).call(1).report()
    assert (paths(file, "justified"), paths(file, "missing")) == (["01", "10"], ["00"])


def test_justifying_a_loop_leaves_the_gaps_inside_it():
    source = "def f():\n for n in [1]:  # casewright: justify: not empty\n  if not n:\n   return"
    file = Measured(source).call(()).report()
    assert (lines(file), paths(file, "missing"), conditions(file)) == ([4], ["1"], {"n": "missing"})


@pytest.mark.parametrize(
    ("pragma", "code"),
    [
        ("justify", "pragma"),
        ("justify:  ", "pragma"),
        ("jusify: why", "pragma"),
        ("justify 11: why", "unused"),
    ],
)
def test_pragma_that_justifies_nothing_is_pointed_out(pragma, code):
    measured = Measured(f"def f(a):  # casewright: {pragma}\n if a: pass").call(1)
    assert conditions(measured.report()) == {"a": "missing"}
    assert [(diagnostic.code, diagnostic.place.line) for diagnostic in measured.log] == [(code, 1)]


@pytest.mark.parametrize("pragma", ["pragma: no cover", "casewright: justify: never"])
def test_pragma_on_an_inner_test_leaves_the_outer_one(pragma):
    source = f"def f(a, b):\n if a:\n  return 1\n elif b:  # {pragma}\n  return 2\n return 3"
    file = Measured(source).call((1, 0)).report()
    assert (conditions(file)["a"], "00" in paths(file, "missing")) == ("missing", True)


@pytest.mark.parametrize("pragma", ["pragma: no cover", "casewright: justify: never"])
def test_pragma_on_a_closing_raise_takes_the_way_to_it(pragma):
    source = f"def f(a):\n if a == 1: return\n elif a == 2: return\n raise ValueError  # {pragma}"
    measured = Measured(source)
    assert conditions(measured.report())["a == 1"] == "missing"
    file = measured.call(1, 2).report()
    assert ("missing" in conditions(file).values(), paths(file, "missing")) == (False, [])


def test_pragma_keeps_to_its_own_line_and_indentation():
    measured = Measured("""
        def f(a, b):
            return (
                a
                and b  # casewright: justify: never  # noqa
            )
            # casewright: justify: this is not about g
        def g(): return 1
    """)
    file = measured.report()
    assert (conditions(file), lines(file)) == ({"a": "missing", "b": "justified"}, [2, 7])
    assert file.decisions[0].conditions[1].reason == "never"
    assert [diagnostic.code for diagnostic in measured.log] == ["pragma"]


def test_skipped_values_are_read_without_running_the_programs_code():
    measured = Measured(
        """
        import enum
        Zone = enum.Enum("Zone", "HOME AWAY")
        class Parcel:
            zone, calls = Zone.HOME, []
            def __init__(self): self.sizes, self.code = [3], "AB"
            @property
            def weight(self): self.calls.append(1)
        def f(no):
            p = Parcel()
            if no and p.zone == Zone.HOME and len(p.code) > p.sizes[0] and p.code.isupper(): pass
            if no and p.weight: pass
            if no and no in range(10**12): pass
        """,
        clauses=True,
    ).call(None)
    measured.report()
    assert ([*measured.recorded.clauses.values()], measured.names["Parcel"].calls) == (
        [{"FTFT"}],
        [],
    )
