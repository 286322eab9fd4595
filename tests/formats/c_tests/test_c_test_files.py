"""Files of C tests: they build without warnings, pass on the code, and fail when it changes."""

import math
import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest

from casewright.formats.c_tests import NamedTest, case_of, file_text
from casewright.formats.c_tests.descriptions import describe
from casewright.model.c_scripts import (
    RESULT,
    Address,
    AnyAddress,
    CCall,
    Check,
    CObject,
    CScript,
    EarlierResult,
    Forwarded,
    FunctionAddress,
    Input,
    Reply,
    Stub,
    StubCall,
    Text,
    UnionValue,
)
from casewright.model.c_sources import CTest
from casewright.model.c_types import ArrayType
from casewright.sources.c.building.tested_source import source_of
from casewright.sources.c.building.unit import read_unit

from support.c_programs import needs, needs_cc

pytestmark = [needs_cc, pytest.mark.usefixtures("folder")]

AWKWARD = Path(__file__).with_name("awkward.c")
WARNINGS = ["-Wall", "-Wextra", "-Werror", "-Wno-builtin-declaration-mismatch"]
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
UNITY = Path(os.environ.get("UNITY", ""), "src")


def source_in(text, name="unit.c", flags=()):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)
    return source_of(read_unit(Path(name).absolute(), flags=flags))


def call(source, function, *values, gives=..., checks=(), **more):
    type, names, _ = source.functions[function]
    arguments = tuple(map(Input, names, type.parameters, values))
    result = () if gives is ... else (Check(RESULT, type.result, gives),)
    return CCall(function, type, arguments, checks=(*result, *checks), **more)


def single(source, function, *values, objects=(), **more):
    return CScript((call(source, function, *values, **more),), tuple(objects), stub_calls=())


def build(source, scripts, *options, compiler="cc", path="test.c", framework="none"):
    tests = [NamedTest(name, script) for name, script in scripts.items()]
    Path(path).write_text(text := file_text(source, tests, Path(path), framework))
    done = subprocess.run([compiler, *options, path, "-lm"], capture_output=True, text=True)
    assert not done.returncode, done.stderr
    return text


def run(*arguments):
    done = subprocess.run(["./a.out", *arguments], capture_output=True, text=True)
    return done.returncode, done.stdout


