"""Scripts are run on compiled code, observed, run on mutants, and confirmed as written tests."""

import os
import select
import shutil
import signal
import subprocess
import sys
from dataclasses import replace

import pytest

from casewright.model.c_scripts import (
    RESULT,
    Address,
    AnyAddress,
    CCall,
    CObject,
    CScript,
    EarlierResult,
    Forwarded,
    FunctionAddress,
    Input,
    Reply,
    Stub,
    Text,
)
from casewright.model.c_types import ArrayType
from casewright.sources.c.building.unit import read_unit
from casewright.sources.c.synthesis.running import MUTANT_SWITCH, Runner, Unrunnable, confirm
from casewright.sources.c.synthesis.runs import Fault, vector_item

from support.c_programs import needs, needs_cc

pytestmark = [needs_cc, pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")]

SOURCE = """\
#include <assert.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
struct node { struct node *next; char *name; int id; };
struct bits { unsigned on : 1; int trim : 4; float gain; };
extern int limit;
extern int sample(uint16_t *out);
extern void send(const uint8_t *frame, size_t length);
extern void panic(int code) __attribute__((noreturn));
extern int next(void);
int alarms;
static char text[40];

static inline void unused(void) { __asm__("cpsid i"); }
int main(void) { return 7; }
int both(int a, int b) { return a > 3 && b == 0x1234; }
int count(void) { static int calls; return ++calls + limit; }
int word(const char *s) { return strcmp(s, "secret") == 0; }
void raise_if(int hot) { if (hot > 90) alarms++; }
struct bits tuned(struct bits b) { b.trim--; b.gain *= 2; return b; }
int poll(void) { uint16_t v = 0; uint8_t f[2] = {1}; f[1] = sample(&v) + v; send(f, 2); return v; }
int fetch(void) { uint16_t v; sample(&v); return v; }
int apply(int (*f)(int), int v) { return f(v); }
const char *name(int n) { if (n) return "one"; sprintf(text, "n=%d", n); return text; }
struct node *make(const char *s) {
    struct node *n = malloc(sizeof *n);
    if (n) { n->name = strdup(s); n->id = 4; }
    return n;
}
int drop(struct node *n) { int id = n->id; free(n); return id; }
int at(const uint8_t *bytes, int index) { return bytes[index]; }
int add(int a, int b) { return a + b; }
int narrow(double x) { return (int)x; }
int divide(int a, int b) { return a / b; }
int tick(uintptr_t address) { return ++*(volatile uint32_t *)address; }
int deep(unsigned n) { char room[4096]; room[n & 1] = 1; return deep(n + 1) + room[0]; }
int spin(long turns) { long n = 0; while (n != turns) n++; return 1; }
int tested(int set) { int x; if (set) x = 1; return x > 5; }
int returned(int set) { int x; if (set) x = 1; return x; }
int on_heap(void) { uint8_t *p = malloc(1); return (*p & 1) != 0; }
long now(int tests) { return tests ? time(NULL) % 2 == 0 : time(NULL); }
uint32_t where(void) { char b[64]; int n; return (uint32_t)(uintptr_t)b; }
int wide(unsigned v) { return WIDE; }
char *field(char *s) { return strtok(s, ","); }
static int minus(int a, int b) { return a - b; }
int unordered(void) { return minus(next(), next()); }
int nowhere(const char *p) { return p + 0 == NULL; }
int stop(int how) {
    if (how == 1) exit(3);
    if (how == 2) panic(9);
    if (how == 3) abort();
    assert(how != 4);
    return how;
}
int touch(int how, const char *path) {
    if (how == 1) return fopen(path, "w") != NULL;
    if (how == 2) return fork();
    if (how == 3) return getchar();
    if (how == 4) for (int fd = 0; fd < 1024; fd++) close(fd);
    return printf("to no one") > 0;
}
int first(int n, ...) { va_list v; va_start(v, n); n = va_arg(v, int); va_end(v); return n; }
int assumed(int speed) { return speed > 100; }
""".replace("WIDE", " && ".join(f"(v & {1 << 2 * n} || v & {2 << 2 * n})" for n in range(11)))


class Subject:
    """The source above, with short ways to write its scripts."""

    def __init__(self, folder, *arguments):
        (path := folder / "subject.c").write_text(SOURCE)
        self.unit = read_unit(path, *arguments, assumptions=["speed < 200"])
        self.procedures = self.unit.program.procedures

    def call(self, function, *values, **more):
        procedure = self.procedures[function]
        pairs = zip(procedure.parameters, values, strict=True)
        arguments = tuple(Input(each.name, each.type, value) for each, value in pairs)
        return CCall(function, procedure.type, arguments, **more)

    def script(self, function, *values, **more):
        """Bytes among the values become an object."""
        objects, types = [], self.procedures[function].type.parameters
        for value, type in zip(values, types, strict=True):
            if isinstance(value, bytes):
                array = ArrayType(size=len(value), element=type.target, length=len(value))
                objects.append(CObject("data", array, tuple(value)))
        values = [Address("data") if isinstance(each, bytes) else each for each in values]
        return CScript((self.call(function, *values),), **{"objects": tuple(objects)} | more)

    def stub(self, name, *replies, kind="missing", **more):
        return Stub(name, self.procedures[name].type, kind, replies, **more)

    def register(self, address, value):
        word = self.procedures["add"].type.result
        return self.script("tick", address, objects=(CObject("reg", word, value, address),))


@pytest.fixture(scope="module")
def subject(tmp_path_factory):
    return Subject(tmp_path_factory.mktemp("running"))


@pytest.fixture(scope="module")
def runner(subject):
    with Runner(subject.unit) as runner:
        yield runner


def checks(observed):
    assert not isinstance(observed, Fault), observed
    found = observed.calls[-1].checks
    return {check.expression.replace(RESULT, "result"): check.expected for check in found}


def line_of(text):
    return SOURCE[: SOURCE.index(text)].count("\n") + 1


def test_a_run_gives_its_vectors_and_what_it_compared(subject, runner):
    run = runner.run(subject.script("both", 4, 9))
    assert {item for item in run.coverage if item.kind == "vector"} == {
        vector_item("both", 0, "TF")
    }
    assert {0x1234, 9} in [{each.left, each.right} for each in run.comparisons]
    assert [*runner.run(subject.script("word", b"abc\0")).compared_bytes] == [(b"abc", b"secret")]


def test_a_decision_with_too_many_vectors_for_flags_gives_them_too(subject, runner):
    for value, marks in (0b1001, "T-FTFF"), (0b0110, "FTT-FF"):
        coverage = runner.run(subject.script("wide", value)).coverage
        assert [item.what for item in coverage if item.kind == "vector"] == [marks.ljust(22, "-")]


def test_each_run_starts_as_the_program_does(subject, runner):
    limit = Input("limit", subject.procedures["add"].type.result, 100)
    often = CScript((subject.call("count", assignments=(limit,), repeats=5),))
    assert checks(runner.observed(often)) == {"result": 105}
    assert checks(runner.observed(subject.script("count"))) == {"result": 1}
    assert runner.run(often).state != runner.run(subject.script("count")).state


def test_the_state_of_the_library_is_restored_too(subject, runner):
    assert not runner.run(subject.script("field", b"a,b\0")).fault
    assert runner.run(subject.script("field", None)).fault.kind == "null-dereference"


def test_a_batch_gives_what_single_runs_do(subject, runner):
    scripts = [subject.script("divide", 6, n % 3) for n in range(300)]
    assert runner.run_all(scripts) == [*map(runner.run, scripts)]


@pytest.mark.parametrize(
    ("call", "kind", "code"),
    [
        (("at", b"abc", 3), "heap-buffer-overflow", "bytes[index]"),
        (("add", 2**31 - 1, 1), "signed-integer-overflow", "a + b"),
        (("narrow", 1e30), "float-cast-overflow", "(int)x"),
        (("divide", 1, 0), "integer-divide-by-zero", "a / b"),
        (("apply", None, 1), "null-dereference", "f(v)"),
        (("drop", b"\0" * 24), "bad-free", "free(n)"),
        (("deep", 0), "stack-overflow", "deep(n + 1)"),
        (("spin", -1), "timeout", "n != turns"),
        (("stop", 3), "abort", "abort()"),
        (("stop", 4), "assertion", "assert(how"),
    ],
)
def test_a_fault_has_its_kind_and_line(subject, runner, call, kind, code):
    script = subject.script(*call)
    if call[0] == "drop":
        node = subject.procedures["drop"].type.parameters[0].target
        script = replace(script, objects=(CObject("data", node, ()),))
    quick, sanitized = runner.run(script).fault, runner.sanitized(script).fault
    assert (quick.file, quick.line) == (str(subject.unit.path), line_of(code))
    assert quick.is_defect == (call[0] != "stop")
    if runner.has_sanitizers:
        assert (sanitized.kind, sanitized.line) == (kind, line_of(code))
    assert not runner.run(subject.script("add", 1, 2)).fault


def test_a_long_loop_is_not_taken_for_an_endless_one(subject, runner):
    assert not runner.run(subject.script("spin", 300_000)).fault


@pytest.mark.parametrize("call", [("tested", 0), ("returned", 0), ("on_heap",)])
def test_a_use_of_uninitialised_memory_is_no_test(subject, runner, call):
    assert runner.observed(subject.script(*call)).kind == "uninitialised-value"


def test_a_comparison_of_uninitialised_memory_has_its_line(subject, runner):
    assert runner.observed(subject.script("tested", 0)).line == line_of("x > 5")
    assert checks(runner.observed(subject.script("tested", 1))) == {"result": 0}


def test_a_variadic_function_may_read_only_what_it_is_given(subject, runner):
    call = subject.call("first", 5)
    assert runner.observed(CScript((call,))).kind == "invalid-script"
    given = replace(call, arguments=call.arguments * 2)
    assert checks(runner.observed(CScript((given,)))) == {"result": 5}


def test_what_depends_on_the_time_is_not_checked(subject, runner):
    assert checks(runner.observed(subject.script("now", 0))) == {}
    assert runner.observed(subject.script("now", 1)).kind == "unrepeatable"


def test_an_address_as_a_number_is_neither_checked_nor_a_fault(subject, runner):
    assert checks(runner.observed(subject.script("where"))) == {} or not runner.has_sanitizers


@needs("clang-19")
def test_clang_gives_a_second_opinion(subject, runner):
    assert runner.observed(subject.script("nowhere", None)).kind == "nullptr-with-offset"
    script = subject.script("unordered", stubs=(subject.stub("next", Reply(1), Reply(5)),))
    is_gcc = subject.unit.profile.family == "gcc"
    assert ("result" not in checks(runner.observed(script))) == is_gcc


def test_results_are_checked_through_their_pointers(subject, runner):
    assert checks(runner.observed(subject.script("main"))) == {"result": 7}
    assert checks(runner.observed(subject.script("name", 1))) == {"result": Text(b"one")}
    in_static = {"result": Address("text"), "text": Text(b"n=0")}
    assert checks(runner.observed(subject.script("name", 0))) == in_static
    tuned = {"result.on": 1, "result.trim": -4, "result.gain": 3.0}
    assert checks(runner.observed(subject.script("tuned", (1, -3, 1.5)))) == tuned
    without_next = {"result": AnyAddress.NOT_NULL, "result->name": Text(b"x"), "result->id": 4}
    assert checks(runner.observed(subject.script("make", b"x\0"))) == without_next


def test_a_variable_is_checked_if_the_function_could_have_changed_it(subject, runner):
    assert checks(runner.observed(subject.script("raise_if", 91))) == {"alarms": 1}
    assert checks(runner.observed(subject.script("raise_if", 90))) == {"alarms": 0}
    assert checks(runner.observed(subject.script("add", 1, 2))) == {"result": 3}


def test_stubs_reply_and_their_calls_are_recorded(subject, runner):
    script = subject.script("poll", stubs=(subject.stub("sample", Reply(2, ((0, (40,)),))),))
    observed = runner.observed(script)
    assert checks(observed) == {"result": 40}
    calls = [(name, [each.expected for each in given]) for name, given in observed.stub_calls]
    assert calls == [("sample", []), ("send", [(1, 42), 2])]
    assert dict(runner.run(script).stub_counts) == {"sample": 1, "send": 1}


def test_a_stub_that_writes_too_much_is_no_defect_of_the_code(subject, runner):
    script = subject.script("poll", stubs=(subject.stub("sample", Reply(0, ((0, (1, 2)),))),))
    assert not runner.has_sanitizers or runner.sanitized(script).fault.kind == "invalid-script"


def test_nor_is_one_that_writes_too_little(subject, runner):
    assert runner.observed(subject.script("fetch")).kind == "invalid-script"


def test_an_allocation_can_fail(subject, runner):
    def made(result):
        malloc = subject.stub("malloc", Reply(result), kind="library", forwards_to="malloc")
        return checks(runner.observed(subject.script("make", b"\0", stubs=(malloc,))))["result"]

    assert (made(None), made(Forwarded.RESULT)) == (None, AnyAddress.NOT_NULL)


def test_a_register_is_mapped_and_a_fault_gives_its_address(subject, runner):
    assert runner.run(subject.script("tick", 0x40021004)).fault.address == 0x40021004
    for address in 0x40021004, 0xE000E010:
        assert checks(runner.observed(subject.register(address, 6))) == {"result": 7, "reg": 7}
    assert runner.run(subject.script("tick", 0x40021004)).fault.kind == "invalid-address"
    assert runner.run(subject.register(0x100, 0)).fault.kind == "invalid-script"


@pytest.mark.parametrize(("how", "function", "argument"), [(1, "exit", 3), (2, "panic", 9)])
def test_a_call_that_never_returns_ends_the_test(subject, runner, how, function, argument):
    script = CScript((subject.call("stop", how), subject.call("main")))
    run, observed = runner.run(script), runner.observed(script)
    assert (run.fault, run.ended_by, len(observed.calls)) == (None, function, 1)
    [(name, [check])] = observed.stub_calls
    assert (name, check.expected) == (function, argument)


def test_a_script_that_breaks_a_precondition_is_rejected(subject, runner):
    assert runner.run(subject.script("assumed", 200)).fault.kind == "precondition"
    assert not runner.run(subject.script("assumed", 199)).fault


def test_side_effects_are_refused_unless_they_are_allowed(subject, runner, tmp_path):
    path = os.fsencode(tmp_path / "written") + b"\0"
    for how in 1, 2, 3:
        assert runner.run(subject.script("touch", how, path)).fault.kind == "side-effect"
    assert not (tmp_path / "written").exists()
    with Runner(subject.unit, allow_side_effects=True) as allowing:
        assert not allowing.run(subject.script("touch", 1, path)).fault
    assert (tmp_path / "written").exists()


def test_code_that_closes_our_pipes_costs_only_its_own_run(subject, runner):
    runs = runner.run_all([subject.script("touch", how, None) for how in (4, 5)])
    assert [run.fault and run.fault.kind for run in runs] == ["crash", None]


def test_a_mutant_is_killed_if_a_check_fails_or_it_does_not_finish(subject, runner):
    changes = {
        "hot > 90": f"hot > ({MUTANT_SWITCH} == 1 ? 89 : {MUTANT_SWITCH} == 2 ? 9 : 90)",
        "n != turns": f"({MUTANT_SWITCH} == 3 || n != turns)",
        "send(f, 2)": f"send(f, 2 - ({MUTANT_SWITCH} == 4))",
    }
    text = subject.unit.preprocessed.text
    for old, new in changes.items():
        text = text.replace(old, new)
    variant = runner.variant(text)
    calls = ("raise_if", 90), ("raise_if", 50), ("raise_if", 0), ("spin", 3), ("poll",)
    killed = [variant.killed(subject.script(*call), [1, 2, 3, 4]) for call in calls]
    assert killed == [[1, 2], [2], [], [3], [4]]


def passing_scripts(subject):
    callback = subject.procedures["apply"].type.parameters[0].target
    made = subject.script("make", b"x\0")
    failing = subject.stub("malloc", Reply(None), kind="library", forwards_to="malloc")
    return [
        subject.script("both", 4, 0x1234),
        subject.script("wide", 0b1001),
        subject.script("main"),
        subject.script("count"),
        subject.script("stop", 1),
        subject.script("poll"),
        subject.script("apply", FunctionAddress("f"), 1, stubs=(Stub("f", callback, "callback"),)),
        replace(made, calls=(*made.calls, subject.call("drop", EarlierResult(0)))),
        replace(made, stubs=(failing,)),
        subject.register(0x40021004, 6),
        subject.register(0xE000E010, 6),
    ]


def test_a_written_test_covers_what_its_script_does(subject, runner):
    scripts = [*map(runner.observed, passing_scripts(subject))]
    assert confirm(subject.unit, scripts) == [run.coverage for run in runner.run_all(scripts)]


@pytest.mark.slow
def test_a_test_that_fails_or_does_not_compile_loses_no_other(subject, runner):
    good = runner.observed(subject.script("add", 1, 2))
    [call], [check] = good.calls, good.calls[0].checks

    def with_check(**changes):
        return replace(good, calls=(replace(call, checks=(check._replace(**changes),)),))

    scripts = [with_check(expected=4), good, with_check(expression=f"{RESULT}.no_member")]
    wrong, covered, broken = confirm(subject.unit, scripts)
    assert (wrong.kind, broken.kind) == ("failed-check", "compile-error")
    assert wrong.message.replace("( ", "(") == "add(1, 2) is 3, expected 4"
    assert covered == runner.run(good).coverage


@pytest.mark.slow
@needs("clang-19")
def test_clang_can_be_the_compiler(tmp_path):
    subject = Subject(tmp_path, ["clang-19"])
    with Runner(subject.unit) as runner:
        scripts = [*map(runner.observed, passing_scripts(subject))]
        assert confirm(subject.unit, scripts) == [run.coverage for run in runner.run_all(scripts)]


def test_a_cross_compiler_is_refused(tmp_path):
    if not shutil.which(compiler := "powerpc-linux-gnu-gcc"):
        pytest.skip(f"needs {compiler}")
    (path := tmp_path / "small.c").write_text("int f(void) { return 0; }\n")
    with pytest.raises(Unrunnable, match=compiler):
        Runner(read_unit(path, [compiler]))


@pytest.mark.slow
def test_no_process_outlives_a_killed_owner(tmp_path):
    (path := tmp_path / "small.c").write_text("int f(void) { return 0; }\n")
    program = f"""if True:
        import pathlib, sys
        from casewright.sources.c.building.unit import read_unit
        from casewright.sources.c.synthesis.running import Runner
        runner = Runner(read_unit(pathlib.Path({str(path)!r})))
        print(runner._quick._process.pid, flush=True)
        sys.stdin.read()"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as owner:
        server = os.pidfd_open(int(owner.stdout.readline()))
        owner.send_signal(signal.SIGKILL)
    assert select.select([server], [], [], 30)[0]
    os.close(server)
