"""Runs C functions of two `int`s both as lowered instructions and as compiled programs.

Each returns a `long long`, or ends early by giving one to `finish`.
"""

import re
import subprocess
from itertools import product
from pathlib import Path
from typing import NamedTuple

from casewright.coverage.paths import deep_stack
from casewright.runtime.deadline import Deadline
from casewright.solve.smt.answers import NoValues
from casewright.solve.smt.intervals import IntervalBuilder
from casewright.solve.smt.queries import find_values
from casewright.sources.c.building.unit import read_unit
from casewright.sources.c.program import instructions as ir
from casewright.sources.c.symbolic.executor import Executor, Returned
from casewright.sources.c.symbolic.trace import Evaluation, Requirement
from casewright.sources.c.symbolic.values import Exposure
from tests.support.c_programs import program

_MOST_FORKS, _MOST_TURNS = 8, 200


class Toolchain(NamedTuple):
    compilers: tuple[str, ...]
    """The first of these that is installed."""
    flags: tuple[str, ...] = ()
    emulator: tuple[str, ...] = ()

    def read(self, path, *flags):
        return read_unit(path, [program(*self.compilers)], [*self.flags, "-w", *flags]).program


TOOLCHAINS = {
    "gcc": Toolchain(("gcc",)),
    "gcc -O2": Toolchain(("gcc",), ("-O2",)),
    "clang": Toolchain(("clang-19", "clang")),
    "big-endian": Toolchain(
        ("powerpc-linux-gnu-gcc",),
        ("-ffp-contract=off",),
        ("qemu-ppc", "-L", "/usr/powerpc-linux-gnu"),
    ),
    "16-bit": Toolchain(
        ("avr-gcc",),
        ("-mmcu=atmega1284p", "-std=gnu11"),
        ("simavr", "-m", "atmega1284p", "-f", "1"),
    ),
}
_DRIVER = """
#include <setjmp.h>
#ifdef __AVR__
#include <avr/io.h>
static void put(char c) { UCSR0B = 1 << TXEN0; while (!(UCSR0A & 1 << UDRE0)); UDR0 = c; }
#define STOP __asm__("cli\\n sleep")
#else
int putchar(int);
#define put putchar
#define STOP return 0
#endif
static jmp_buf top;
static unsigned long long result;
void finish(long long value) { result = value; longjmp(top, 1); }
static void show(long long function(int, int), int a, int b) {
    if (!setjmp(top)) result = function(a, b);
    put('=');
    for (int shift = 60; shift >= 0; shift -= 4) put("0123456789abcdef"[result >> shift & 15]);
    put('\\n');
}
"""


def lowered(folder, text, *flags, toolchain="gcc"):
    (path := folder / "unit.c").write_text(text)
    return TOOLCHAINS[toolchain].read(path, *flags)


def compiled_results(toolchain: Toolchain, source: Path, calls, folder: Path, *flags):
    """What each call of `(name, a, b)` gives, all in one run of a program."""
    declarations = "".join(f"long long {name}(int, int);" for name in {call[0] for call in calls})
    shown = "".join(f"show({name}, {a}, {b});" for name, a, b in calls)
    (driver := folder / "driver.c").write_text(
        f"{_DRIVER}{declarations} int main(void) {{ {shown} STOP; }}"
    )
    emulator = (
        [program(toolchain.emulator[0]), *toolchain.emulator[1:]] if toolchain.emulator else []
    )
    built, options = folder / "program", [*toolchain.flags, "-w", *flags]
    subprocess.run(
        [program(*toolchain.compilers), *options, source, driver, "-o", built], check=True
    )
    done = subprocess.run([*emulator, built], capture_output=True, check=True, timeout=60)
    numbers = re.findall(rb"=([0-9a-f]{16})", done.stdout + done.stderr)
    values = (int.from_bytes(bytes.fromhex(each.decode()), signed=True) for each in numbers)
    return dict(zip(calls, values, strict=True))


class Results(Executor):
    """What a call from the program's start can give. Runs with undefined behaviour are left out."""

    def __init__(self, program, name, *arguments):
        super().__init__(program, IntervalBuilder(Deadline(600)))
        self._endings = []
        with deep_stack():
            if returned := self.inline(program.procedures[name], arguments, self.start()):
                self._endings.append(returned)

    def loop(self, loop, state):
        fallen, forks = [], 0
        while not fallen or (state and forks < _MOST_FORKS and len(fallen) < _MOST_TURNS):
            before, (state, out) = state and state.guard, self.turn(loop, state)
            forks += bool(state and state.guard != before)
            fallen.append(out)
        return self.branching.merge(fallen)

    def call(self, callee, call, arguments, state):
        if callee and callee.body is not None:
            return self.inline(callee, arguments, state)
        if callee and callee.name == "finish":
            return self._endings.append(Returned(state, arguments[0]))
        if callee and callee.never_returns:
            return None
        state.memory.forget(Exposure.STATIC, Exposure.EXPOSED, Exposure.UNIDENTIFIED)
        return Returned(state, self.access.any_value(call.result.type))

    def _is_possible(self, term):
        smt, needed = self.smt, (each for each in self.trace if isinstance(each, Requirement))
        defined = (smt.implies(smt.all_(r.guard), r.holds) for r in needed if r.may_be_assumed)
        if isinstance(term := smt.and_(term, *defined), bool):
            return term
        with deep_stack():
            return not isinstance(find_values(smt, [term], [], Deadline(600)), NoValues)

    def _can_end(self, test):
        smt = self.smt
        return self._is_possible(smt.any_(smt.and_(*s.guard, test(v)) for s, v in self._endings))

    def __contains__(self, value):
        return self._can_end(lambda result: self.smt.equal(result, value))

    def are(self, *values):
        """Whether these are all the results."""
        smt = self.smt
        others = self._can_end(lambda r: smt.not_(smt.any_(smt.equal(r, v) for v in values)))
        return not others and all(value in self for value in values)

    def vectors(self, decision=0):
        """For a decision of the function: the values that its conditions can have together."""
        smt, found = self.smt, set()
        for each in (e for e in self.trace if isinstance(e, Evaluation) and e.decision == decision):
            conditions = [each.conditions[at] for at in sorted(each.conditions)]
            for marks in product("TF-", repeat=len(conditions)):
                terms = (
                    smt.not_(smt.all_(guard))
                    if mark == "-"
                    else smt.and_(*guard, truth if mark == "T" else smt.not_(truth))
                    for mark, (guard, truth) in zip(marks, conditions, strict=True)
                )
                if {*marks} != {"-"} and self._is_possible(smt.all_(terms)):
                    found.add("".join(marks).rstrip("-"))
        return found


def unmodelled(program):
    bodies = (ir.walk(procedure.body or ()) for procedure in program.procedures.values())
    return [each.what for body in bodies for each in body if isinstance(each, ir.Unmodelled)]


def missing_probes(program):
    """The text of each condition and statement of an outline that has no probe."""
    missing = []
    for procedure in (each for each in program.procedures.values() if each.outline):
        code, outline = [*ir.walk(procedure.body)], procedure.outline
        probed = {(p.decision, p.position) for p in code if isinstance(p, ir.ConditionProbe)}
        started = {p.number for p in code if isinstance(p, ir.StatementProbe) and p.kind != "case"}
        spans = [s.header for n, s in enumerate(outline.body.walk()) if n not in started]
        for number, decision in enumerate(outline.decisions):
            spans += (s for n, s in enumerate(decision.conditions) if (number, n) not in probed)
        missing += (procedure.text[span.start : span.end] for span in spans)
    return missing