def awkward_scripts(source):
    def parameter(function, position=0):
        return source.functions[function].type.parameters[position]

    def stub(name, *replies, **more):
        return Stub(name, source.functions[name].type, "missing", replies, **more)

    def assigned(**values):
        return tuple(Input(name, source.variables[name], each) for name, each in values.items())

    motor_type, limits = source.variables["spare"], parameter("flipped")
    node, byte, short = (
        parameter("ring").target,
        parameter("sensor_read"),
        limits.layout.members[0].type,
    )
    notify = motor_type.layout.members[-1].type.target
    integer, text = notify.parameters
    value = 65, (-3, 9), UnionValue(1, 1.5), (1, 0, 5), (*b'a"??/',), ((), (0, 7))
    motor = CObject("motor", motor_type, (*value, FunctionAddress("notify")))
    out = CObject("expected", ArrayType(size=4, element=byte, length=4), ())
    frame = ArrayType(size=2, element=byte, length=2)

    def polling(last, total, gives):
        written = Reply(2, ((1, ((1, last),)),))
        sent = (
            Check("argument1", frame, (0x55, total)),
            Check("argument3", parameter("bus_send", 2), Address("device")),
        )
        reading = (
            Check("argument1", byte, 3),
            Check("argument2", parameter("width"), AnyAddress.NOT_NULL),
        )
        calls = [StubCall("default_limits", ()), *[StubCall("sensor_read", reading)] * 4]
        calls += [
            StubCall("bus_send", sent),
            StubCall("trace", (Check("argument1", text, Text(b"sum %d")),)),
        ]
        calls += [StubCall("panic", (Check("argument1", integer, last),))] * (last < 0)
        stubs = (
            stub("sensor_read", written, otherwise=Reply(1)),
            stub("default_limits", Reply((1, 2))),
        )
        return CScript((call(source, "poll_sensor", 4, gives=gives),), (), stubs, tuple(calls))

    return {
        "main": single(source, "main", gives=6),
        "main again": single(source, "main", gives=6),
        "repeated": single(source, "main", gives=305, repeats=300),
        "least": single(source, "same", -(2**63), gives=-(2**63)),
        "nan": single(source, "same_float", math.nan, gives=math.nan),
        "infinite": single(source, "same_double", -math.inf, gives=-math.inf),
        "enumerator": single(source, "next_mode", 0, gives=4),
        "member": single(
            source, "width", Address("motor", 2), gives=12, objects=[replace(motor, value=value)]
        ),
        "global": single(
            source, "width", Address("spare", 2), gives=12, assignments=assigned(spare=value)
        ),
        "unnamed": single(
            source,
            "reveal",
            Address("of"),
            gives=7,
            objects=[CObject("of", parameter("reveal").target, (7,))],
        ),
        "cycle": single(
            source,
            "ring",
            Address("a"),
            gives=1,
            objects=[
                CObject("a", node, (Address("b"), 1)),
                CObject("b", node, (Address("a"), 2), "heap"),
            ],
        ),
        "variables": single(
            source,
            "tuned",
            gives=15,
            assignments=assigned(tuning=(1, (0, 0, 2)), history=(1, 2, 3, 4, 5, 6, 7, 4), ticks=8),
        ),
        "restored": single(source, "tuned", gives=0),
        "string": single(
            source,
            "name_of",
            Address("motor"),
            gives=Text(b'a"??/'),
            objects=[replace(motor, value=value, storage="heap")],
        ),
        "by value": single(
            source,
            "flipped",
            (1, -32768),
            checks=[Check(f"{RESULT}.min", short, -32768), Check(f"{RESULT}.max", short, 1)],
        ),
        "earlier result": CScript(
            (
                call(source, "limits_of", Address("motor"), gives=Address("motor", 2)),
                call(source, "width", EarlierResult(0), gives=12),
            ),
            (replace(motor, value=value),),
        ),
        "callback": CScript(
            (
                call(
                    source,
                    "start",
                    Address("motor"),
                    Address("expected"),
                    checks=[Check("expected", out.type, (5, 0, 7))],
                ),
            ),
            (motor, out),
            (Stub("notify", notify, "callback"),),
            (
                StubCall(
                    "notify",
                    (
                        Check("argument1", integer, 65),
                        Check("argument2", text, Address("motor", 16)),
                    ),
                ),
            ),
        ),
        "stubs": polling(9, 5, gives=9),
        "never returns": polling(-1, 5, gives=...),
        "unchecked calls": replace(polling(9, 5, gives=9), stub_calls=None),
    }


@pytest.fixture(scope="module")
def awkward():
    source = source_of(read_unit(AWKWARD))
    return source, awkward_scripts(source)


@pytest.mark.parametrize(
    "compiler, options",
    [
        ("cc", ["-O2", *WARNINGS]),
        pytest.param("cc", [*SANITIZERS, *WARNINGS], marks=pytest.mark.slow),
        pytest.param(
            "clang-19", [*SANITIZERS, *WARNINGS[:3]], marks=[needs("clang-19"), pytest.mark.slow]
        ),
        pytest.param("tcc", [], marks=needs("tcc")),
    ],
)
def test_every_kind_of_value_and_stub_builds_without_warnings_and_passes(
    awkward, compiler, options
):
    source, scripts = awkward
    build(source, scripts, *options, compiler=compiler)
    assert run() == (0, "".join(f"{name} ... ok\n" for name in scripts) + "20 of 20 tests passed\n")


def test_values_are_written_as_an_engineer_would(awkward):
    text = file_text(awkward[0], [*map(NamedTest, awkward[1], awkward[1].values())], Path("t.c"))
    for wanted in (
        "CHECK_INT(INT64_MIN, same(INT64_MIN));",
        "CHECK_UINT(RUN, next_mode(IDLE));",
        "width(&motor.limits)",
        ".limits = {.min = -3, .max = 9},",
        r'.name = "a\"?\?/",',
        "EXPECT_CALLS(3, sensor_read, .channel = 3, ",
        "for (int i = 0; i < 299; i++) {",
    ):
        assert wanted in text
    assert "check_hex" not in text
    assert max(map(len, text.splitlines())) <= 100


