"""What a report on C counts, rules out, excludes and merges."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import casewright
from casewright.core.diagnostics import Log
from casewright.coverage import data
from casewright.sources.c.language import LANGUAGE

from support import ROOT, codes, write
from support.c_programs import needs
from support.c_reports import build, by_line, decision_at, measured
from support.measuring import lines, measure, paths, project

pytestmark = pytest.mark.usefixtures("folder")


def test_both_criteria_cases_and_jumps():
    file = measured("""
        int f(int a, int b, int c) { return (a || b) && c; }
        int g(int n) {
            switch (n) {
            case 1: n++;
            case 2: goto out;
            }
            n = 0;
        out:
            return n;
        }
        int h(int a, int b, int c) { return (a || b) && (c || a > 5); }
        int main(void) { f(1, 0, 0); f(0, 1, 1); g(1); h(1, 0, 1); h(0, 1, 0); return 0; }
    """)
    criteria = decision_at(file, 1).criteria
    assert criteria["masking"].statuses == ("missing", "missing", "covered")
    assert criteria["unique-cause"].statuses == ("missing", "missing", "missing")
    assert [gap.vector for gap in criteria["unique-cause"].wanted if gap.condition == 2] in (
        ["T-T"],
        ["FTF"],
    )
    assert [(c.text, c.extent.line, c.switch, c.status) for c in file.cases] == [
        ("no case matches", 3, "switch (n)", "missing"),
        ("case 1", 4, "switch (n)", "covered"),
        ("case 2", 5, "switch (n)", "missing"),
    ]
    assert (lines(file), paths(file, "missing")) == ([7], ["0", "2"])
    thresholds = ["cases=33", "cases=34", "masking=14", "unique-cause=14"]
    assert [casewright.report(fail_under=t).exit_code for t in thresholds] == [0, 1, 0, 1]
    assert casewright.report(criterion="unique-cause", fail_under=14).exit_code == 1
    assert [case.text for case in casewright.report(only="f").files[0].cases] == []


CONSTANTS = """
    #define DEBUG 0
    int f(int a, int b) {
        if (a && DEBUG)
            while (b) b--;
        if (sizeof(char) == 4) b++;
        b += DEBUG ? a || b : 1;
        do { b++; } while (0);
        while (1) { if (a) break; }
        if (b) goto inside;
        if (DEBUG) {
            b++;
        inside:
            b--;
        }
        if (!DEBUG) return b;
        return a;
    }
    int main(void) { return f(1, -2); }
"""


def test_what_constants_rule_out_is_infeasible_unless_it_ran():
    file = measured(CONSTANTS)
    assert [(s.lines.start, s.reason) for s in file.statements if s.status == "infeasible"] == [
        (4, "`a && DEBUG` is always false"),
        (4, "`a && DEBUG` is always false"),
        (5, "`sizeof(char) == 4` is always false"),
        (11, "`DEBUG` is always false"),
        (16, "`!DEBUG` is always true"),
    ]
    assert lines(file) == [9, 13]
    [condition] = decision_at(file, 3).conditions
    assert (condition.status, condition.reason) == ("infeasible", "`DEBUG` is always false")
    assert decision_at(file, 5).outcomes == {True: "infeasible"}
    assert [d.text for d in file.decisions if d.extent.line in (7, 8)] == ["a"]
    [skipped] = [decision for decision in file.decisions if decision.text == "a || b"]
    assert {condition.status for condition in skipped.conditions} == {"infeasible"}

    contradicting = LANGUAGE.collect(Path.cwd(), Log())
    [recorded] = contradicting.files.values()
    [(form, stored)] = [pair for pair in recorded.outlines.items() if pair[1]["name"] == "f"]
    recorded.statements.add(f"{form}:{stored['text'].index('while (b)')}")
    contradicting.write(Path("other"))
    [file] = casewright.report(data_file="other").files
    assert by_line(file.statements)[4] == ["covered", "missing"]


def test_pragmas_and_markers():
    file = measured("""
        int f(int a, int b) {
            if (a > 90) { // pragma: no cover
                b++;
            }
            if (a > 91) /* LCOV_EXCL_LINE */
                b++;
            if (a > 92)
                b++; // GCOVR_EXCL_LINE
            if (a > 93) // LCOV_EXCL_BR_LINE
                b++;
            /* casewright: justify: the sensor
             * stops at 90 */
            if (a > 94)
                b++;
            // LCOV_EXCL_START
            if (a > 95) b++;
            if (a > 96) b++; // LCOV_EXCL_STOP
            switch (a) {
            case 1: break;
            case 2: // pragma: no cover
                b++;
                break;
            case 3: /* casewright: justify: unused */
                return sizeof "// pragma: no cover";
            }
            return b;
        }
        int unused(int a) /* pragma: no cover */
        { return a && a > 1; }
        /* GCOVR_EXCL_START */
        int main(void) { return f(1, 0); }
    """)
    assert [decision.extent.line for decision in file.decisions] == [7, 13, 17]
    assert lines(file) == [6, 10, 17]
    assert [(s.lines.start, s.reason) for s in file.statements if s.status == "justified"] == [
        (14, "the sensor stops at 90"),
        (24, "unused"),
    ]
    assert by_line(file.cases) == {18: ["missing"], 19: ["covered"], 23: ["justified"]}
    assert [function.name for function in file.functions] == ["f", "main"]
    [error] = casewright.report().diagnostics
    assert (error.severity, error.code, error.place.line) == ("error", "pragma", 30)


HEADER = """
    static int check(int a, int b) {
        if (a > 1 || b > 1) return 2;
        return a
    #ifdef STRICT
            && b
    #endif
            && a < 9;
    }
