"""A file is read as its build compiles it, and what cannot be read is named with its place."""

import json
import re
import signal
import subprocess
from pathlib import Path

import pytest

import casewright
from casewright.core.diagnostics import Log
from casewright.sources.c.building.command_finder import CommandFinder
from casewright.sources.c.syntax import libclang

from support import run
from support.compiler_driver import cc, write_files

SWITCHED = '#include "config.h"\nint f(int a) { return a && FEATURE; }\n'
FILES = {"src/m.c": SWITCHED, "include/config.h": "#ifndef FEATURE\n#define FEATURE 1\n#endif\n"}


def feature(result):
    """The value that `FEATURE` had."""
    assert not result.diagnostics
    [finding] = result.findings
    return "always true" in finding.message


def database(project, name="build/compile_commands.json", **entry):
    entry = {"directory": str(project / "build"), "file": "../src/m.c"} | entry
    write_files(project, FILES | {name: json.dumps([entry])})


def command_for(source="src/m.c", **options):
    return CommandFinder(options, Log()).command_for(Path(source)).command


def test_an_entry_is_relative_to_its_directory_and_loses_what_has_no_bearing(project):
    flags = "-Wall -Werror -g3 -MD -MT m.o -MF m.o.d --coverage -flto -o m.o -c ../src/m.c"
    database(project, command=f"CCACHE_DIR=x ccache cc @m.rsp -include off.h -O2 {flags}")
    write_files(project, {"build/m.rsp": "-I ../include", "build/off.h": "#define FEATURE 0\n"})
    result = casewright.check("src/m.c")
    assert not feature(result)
    used = "cc -I include -include build/off.h -O2 (from build/compile_commands.json)"
    assert result.settings["flags"] == used
    assert sorted(path.name for path in project.rglob("m.*")) == ["m.c", "m.rsp"]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (
            "-I../include -isystem sdk --sysroot=root",
            "-I{0}/include -isystem {1}/sdk --sysroot={1}/root",
        ),
        (
            "-I- -I=usr -include stdint.h -specs=nano.specs",
            "-I- -I=usr -include stdint.h -specs=nano.specs",
        ),
        ("-Xclang -include-pch -Xclang p.pch -Xclang -include -Xclang p.h", "-include p.h"),
        ("-x c -Wp,-DA -Wp,-MMD,m.d -fsanitize=thread -mthumb -fwrapv", "-Wp,-DA -mthumb -fwrapv"),
    ],
)
def test_flags_hold_in_any_folder(project, words, expected):
    database(project, arguments=["../tools/gcc", *words.split(), "-c", "../src/m.c"])
    command = command_for()
    assert command.compiler == (str(project / "tools/gcc"),)
    assert " ".join(command.flags) == expected.format(project, project / "build")


def test_options_are_added_to_the_build_and_win(project):
    database(project, name="db/any.json", command="cc -I../include -DFEATURE=0 -c ../src/m.c")
    (project / "build").mkdir()
    assert not feature(casewright.check("src/m.c", compile_commands="db/any.json"))
    assert feature(casewright.check("src/m.c", compile_commands="db/any.json", defines="FEATURE"))


def test_the_project_settings_give_flags_from_their_own_folder(project, monkeypatch):
    settings = '[tool.casewright]\ninclude-dir = ["include"]\ndefine = { FEATURE = 0 }\n'
    write_files(project, FILES | {"pyproject.toml": settings + 'compile-commands = "none"\n'})
    assert run("check", "-e", "a and b").exit_code == 0
    monkeypatch.chdir("src")
    output = run("check", "m.c", "--cflags=-std=c99").output
    assert "`FEATURE` is always false" in output
    assert "flags: cc -I../include -DFEATURE=0 -std=c99" in output


def test_a_measured_build_gives_its_flags_after_it_has_moved_and_keeps_no_token(project):
    write_files(project / "old", FILES)
    flags = "-Iinclude", "-DFEATURE=0", '-DTOKEN="hunter2"', "-Werror"
    with pytest.MonkeyPatch.context() as inside:
        inside.chdir("old")
        assert cc("cc", *flags, "-c", "src/m.c").status == 0
    Path("old").rename("new")
    result = casewright.check("new/src/m.c")
    assert not feature(result)
    assert result.settings["flags"] == "cc -Inew/include -DFEATURE=0 (from the measured build)"
    assert not any(b"hunter2" in file.read_bytes() for file in Path("new/.casewright-c").iterdir())


def test_reports_show_no_string_of_a_macro(project):
    write_files(project, FILES)
    result = casewright.check("src/m.c", include_dirs="include", defines='KEY="hunter2"')
    assert result.settings["flags"] == "cc -Iinclude -DKEY=…"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[{"file": }]', "1:11: this is not JSON"),
        ("{}", "no list of commands"),
        ('[{"directory": "."}]', "entry 1 names no `file`"),
        ('[{"directory": ".", "file": "m.c"}]', "neither a `command` nor"),
        ('[{"directory": ".", "file": "m.c", "command": "cc \'"}]', "cannot be split"),
        ('[{"directory": ".", "file": "m.c", "command": "cc @gone"}]', "response file gone"),
        ('[{"directory": ".", "file": "m.c", "command": "g++ -c m.c"}]', "as C++"),
        ('[{"directory": ".", "file": "m.c", "command": "cl /c m.c"}]', "MSVC"),
        ('[{"directory": "/ci/job", "file": "m.c", "command": "cc"}]', "from another place"),
    ],
)
def test_a_bad_database_is_refused(project, content, message):
    write_files(project, {"m.c": "int f(void) { return 0; }", "compile_commands.json": content})
    [error] = casewright.check("m.c").diagnostics
    assert (error.severity, message in error.sentence) == ("error", True)