def test_a_failure_gives_the_test_the_line_and_both_values(awkward):
    source, scripts = awkward
    stubs, callback = scripts["stubs"], scripts["callback"]
    first, *others = stubs.stub_calls
    code = callback.stub_calls[0].arguments[0]._replace(expected=66)
    bytes = callback.calls[0].checks[0]._replace(expected=(5, 0, 8))
    wrong = {
        "value": single(source, "same", 3, gives=4),
        "zero": single(source, "same_float", 0.0, gives=-0.0),
        "element": replace(callback, calls=(replace(callback.calls[0], checks=(bytes,)),)),
        "argument": replace(callback, stub_calls=(StubCall("notify", (code,)),)),
        "absent": replace(stubs, stub_calls=(first, *others, first)),
        "extra": replace(callback, stub_calls=()),
        "order": replace(stubs, stub_calls=(*others, first)),
    }
    lines = build(source, wrong).splitlines()

    def failure(name):
        status, printed = run(name)
        heading, explanation, _ = printed.splitlines()
        assert (status, heading) == (1, f"{name} ... FAILED")
        _, line, message = explanation.split(":", 2)
        return lines[int(line) - 1].strip(), message.strip()

    assert failure("value") == ("CHECK_INT(4, same(3));", "same(3) is 3, expected 4")
    assert failure("zero")[1] == "same_float(0.0f) is 0, expected -0"
    assert failure("element")[1].endswith("[2] is 7, expected 8")
    line, message = failure("argument")
    assert line.startswith("EXPECT_CALL(notify_stub,") and message == "argument1 is 65, expected 66"
    assert failure("absent")[1] == "default_limits did not get this call"
    assert failure("extra")[1] == "notify_stub got a call that was not expected"
    assert failure("order")[1] == "default_limits was called before sensor_read"
    assert run()[1].endswith("0 of 7 tests passed\n")
    assert run("unknown") == (2, "No test has that name.\n")


COUNTER = """#include <stdlib.h>
int count(int stop) { static int calls; if (stop == 1) abort(); if (stop) exit(0); return ++calls; }
unsigned status(void) { return *(volatile unsigned *)0x40001004u & 0xFF00u; }
"""


def test_static_locals_and_registers_start_afresh_and_a_crash_is_named():
    source = source_in(COUNTER)
    register = CObject("word", source.functions["status"].type.result, 0x1234, 0x40001004)
    scripts = {
        name: single(source, "count", stop, gives=1)
        for name, stop in zip("abcd", (0, 1, 2, 0), strict=True)
    }
    scripts["e"] = single(source, "status", gives=0x1200, objects=[register])
    build(source, scripts, "-std=c99", "-pedantic", *WARNINGS)
    assert run() == (
        1,
        "a ... ok\nb ... FAILED\n    b crashed with signal 6\n"
        "c ... FAILED\n    c ended with status 0\nd ... ok\ne ... ok\n3 of 5 tests passed\n",
    )
    build(source, scripts, "-DCAN_FORK=0", *WARNINGS)
    assert run()[0] == 1 and run("d") == (0, "d ... ok\n1 of 1 tests passed\n")
    build(source, scripts, "-DCAN_FORK=0", '-DONLY_TEST="d"')
    assert run() == (0, "d ... ok\n1 of 1 tests passed\n")


def test_a_library_function_is_replaced_only_in_the_tests_that_stub_it():
    source = source_in(
        "#include <stdlib.h>\nstruct hooks { int malloc; } hooks;\n"
        "int both(void) { void *a = malloc(1), *b = malloc(1); return !a + 2 * !b + hooks.malloc; }"
    )
    type = source.functions["malloc"].type
    stub = Stub("malloc", type, "library", (Reply(Forwarded.RESULT),), Reply(None), "malloc")
    hooks = (Input("hooks", source.variables["hooks"], (8,)),)
    scripts = {
        "fails": replace(single(source, "both", gives=10, assignments=hooks), stubs=(stub,)),
        "real": single(source, "both", gives=0),
    }
    build(source, scripts, "-fsanitize=address", *WARNINGS)
    assert run()[0] == 0


def test_the_file_builds_in_c89_with_the_macros_of_the_source_from_another_folder():
    text = (
        "#ifndef OFF\nint calls;\ndouble scaled(double x) { return SCALE(x) * ++calls; }\n#endif\n"
    )
    source = source_in(text, "a *dir/unit.c", ["-std=c89", "-DSCALE(x)=2*x", "-DOFF", "-UOFF"])
    scripts = {
        "*/ ??/ \\": single(source, "scaled", 1.0, gives=20.0, repeats=10),
        "nan": single(source, "scaled", math.nan, gives=math.nan),
    }
    Path("tests").mkdir()
    text = build(source, scripts, "-std=c89", *WARNINGS, path="tests/test.c")
    assert '#include "../a *dir/unit.c"' in text and "cc -std=c89 test.c -lm" in text
    assert run()[0] == 0


