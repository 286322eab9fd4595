"""Random labels have the effect that a C compiler gives them."""

import random
import shutil
import subprocess

import pytest

from support import write
from support.charts import puml, run_of

pytestmark = pytest.mark.usefixtures("folder")

VARIABLES = {"a": "uint8_t", "b": "int8_t", "c": "uint16_t", "d": "uint32_t", "ok": "bool"}
NUMBERS = ["a", "b", "c", "d"]
SHOWN = [*VARIABLES, *(f"buf[{index}]" for index in range(4))]
DECLARATIONS = [
    *(f"{kind} {name} = 1" for name, kind in VARIABLES.items()),
    "uint8_t buf[4] = {3, 200}",
]


class Labels:
    """Writes C in which nothing is undefined, whatever the values are."""

    def __init__(self, seed):
        self.choose = random.Random(seed).choice

    def term(self, depth, names):
        choose = self.choose
        if not depth:
            return choose(
                [*names, *names, "ok", "LIMIT", "7", "0x81U", "'A'", f"buf[{names[0]} & 3]"]
            )
        left, right = self.term(depth - 1, names), self.term(depth - 1, names)
        return choose(
            [
                f"({left} {choose('+-&|^')} {right})",
                f"({left} {choose('/%')} {choose([2, 3, 10])})",
                f"((uint8_t){left} {choose(['<<', '>>', '*'])} {choose(range(1, 8))})",
                f"({self.test(0, names)} ? {left} : {right})",
                f"({choose(['int8_t', 'uint16_t'])}){left}",
                f"(~{left})",
                left,
            ]
        )

    def test(self, depth, names):
        left, right = self.term(depth, names), self.term(0, names)
        plain = f"{left} {self.choose(['<', '>=', '==', '!='])} {right}"
        return self.choose([plain, plain, f"({left} & 2) != 0", f"!{names[0]} || {plain}"])

    def statement(self, depth):
        choose, target = self.choose, self.choose(NUMBERS)
        counter, *others = [name for name in NUMBERS if name != target]
        value = self.term(2, NUMBERS)
        simple = [
            f"{choose([target, 'ok'])} = {value};",
            f"{target} {choose('+-&|^')}= {value};",
            f"{target}{choose(['++', '--'])};",
            f"{target} = {counter}++ + {self.term(1, others)};",
            f"{target} = {counter} = {self.term(1, others)};",
            f"buf[{counter}++ & 3] {choose(['=', '+='])} {choose(others)};",
            f"buf[{choose(NUMBERS)} & 3] = buf[{choose(NUMBERS)} & 3] + 1;",
        ]
        if not depth or choose([0, 1]):
            return choose(simple)
        test, then, otherwise = self.guard(), self.statement(depth - 1), self.statement(depth - 1)
        return choose(
            [
                f"if ({test}) {then}",
                f"if ({test}) {{ {then} }} else {otherwise}",
                f"if ({test}) {{ {then} {otherwise} }}",
            ]
        )

    def guard(self):
        counter, *others = NUMBERS[:: self.choose([1, -1])]
        stepped = f"{self.choose(['++{}', '{}--']).format(counter)} % 3"
        test = self.test(1, others)
        return self.choose([self.test(1, NUMBERS), f"{stepped} == 0", f"({test}) && {stepped}"])


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
def test_random_labels_change_the_variables_as_c_does():
    labels = Labels(seed=19)
    written = [(labels.guard(), f"{labels.statement(2)} {labels.statement(1)}") for _ in range(80)]
    shown = f'printf("{"%lld " * len(SHOWN)}\\n", {", ".join(f"(long long){n}" for n in SHOWN)});'
    steps = "".join(f"if ({guard}) {{ {action} }}\n{shown}\n" for guard, action in written)
    headers = "".join(f"#include <{name}.h>\n" for name in ("stdbool", "stdint", "stdio"))
    variables = "".join(f"{line};\n" for line in DECLARATIONS)
    write("m.c", f"{headers}#define LIMIT 100\n{variables}int main(void) {{\n{steps * 3}}}\n")
    subprocess.run(["cc", "-w", "m.c", "-o", "m"], check=True)
    printed = subprocess.run(["./m"], capture_output=True, text=True, check=True).stdout

    transitions = (
        f"s --> s : e{n} [{guard}] / {action}" for n, (guard, action) in enumerate(written)
    )
    ctl = "const LIMIT = 100\n" + "".join(f"var {line}\n" for line in DECLARATIONS)
    events = ",".join([f"e{n}" for n in range(len(written))] * 3)
    run = run_of(puml(" ;; ".join(["[*] --> s", *transitions]), ctl=ctl), events)[1:]
    for moment, line, label in zip(run, printed.splitlines(), written * 3, strict=True):
        assert [int(moment.variables[name]) for name in SHOWN] == [*map(int, line.split())], label