@pytest.mark.parametrize(
    ("name", "text", "options", "expected"),
    [
        ("m.c", '\n#include "hal.h"\n', {}, "m.c:2:10: the header hal.h is not found"),
        ("m.c", "int f(void) {\n  return x;\n}\n", {}, "m.c:2:10: this does not compile"),
        ("m.c", "", {"compiler": "absent-gcc"}, "m.c: the compiler absent-gcc is not found"),
        ("m.c", "", {"cflags": "-mno-such"}, "m.c: the compiler refuses its command"),
        ("m.c", '#line 7 "m.y"\nint f(void) { return 0; }', {}, "m.c:1: a #line directive puts"),
        ("m.h", "", {}, "m.h: a header is not compiled by itself"),
        ("m.cpp", "", {}, "m.cpp: this is C++"),
    ],
)
def test_a_file_that_cannot_be_read_does_not_stop_the_others(
    project, name, text, options, expected
):
    write_files(project, {name: text, "good.c": "int g(void) { return 0; }\n"})
    result = casewright.check(name, "good.c", **options)
    assert result.diagnostics[0].sentence.startswith(expected)
    assert (result.exit_code, result.subjects) == (2, () if options else ("g",))


def test_without_libclang_the_extra_is_named(project, monkeypatch):
    def absent(*_):
        raise libclang.NoLibclang

    write_files(project, {"m.c": "int f(void) { return 0; }\n"})
    monkeypatch.setattr(libclang, "parsed", absent)
    [error] = casewright.check("m.c").diagnostics
    assert (error.code, error.hint) == ("installation", "pip install 'casewright[c]'")


def test_a_folder_gives_its_sources_without_tests_and_no_signal_is_handled(project):
    function = "int {}(void) {{ return 0; }}\n".format
    files = {"src/a.c": "a", "src/deep/b.c": "b", "src/test_a.c": "t", "src/tests/u.c": "u"}
    write_files(project, {name: function(each) for name, each in files.items()})
    before = signal.getsignal(signal.SIGTERM)
    assert casewright.explain("src").subjects == ("a", "b")
    assert casewright.check("src/a.c::a", "src/deep/b.c", only="a").subjects == ("a",)
    assert signal.getsignal(signal.SIGTERM) == before


def test_measured_tests_are_not_replaced_by_those_for_their_gaps(project):
    tests = '#include "m.c"\nint main(void) { return f(); }\n'
    write_files(project, {"m.c": "int f(void) { return 0; }\n", "test_m.c": tests})
    assert cc("cc", "test_m.c").status == 0
    done = run("generate", "m.c", "--keep", ".casewright", "-o", "test_m.c", "--force")
    assert ("may be counting" in done.stderr, Path("test_m.c").read_text()) == (True, tests)


CONFIGURED = """\
int f(struct pair *p) { return p->a > LOW && SCALED(p->a) < HIGH ? 1 + __STDC_HOSTED__ : 0; }
int g(unsigned char a) { return a > HIGH * 100 && a; }
"""
FORCED = {"m.c": CONFIGURED, "pair.h": "struct pair { int a; };\n"}


@pytest.mark.slow
def test_generated_tests_pass_by_their_own_command_with_the_last_value_of_each_macro(project):
    write_files(project, FORCED)
    flags = "-DLOW=1 -DLOW=7 '-DSCALED(x)=x' '-DSCALED(y)=2*y' -Wp,-DHIGH=40 -include pair.h"
    result = casewright.generate("m.c::f", cflags=f"{flags} -ffreestanding")
    assert {str(each.status) for each in result.suites[0].obligations} == {"covered"}
    casewright.write(result, "test_m.c")
    [command] = re.findall("To run all: (.*)", Path("test_m.c").read_text())
    subprocess.run(command, shell=True, check=True)


@pytest.mark.slow
def test_a_measured_file_of_generated_tests_costs_no_proof_and_is_no_other_build(project):
    own = '#include "m.c"\nint main(void) { return g(0); }\n'
    write_files(project, FORCED | {"test_own.c": own})
    flags = "-DLOW=1", "-DSCALED(x)=x", "-DHIGH=9", "-include", "pair.h"
    assert cc("cc", *flags, "test_own.c", "-o", "own").status == 0
    casewright.write(casewright.generate("m.c::g"), "test_gaps.c")
    assert cc("cc", "-O2", "test_gaps.c", "-o", "gaps").status == 0
    subprocess.run(["./gaps"], check=True)
    checked = casewright.check("m.c")
    assert not checked.diagnostics and "-O2" not in checked.settings["flags"]
    report = casewright.report(prove=True)
    assert not report.diagnostics
    assert str(report.files[0].decisions[-1].conditions[0].status) == "infeasible"


def test_the_c_in_a_folder_of_python_is_not_left_out_in_silence(project):
    hidden = {".tools/a.py": "", "env/pyvenv.cfg": "", "env/lib/b.py": ""}
    write_files(project, {"m.c": "int f(int a) { return a; }\n", **hidden})
    result = casewright.check(".")
    assert "flags" in result.settings and not result.diagnostics
    write_files(project, {"tools/flash.py": "def f(a):\n    return a\n"})
    [warning] = casewright.check(".").diagnostics
    assert warning.message == "only its Python files are read, and not its C files"
