"""The harness is inferred from the code, and a search on compiled code finds and shrinks inputs."""

import sys
from random import Random

import pytest

from casewright.coverage.items import goal_of
from casewright.model.c_scripts import Address, EarlierResult, Forwarded
from casewright.sources.c.building.unit import read_unit
from casewright.sources.c.synthesis.harness.builder import Builder
from casewright.sources.c.synthesis.harness.drafts import Draft
from casewright.sources.c.synthesis.harness.harness import Harness
from casewright.sources.c.synthesis.running import Runner
from casewright.sources.c.synthesis.runs import vector_item
from casewright.sources.c.synthesis.search.input_search import InputSearch
from casewright.sources.c.synthesis.search.shrinking import shrunk

from support.c_programs import needs_cc

pytestmark = [needs_cc, pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")]

SOURCE = """\
#include <assert.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
struct ring { uint8_t *data; size_t head, size; };
struct context { int magic; };
struct config { int a, b, c; };
struct box { int secret; };
struct header { uint32_t magic; };
int mode;
static int hidden;
int flash_read(void *into, size_t size);

int total(const int *values, int n) { int s = 0; while (n-- > 0) s ^= *values++; return s; }
int range(const int *begin, const int *end) { while (begin != end && !*begin) begin++; return 0; }
int pack(const char *src, size_t src_len, char *dst, size_t *dst_len) {
    for (size_t i = 0; i < src_len && i < *dst_len; i++) dst[i] = src[i];
    return 0;
}
void hex(const uint8_t *in, size_t n, char *out) {
    for (size_t i = 0; i < n; i++) out[2 * i] = in[i];
}
int slice(const char *all, unsigned from, unsigned n) {
    for (unsigned i = 0; i < n; i++) if (all[from + i] == 'x') return 1;
    return 0;
}
int repeat(const char *name, int count) { return strlen(name) > 3 ? count : 0; }
int peek(struct ring *ring) { return ring->head < ring->size ? ring->data[ring->head] : 0; }
static int unused(int x) { return x; }
static int inner(int x) { return x + mode + hidden; }
int outer(int x) { return inner(x); }

int packet(const uint8_t *buf, size_t len) { return len > 5 && buf[0] == 0xAA && buf[5] == 7; }
int command(const char *line) { return strncmp(line, "set ", 4) == 0 && atoi(line + 4) == 250; }
int handler(void *arg) { return arg && ((struct context *)arg)->magic == 0x1234; }
int ready(void) { return *(volatile uint32_t *)0x40021000u == 0x81 && mode == 3; }
int boot(void) {
    struct header h = {0};
    return flash_read(&h, sizeof h) == 0 && h.magic == 0xCAFEF00D;
}
int twice(int (*read)(void)) { return read() == 7 && read() == 9; }
int tick(int on) { static int count; return on && ++count == 300; }
int no_memory(int x) { return x == 4 && malloc(8) == 0; }
int checked(const struct config *k) {
    assert(k->a == 1717); assert(k->b == 5151);
    return k->c > 9 && k->c < 12;
}
struct box *box_new(void) { static struct box one; return &one; }
int is_ours(struct box *box) { return box && box == box_new(); }
int above(int speed, int other) { return speed > 50 && speed < 90000; }

int too_far(const int *values, unsigned n) {
    for (unsigned i = 0; i <= n; i++) if (values[i]) return 1;
    return 0;
}
int ratio(int a, int b) { if (a > 0) return a / b; return 0; }
int pop(struct ring *ring) { if (ring->size) return ring->data[ring->head++]; return 0; }
"""


@pytest.fixture(scope="module")
def unit(tmp_path_factory):
    (path := tmp_path_factory.mktemp("search") / "unit.c").write_text(SOURCE)
    return read_unit(path)


@pytest.fixture(scope="module")
def harness(unit):
    return Harness(unit.program)


@pytest.fixture(scope="module")
def runner(unit):
    with Runner(unit) as runner:
        yield runner


def bounds(among):
    return {among.fields[at].name: among.fields[by].name for at, by in among.bounds.items()}


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        ("total", {"values": "n"}),
        ("range", {"begin": "end"}),
        ("pack", {"src": "src_len", "dst": "dst_len"}),
        ("hex", {"in": "n"}),
        ("slice", {}),
        ("repeat", {}),
    ],
)
def test_a_buffer_is_bounded_only_by_what_surely_is_its_length(unit, harness, function, expected):
    assert bounds(harness.interface.parameters(unit.program.procedures[function])) == expected


