"""The instructions, run on concrete inputs, give what the compiled program gives."""

from pathlib import Path
from random import Random

import pytest

from tests.support import random_c
from tests.support.c_lowering import (
    TOOLCHAINS,
    Results,
    compiled_results,
    missing_probes,
    unmodelled,
)
from tests.support.random_c_data import random_functions

CONSTRUCTS = Path(__file__).with_name("constructs.c")
INPUTS = [(0, 0), (5, 3), (-3, 2), (300, -7)]

toolchains = pytest.mark.parametrize(
    "name", [pytest.param(n, marks=() if n == "gcc" else pytest.mark.slow) for n in TOOLCHAINS]
)
CONTROL = """
void finish(long long) __attribute__((noreturn));
unsigned long long state;
unsigned fuel, bias, sum;
void stop(void) { finish(sum); }
void say(int id) { sum = sum * 31 + id; if (!fuel--) stop(); }
int c(int id) { say(id); return draw() % 8 < bias ? 2 : 0; }
int pick(int values) { say(0); return quiet_pick(values); }
void again(int depth, void (*f)(int)) { if (!depth && pick(4) == 0) f(1); }
long long run(int f, int seed) {
    state = seed * 1000003ull + f, bias = 2 + seed % 5, fuel = 30, sum = 0;
    functions[f](0);
    return sum;
}
"""


def compared(name, source, folder, calls, *flags):
    """For each call: what the compiled program gives, and all that the instructions can."""
    program = TOOLCHAINS[name].read(source, *flags)
    assert (program.doubt, unmodelled(program), missing_probes(program)) == ("", [], [])
    real = compiled_results(TOOLCHAINS[name], source, calls(program), folder, *flags)
    return {call: (result, Results(program, *call)) for call, result in real.items()}


@toolchains
def test_each_construct_has_exactly_the_compiled_result(name, tmp_path):
    def calls(program):
        tests = [p.name for p in program.procedures.values() if p.is_external and p.outline]
        return [(test, a, b) for test in tests for a, b in INPUTS]

    results = compared(name, CONSTRUCTS, tmp_path, calls)
    assert len(results) > 100
    assert [call for call, (real, possible) in results.items() if not possible.are(real)] == []


@toolchains
def test_random_calculations_can_have_the_compiled_result(name, tmp_path, seed=0, count=10):
    names = [f"f{number}" for number in range(count)]
    (source := tmp_path / "random.c").write_text(random_functions(Random(f"{name}{seed}"), names))
    calls = [(function, a, b) for function in names for a, b in INPUTS[2:]]
    results = compared(name, source, tmp_path, lambda _: calls, "-fwrapv")
    assert [call for call, (real, possible) in results.items() if real not in possible] == []
    assert sum(possible.are(real) for real, possible in results.values()) > len(results) / 2


def test_random_jumps_have_the_compiled_result(tmp_path, seed=0, count=12):
    random = Random(seed)
    generators = (
        random_c.Generator(random, 14, gotos=number % 2, hidden=False, quiet=False)
        for number in range(count)
    )
    text = random_c.program_text([generator.function() for generator in generators])
    (source := tmp_path / "random.c").write_text(text + CONTROL)
    calls = [("run", function, run) for function in range(count) for run in range(2)]
    results = compared("gcc", source, tmp_path, lambda _: calls)
    assert [call for call, (real, possible) in results.items() if not possible.are(real)] == []