"""


@needs("clang-19")
def test_forms_are_merged_only_where_they_agree():
    main = '#include "check.h"\n#include "types.h"\nint main(void) { return check(A, B); }\n'
    project({"check.h": HEADER, "types.h": "typedef int speed;\n", "m.c": main})
    build("m.c", "-DA=2", "-DB=0", output="one")
    build("m.c", "-DA=1", "-DB=0", output="two", compiler="clang-19")
    build("m.c", "-DA=1", "-DB=1", "-DSTRICT", output="three")
    header, source = casewright.report().files
    assert (header.path, source.path) == ("check.h", "m.c")
    shown = {d.text: (d.form, *d.seen) for d in header.decisions}
    assert shown == {
        "a > 1 || b > 1": ("", "FF", "T-"),
        "a && a < 9": ("form 1 of 2", "TT"),
        "a && b && a < 9": ("form 2 of 2", "TTT"),
    }
    assert [s.form for s in header.statements] == ["", "", "form 1 of 2", "form 2 of 2"]
    assert [(f.form, f.score.covered) for f in header.functions] == [
        ("form 1 of 2", 2),
        ("form 2 of 2", 1),
    ]


def test_the_files_of_a_mixed_project():
    project(
        {
            "app.py": "if __name__:\n    pass\n",
            "ram_test.c": "int bypass(int a) { return a ? 1 : 2; }\n",
            "idle.c": "int idle(int a) { return a; }\n",
            "unbuilt.c": "int unbuilt(void) { return 0; }\n",
            "tests/main.c": "int bypass(int); int main(void) { return bypass(0) + bypass(1); }\n",
            ".coveragerc": "[report]\nexclude_lines = pass\nomit = idle.*\n",
        }
    )
    measure("--source=.", "app.py")
    assert [file.path for file in casewright.report().files] == ["app.py"]
    build("ram_test.c", "idle.c", "tests/main.c")
    result = casewright.report()
    assert [(f.path, f.language, *f.statuses("statements")) for f in result.files] == [
        ("app.py", "python", "covered"),
        ("idle.c", "c", "missing"),
        ("ram_test.c", "c", "covered"),
    ]
    assert result.settings["tests left out"] == "tests/main.c"
    assert [f.path for f in casewright.report("idle.c", "tests").files] == [
        "idle.c",
        "tests/main.c",
    ]
    assert casewright.report(fail_under=50).exit_code == 0

    write("idle.c", "int idle(int a) { return a && a; }\n")
    stale = casewright.report(fail_under=50)
    assert (stale.exit_code, stale.files[1].stale, codes(stale)[0]) == (1, True, "stale")
    assert casewright.report(fail_under=50, omit="idle.c").exit_code == 0


def test_unmeasured_code_meets_no_threshold():
    file = measured(
        """
        int sum(int n) {
        #pragma omp parallel
            { n++; }
            return n;
        }
        int main(void) { return sum(1); }
    """,
        "-fopenmp",
    )
    assert [(code.function, code.lines) for code in file.unmeasured] == [("sum", range(1, 6))]
    assert casewright.report(fail_under="statements=0").exit_code == 1
    assert casewright.report(fail_under="statements=100", only="main").exit_code == 0
    assert casewright.report(fail_under=0, exclude_also=r"int sum\(").exit_code == 0

    problem = LANGUAGE.collect(Path.cwd(), Log())
    recorded = problem.files[write("ui.cpp", "class A {};\n"), data.digest_of(b"class A {};\n")]
    recorded.problems.add("it is C++")
    recorded.formats.add(data.FORMAT)
    problem.write(Path("other"))
    result = casewright.report(data_file="other", fail_under=0, exclude_also=r"int sum\(")
    assert (result.exit_code, result.files[1].unmeasured[0].reason) == (1, "it is C++")


@needs("git")
def test_changed_lines():
    source = "int f(int a) {\n  if (a > 1) return 1;\n  return 0;\n}\nint main(void) { f(0); }\n"
    write("m.c", source)
    git = "git", "-c", "user.name=A", "-c", "user.email=a@example.org"
    for command in ("init -b main", "add m.c", "commit -m first"):
        subprocess.run([*git, *command.split()], check=True, capture_output=True)
    measured(source.replace("return 0", "return a && a < 0"))
    [file] = casewright.report(compare_branch="main").files
    assert ([d.text for d in file.decisions], by_line(file.statements)) == (
        ["a && a < 0"],
        {3: ["covered"]},
    )


def test_a_decision_of_256_conditions():
    pairs = " || ".join(f"AT({n}) && AT({n + 1}) > ZERO" for n in range(0, 256, 2))
    file = measured(f"""
        #define AT(n) (v[n])
        #define ZERO 0
        int v[256];
        int f(void) {{ return {pairs}; }}
        int main(void) {{ f(); v[254] = v[255] = 1; return f(); }}
    """)
    assert [c.text for c in file.decisions[0].conditions[-2:]] == ["AT(254)", "AT(255) > ZERO"]
    for criterion in file.decisions[0].criteria.values():
        assert [n for n, status in enumerate(criterion.statuses) if status == "covered"] == [254]
        assert {gap.condition for gap in criterion.wanted} == {*range(256)} - {254}


def test_paths_without_cuts_follow_jumps():
    tests = " ".join(f"if (v[{n}]) v[0]++;" for n in range(12))
    file = measured(f"""
        int cut(int *v) {{
            if (*v) {{ if (v[1]) goto out; {tests} }}
            v[0]++;
        out:
            return *v;
        }}
        int again(int n) {{ n++; top: if (n--) goto top; return n; }}
        int main(void) {{ return again(1); }}
    """)
    assert [function.uncut for function in file.functions] == [1 + 1 + 2**12, None, None]
    assert any("block left by `goto out`" in path.text for path in file.functions[0].paths)


@pytest.mark.parametrize("combined", [False, True])
@pytest.mark.parametrize("edited", ["step.def", "limits/top.h"])
def test_editing_an_included_file_makes_its_includer_stale(edited, combined):
    source = '#include "limits/top.h"\nint main(int n) {\n#include "step.def"\nreturn n > TOP; }\n'
    project({"m.c": source, "step.def": "if (n) n++;\n", "limits/top.h": "enum { TOP = 9 };\n"})
    build("m.c")
    if combined:
        casewright.combine()
        shutil.rmtree(".casewright-c")
    assert not casewright.report().files[0].stale
    Path(edited).write_text(Path(edited).read_text().replace("9", "1").replace("++", "--"))
    result = casewright.report()
    [file] = result.files
    assert (file.stale, file.statements, len(file.unmeasured)) == (True, (), 1)
    assert any(each.message.startswith(edited) for each in result.diagnostics)


@pytest.mark.parametrize("combined", [False, True])
def test_runs_with_an_older_constant_do_not_count_after_a_new_build(combined):
    source = '#include "top.h"\nint main(int n) { return n > TOP ? 1 : 0; }\n'
    for top in (0, 9):
        project({"m.c": source, "top.h": f"enum {{ TOP = {top} }};\n"})
        build("m.c")
        if combined and not top:
            casewright.combine()
    assert [*casewright.report().files[0].decisions[0].seen] == ["F"]


def test_a_constant_switch_rules_out_its_other_cases():
    file = measured(
        """int main(int n) {
        switch (sizeof(char) + 1) {
        case 0: n++;
        case 1:
        case 2: n++;
        case 3: n++; break;
        case 4: n++;
        again: n--; break;
        case 5: n++;
        }
        if (n == 99) goto again;
        if (n == 98) switch (1) { case 1: n++; }
        return 0; }
        """
    )
    never = ["infeasible"]
    assert by_line(file.cases) == {
        **dict.fromkeys((2, 3, 4, 6, 7, 9), never),
        5: ["covered"],
        12: ["missing", "missing"],
    }
    statements = by_line(file.statements)
    assert [statements[line] for line in (3, 7, 9)] == [never] * 3
    assert (statements[6], statements[8]) == (["covered"] * 2, ["missing"] * 2)
    for path in file.functions[0].paths:
        if re.search("case [0345]|no case matches.*99", path.text):
            assert path.status == "infeasible"
        elif "case 1" in path.text:
            assert path.status != "infeasible"


@pytest.mark.slow
def test_a_thousand_else_ifs_are_measured_and_stored():
    chain = "else ".join(f"if (n == {n}) n = 0;\n" for n in range(1000, 0, -1))
    project({"m.c": f"int main(int n) {{\n{chain}return n; }}\n"})
    build("m.c")
    casewright.combine()
    [file] = casewright.report(data_file="./.casewright").files
    assert [[*decision.seen] for decision in file.decisions] == [["F"]] * 999 + [["T"]]


def test_a_line_that_ran_in_part_does_not_look_covered():
    measured("void exit(int);\nint main(int n) {\nfor (;; n++) if (n > 1) { exit(0); n++; }\n}\n")
    for name in ("r.json", "r.info"):
        casewright.write(casewright.report(), name)
    statements = json.loads(Path("r.json").read_text())["files"][0]["statements"]
    assert (statements["covered"], statements["missing"]) == ([], [3])
    assert "BRDA:3,1,1,0" in Path("r.info").read_text()


@pytest.mark.parametrize("criterion", ["masking", "pc"])
def test_a_decision_that_a_constant_settles_first_asks_for_no_test(criterion):
    measured("int main(int n, char **v) { if (0 && n) n++; if (1 || n) n++; return 0; }")
    result = casewright.report(criterion=criterion)
    assert [result.total(measure).total for measure in ("decisions", "conditions")] == [0, 0]


@pytest.mark.parametrize("damage", [{"blocks": 3}, {"text": ""}, {"line": None}])
def test_a_damaged_tree_is_an_error(damage):
    stored = ROOT / "tests" / "stored" / "c-data-1"
    shutil.copy(stored / "gate.c", ".")
    document = json.loads((stored / "combined.json").read_text())
    next(iter(document["files"][0]["outlines"].values())).update(damage)
    Path(".casewright").write_text(json.dumps(document))
    result = casewright.report()
    assert (codes(result), result.exit_code) == (["data"], 2)


def test_sources_that_were_never_built_are_named():
    code = "int f(void) /* does nothing */\n{ return 0; }\n"
    others = ("src/drivers/adc.c", "src/vendor/hal.c", "src/test_adc.c", "tools/flash.c")
    project({"src/app/m.c": "int main(void) { return 0; }", "src/table.c": "int t[] = {1};"})
    project(dict.fromkeys(others, code))
    build("src/app/m.c")
    [warning] = casewright.report(omit="vendor").diagnostics
    assert warning.message == "no code was measured in src/drivers/adc.c, so the totals lack it"
    assert codes(casewright.report("src/app")) == []
    gates = (casewright.report(path, fail_under={"statements": 100}) for path in ("src/app", "src"))
    assert [gate.exit_code for gate in gates] == [0, 1]


def test_a_function_with_a_jump_into_a_dead_loop_is_reported():
    file = measured("""int main(int a) {
        for (; 0; ) { in: a++; if (a) continue; a--; }
        if (a == 77) goto in;
        if (1) { if (a) goto out; return 1; }
        out: switch (1) { case 0: a = 1; case 1: if (a) break; default: a = 3; }
        return 0; }
        """)
    assert by_line(file.statements)[2] == ["covered"] + ["missing"] * 4


def test_appending_runs_with_another_version_of_a_header_is_pointed_out():
    source = '#include "top.h"\nint main(int n) { return n > TOP ? 1 : 0; }\n'
    for top in (0, 9):
        project({"m.c": source, "top.h": f"enum {{ TOP = {top} }};\n"})
        build("m.c")
        casewright.combine(append=True)
    [warning] = casewright.report().diagnostics
    assert "different versions of top.h" in warning.message
