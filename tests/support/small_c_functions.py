"""Random C functions over 8-bit inputs, and every vector that any run of them shows.

Each decision has a line to itself. The vectors come from a second text, in which macros record
them, and which is run on every input in every state that calls can reach.
"""

import random
import re
import subprocess
from collections import defaultdict

_CONSTANTS = (0, 0, 1, 1, 2, 3, 5, 7, 8, 15, 16, 100, 127, 128, 200, 255, 256, -1, -128)
_RELATIONS = ("<", "<=", "==", "!=", ">=", ">")
_TYPES = ("unsigned char", "signed char")

RECORDER = r"""
#include <stdio.h>
static unsigned char oracle_seen[1000][81];
static int oracle_vector;
static int oracle_condition(int weight, int value) {
    oracle_vector += weight * (value ? 2 : 1);
    return value;
}
static int oracle_decision(int line, int value) {
    if (!oracle_seen[line][oracle_vector]) {
        oracle_seen[line][oracle_vector] = 1;
        printf("vector %d %d\n", line, oracle_vector);
        fflush(stdout);
    }
    oracle_vector = 0;
    return value;
}
#define DECISION(test) oracle_decision(__LINE__, test)
#define CONDITION(weight, test) oracle_condition(weight, test)
#line 1
"""


class RandomFunction:
    """The function `name`, and a static one that it calls. They have no undefined behaviour.

    One with state shares that with `name_event`, which `name_outside` may call back.
    """

    def __init__(self, name, seed):
        self.name, self._random = name, random.Random(seed)
        self._has_state = self._random.random() < 0.4
        self._labels = 0
        self._lines = self._whole()

    def _whole(self):
        name, choice = self.name, self._random.choice
        state = [f"{name}_state", f"{name}_s.mode", f"{name}_s.flag"] * self._has_state
        self._variables, self._special = ["a", "b", *state], []
        helper = self._block(2, depth=1)
        self._variables = ["a", *state * 2]
        event = [f"void {name}_event(_Bool on) {{ int b = 1; unsigned char a = on;"]
        event += [*self._block(2, depth=1), "}"]
        inputs = f"{choice(_TYPES)} a" + f", {choice(_TYPES)} b" * (not self._has_state)
        self._variables = ["a", "b", "x", "y", "*p", "cells[a & 3]", "cells[1]", "bits.low"]
        self._variables += ["bits.high", *state * 3]
        self._special = ["call", "point", "goto", *["outside"] * self._has_state]
        return [
            f"static unsigned char {name}_state;",
            f"static struct {{ unsigned mode : 2, flag : 1; }} {name}_s;",
            f"void {name}_outside(void);",
            f"static unsigned char {name}_helper(unsigned char a, signed char b) {{",
            *helper,
            "return a ^ b; }",
            *(line.replace("return 0;", "return;") for line in event if self._has_state),
            f"int {name}({inputs}) {{",
            f"{choice(_TYPES)} b = {name}_state;" * self._has_state,
            f"unsigned char x = {choice('ab01')}, cells[4] = {{1, a}}, *p = &x;",
            f"{choice(_TYPES)} y = {name}_helper(a, {choice('b1')});",
            "struct { unsigned low : 3; signed int high : 4; } bits = {a, b};",
            *self._block(5, depth=2),
            "end: return x + y + cells[1]; }",
        ]

    def _number(self, depth=2):
        choice = self._random.choice
        if not depth or self._random.random() < 0.55:
            return choice(self._variables)
        a, b = self._number(depth - 1), choice([self._number(0), str(choice(_CONSTANTS))])
        return choice(
            [
                *(f"({a} {sign} {b})" for sign in "++--*&|^"),
                *(f"({a} {sign} (({b} & 15) + 1))" for sign in "/%"),
                f"({a} >> ({b} & 7))",
                f"((unsigned char){a} << ({b} & 3))",
                f"({choice(_TYPES)}){a}",
                f"(~{a})",
            ]
        )

    def _decision(self):
        choice = self._random.choice
        conditions = []
        for position in range(choice([1, 1, 2, 2, 3])):
            other = choice([self._number(1), *map(str, self._random.sample(_CONSTANTS, 2))])
            conditions.append(f"«{3**position}‖{self._number()} {choice(_RELATIONS)} {other}»")
        text = conditions[0]
        for condition in conditions[1:]:
            text = f"{choice(['', '', '!'])}({text}) {choice(['&&', '||'])} {condition}"
        return f"⟦{text}⟧"

    def _block(self, size, depth, in_loop=False):
        count = self._random.randint(max(size - 2, 1), size)
        return [line for _ in range(count) for line in self._statement(depth, in_loop)]

    def _statement(self, depth, in_loop):
        choice = self._random.choice
        target = choice(self._variables)
        kinds = [
            "set",
            "set",
            "step",
            "leave",
            *["if", "if", "else", "loop", "switch"] * bool(depth),
        ]
        match choice([*kinds, *self._special]):
            case "set":
                return [f"{target} = {choice([self._number(), choice(_CONSTANTS)])};"]
            case "step":
                return [
                    choice([f"({target})++;", f"({target})--;", f"{target} += {choice('ab2')};"])
                ]
            case "call":
                callee = f"({choice(['', '', '*'])}{self.name}_helper)"
                return [f"y = {callee}({self._number()}, {self._number()});"]
            case "outside":
                return [f"{self.name}_outside();"]
            case "goto":
                return [f"if ({self._decision()})", "goto end;"]
            case "point":
                places = ["&x", "cells + 1", "&cells[b & 3]", "(unsigned char *)&y"]
                places += [f"&{self.name}_state"] * 2 * self._has_state
                return [f"p = {choice(places)};"]
            case "leave":
                jump = choice(["return 0;", *["break;", "continue;"] * in_loop])
                return [f"if ({self._decision()})", jump]
            case "if":
                return [f"if ({self._decision()}) {{", *self._block(2, depth - 1, in_loop), "}"]
            case "else":
                blocks = [self._block(2, depth - 1, in_loop) for _ in "12"]
                return [f"if ({self._decision()}) {{", *blocks[0], "} else {", *blocks[1], "}"]
            case "switch":
                labels = [f"case {number}:" for number in self._random.sample(range(-1, 4), 2)]
                arms = [
                    line
                    for label in self._random.sample([*labels, "default:"], 3)
                    for line in (label, *self._block(1, 0, in_loop), choice(["break;", ""]))
                ]
                return [f"switch ({self._number()}) {{", *arms, "}"]
        return self._loop(depth)

    def _loop(self, depth):
        """A loop that ends, after as many turns as an input says or after a fixed number."""
        choice, self._labels = self._random.choice, self._labels + 1
        counter, form = f"n{self._labels}", choice(["for", "for", "do", "goto"])
        start = choice(["3", "a & 7", *(["40", "a"] if depth == 2 else ["b & 3"])])
        inner = depth - 1 if start in ("3", "a & 7") else 0
        body = self._block(2, inner, in_loop=form != "goto")
        if form == "for":
            header = f"for (unsigned char {counter} = {start};"
            return [header, f"⟦«1‖{counter} > 0»⟧; {counter}--) {{", *body, "}"]
        first = f"{{ unsigned char {counter} = {start};"
        test = f"⟦«1‖{counter}-- > 0» && «3‖{self._number()} != {choice(_CONSTANTS)}»⟧"
        if form == "do":
            return [first, "do {", *body, f"}} while ({test}); }}"]
        into = [f"if ({self._decision()})", f"goto test_{counter};"]
        back = [f"test_{counter}:", f"if ({test})", f"goto turn_{counter}; }}"]
        return [first, *into, f"turn_{counter}: ;", *body, *back]

    @property
    def text(self):
        return re.sub(r"«\d+‖|[»⟦⟧]", "", "\n".join(self._lines)) + "\n"

    @property
    def recording_text(self):
        text = re.sub(r"«(\d+)‖", r"CONDITION(\1, ", "\n".join(self._lines))
        return re.sub("[»⟧]", ")", text.replace("⟦", "DECISION(")) + "\n"

    @property
    def every_call(self):
        """C that makes each call in each state that can be reached."""
        name = self.name
        if not self._has_state:
            return f"for (int n = 0; n < 65536; n++) {name}(n >> 8, n & 255);"
        return f"""{{
            int states[2048] = {{0}}, count = 1, is_known[2048] = {{1}};
            for (int at = 0; at < count; at++)
                for (int a = 0; a < 258; a++)
                    for (oracle_callback = 0; oracle_callback < 3; oracle_callback++) {{
                        {name}_state = states[at], {name}_s.mode = states[at] >> 8;
                        {name}_s.flag = states[at] >> 10;
                        if (a < 256) {name}(a); else {name}_event(a & 1);
                        int state = {name}_state | {name}_s.mode << 8 | {name}_s.flag << 10;
                        if (!is_known[state]++) states[count++] = state;
                    }}
        }}"""

    @property
    def outside(self):
        """C that defines the function without a body. It calls back, or does nothing."""
        call = f"if (oracle_callback) {self.name}_event(oracle_callback & 1);"
        return f"void {self.name}_outside(void) {{ {call * self._has_state} }}"


def recording_text(functions):
    return RECORDER + "".join(function.recording_text for function in functions)


def vectors_printed_by(source):
    """For each line, the vectors that a program shows, such as `TF-`."""
    program = source.with_suffix("")
    subprocess.run(["cc", "-w", "-O1", source, "-lm", "-o", program], check=True)
    printed = subprocess.run([program], capture_output=True, text=True, check=True).stdout
    vectors = defaultdict(set)
    for line, number in re.findall(r"vector (\d+) (\d+)", printed):
        vectors[int(line)].add("".join("-FT"[int(number) // 3**at % 3] for at in range(3)))
    return vectors


def every_vector(functions, folder):
    """For each line of the functions' joined text, the vectors that some run shows."""
    calls = "\n".join(function.every_call for function in functions)
    outside = "".join(["static int oracle_callback;", *(each.outside for each in functions)])
    (source := folder / "exhaustive.c").write_text(
        f"{recording_text(functions)}{outside} int main(void) {{ {calls} return 0; }}"
    )
    return vectors_printed_by(source)