def test_a_member_is_bounded_by_a_size_and_not_by_a_position(unit, harness):
    [pointer] = unit.program.procedures["peek"].type.parameters
    assert bounds(harness.interface.members(pointer.target.layout)) == {"data": "size"}


def test_a_static_function_is_reached_by_its_callers_and_static_data_is_no_input(harness):
    assert harness.entries("unused") == []
    [script] = harness.first_scripts("inner")
    [call] = script.calls
    assert (call.function, [each.name for each in call.assignments]) == ("outer", ["mode"])


def test_random_scripts_keep_their_lengths_true_and_survive_being_read_again(unit, harness):
    for procedure in harness.interface.calls.public:
        for seed in range(8):
            builder = Builder(harness.interface, draft := Draft(), procedure, Random(seed))
            builder.add_call(procedure, 0)
            script = harness.script(harness.draft(harness.script(draft)))
            assert repr(harness.script(harness.draft(script))) == repr(script)
            if procedure.name == "total":
                assert script.objects[0].type.length == max(script.calls[0].arguments[1].value, 1)


def found(unit, harness, runner, function):
    """The shrunk script that makes all the conditions of a function's last decision true."""
    decisions = unit.program.procedures[function].outline.decisions
    item = vector_item(function, len(decisions) - 1, "T" * len(decisions[-1].conditions))
    search = InputSearch(harness, runner)
    search.pursue([goal_of(item)], runs=6000, patience=6000)

    def still_covers(script):
        run = runner.run(script)
        return not run.fault and item in run.coverage

    return shrunk(search.corpus.covering(item)[0].script, still_covers, harness, tries=150)


def arguments(script):
    return [each.value for each in script.calls[-1].arguments]


@pytest.mark.parametrize(
    ("function", "passed", "memory"),
    [
        ("packet", [Address("buf"), 6], [(0xAA, 0, 0, 0, 0, 7)]),
        ("command", [Address("line")], [tuple(b"set 250")]),
        ("handler", [Address("arg")], [(0x1234,)]),
        ("ready", [], [0x81]),
        ("checked", [Address("k")], [(1717, 5151, 10)]),
        ("above", [51, 0], []),
    ],
)
def test_inputs_are_found_and_left_plain(unit, harness, runner, function, passed, memory):
    script = found(unit, harness, runner, function)
    assert len(script.calls) == 1
    assert (arguments(script), [each.value for each in script.objects]) == (passed, memory)


def replies(script):
    [stub] = script.stubs
    return [*stub.replies, stub.otherwise]


def test_stubs_answer_call_by_call_write_and_fail(unit, harness, runner):
    assert [each.result for each in replies(found(unit, harness, runner, "twice"))][:2] == [7, 9]
    [(_, written)] = replies(found(unit, harness, runner, "boot"))[0].writes
    assert bytes(written) == (0xCAFEF00D).to_bytes(4, sys.byteorder)
    allocations = replies(found(unit, harness, runner, "no_memory"))
    assert [each.result for each in allocations] == [None, Forwarded.RESULT]


def test_static_state_is_reached_by_as_few_calls_as_it_takes(unit, harness, runner):
    [call] = found(unit, harness, runner, "tick").calls
    assert call.repeats == 300


def test_an_object_is_made_by_the_units_own_constructor(unit, harness, runner):
    script = found(unit, harness, runner, "is_ours")
    assert [call.function for call in script.calls] == ["box_new", "is_ours"]
    assert arguments(script) == [EarlierResult(0)]


def searched(harness, runner, *functions):
    """A search for what cannot be, which goes on until its runs are spent."""
    search = InputSearch(harness, runner)
    for function in functions:
        search.pursue([goal_of(vector_item(function, 0, "never"))], runs=250, patience=250)
    return search


def test_a_crash_on_valid_inputs_is_told_from_a_broken_contract(harness, runner):
    crashes = searched(harness, runner, "too_far", "ratio", "pop").crashes()
    valid = {each.script.calls[-1].function: each for each in crashes if not each.contract}
    assert set(valid) == {"too_far", "ratio"}
    assert arguments(valid["ratio"].script) == [1, 0]
    assert {each.script.calls[-1].function for each in crashes if each.contract} == {"pop"}


def test_correct_code_has_no_crashes_whatever_its_buffers_need(harness, runner):
    assert searched(harness, runner, "total", "range", "pack", "hex", "slice").crashes() == []


def test_a_search_is_repeatable_and_keeps_to_its_runs(harness, runner):
    first, second = (searched(harness, runner, "packet") for _ in range(2))
    assert [e.script for e in first.corpus.entries] == [e.script for e in second.corpus.entries]
    assert first.spent == second.spent < 400