@pytest.mark.parametrize("name", ["what??/unit.c", 'a "b"/unit.c', "back\\slash/größe.c"])
def test_the_path_of_the_source_stays_text(name):
    source = source_in("int one(void) { return 1; }", name)
    build(source, {"one": single(source, "one", gives=1)}, "-trigraphs", *WARNINGS)
    assert run()[0] == 0


def test_the_bytes_of_a_union_beside_a_small_member_are_zero():
    source = source_in(
        "union word { unsigned char low; unsigned long all; } get(void);\n"
        "int dirty(void) { volatile char junk[999]; for (int i = 0; i < 999; i++) junk[i] = 9; "
        "return junk[7]; }\n"
        "int is_small(union word a, union word *b) { return (a.all | b->all | get().all) == 7; }"
    )
    word, get = source.functions["is_small"].type.parameters[0], source.functions["get"].type
    small = CScript(
        (call(source, "is_small", UnionValue(0, 1), Address("b"), gives=1),),
        (CObject("b", word, UnionValue(0, 2)),),
        (Stub("get", get, "missing", (Reply(UnionValue(0, 4)),)),),
    )
    text = build(source, {"dirty": single(source, "dirty", gives=9), "small": small}, "-O1")
    assert run()[0] == 0 and text.count("memset(") == 3


def test_a_source_may_have_the_names_of_the_library_and_of_the_helpers():
    source = source_in(
        "typedef unsigned long uint32_t; typedef enum { EOF, SIGINT } FILE;\n"
        "#define status 4\n#define abs(x) (x)\nstatic int wait, run_test;\n"
        "int printf(const char *, ...); static int strcmp(int x) { return x + wait + run_test; }\n"
        'short write(FILE f) { static int n; return printf("") + strcmp(f) + n++ ? -32768 : 0; }'
    )
    script = CScript((call(source, "write", 1, gives=-32768),))
    build(source, {"first": script, "second": script}, *WARNINGS)
    assert run() == (0, "first ... ok\nsecond ... ok\n2 of 2 tests passed\n")


def test_floats_are_written_exactly():
    text = "#include <string.h>\n" + "".join(
        f"unsigned long long bits{n}({type} x)"
        f"{{ unsigned {integer} b; memcpy(&b, &x, sizeof b); return b; }}\n"
        for n, type, integer in ((32, "float", "int"), (64, "double", "long long"))
    )
    source, random, scripts = source_in(text), Random(0), {}
    for size in (32, 64):
        machine = source.functions[f"bits{size}"].type.parameters[0].machine
        edges = 1, 1 << size - 1, machine.last_ordinal, machine.last_ordinal + 1
        for bits in (*edges, *(random.getrandbits(size) for _ in range(40))):
            if not math.isnan(value := machine.decoding(bits)):
                scripts[f"{size} {bits}"] = single(source, f"bits{size}", value, gives=bits)
    build(source, scripts, *WARNINGS)
    assert run()[0] == 0


@pytest.mark.skipif(not (UNITY / "unity.c").exists(), reason="UNITY does not name a copy of Unity")
def test_the_same_tests_run_under_unity(awkward):
    source, scripts = awkward
    options = [*WARNINGS, f"-I{UNITY}", shutil.copy(UNITY / "unity.c", ".")]
    build(
        source, scripts | {"wrong": single(source, "same", 3, gives=4)}, *options, framework="unity"
    )
    status, printed = run()
    assert status == 1 and "wrong:FAIL: Expected 4 Was 3" in printed
    assert "21 Tests 1 Failures" in printed


def test_reports_show_a_case_in_the_notation_of_c(awkward):
    source, scripts = awkward
    stubs = describe(CTest(source, scripts["stubs"]))
    assert stubs.steps == [
        "default_limits gives {.min = 1, .max = 2}",
        "sensor_read gives 2 with *out = {.min = 1, .max = 9}, 1 (3 times)",
        "trace gives 0",
        "poll_sensor(4)",
    ]
    assert stubs.outcome == (
        "9; calls default_limits(), sensor_read(3, not NULL) (4 times), "
        'bus_send({0x55, 0x05}, _, &device), trace("sum %d")'
    )
    sequence = describe(CTest(source, scripts["earlier result"]))
    assert sequence.steps[1:] == ["result1 = limits_of(&motor) -> &motor.limits", "width(result1)"]
    case = case_of(source, scripts["enumerator"])
    assert (case.inputs, case.expected) == ({"mode": "IDLE"}, {"result": "RUN"})
    assert case_of(source, scripts["by value"]).inputs["limits"]["max"] == -32768
