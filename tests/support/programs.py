"""Random programs, whose every condition and statement asks a `World` what to do."""

import contextlib
import itertools
import random
from types import SimpleNamespace as Node


class Soft(Exception):
    pass


class Hard(Exception):
    pass


class Spent(BaseException):
    """Ends a program that has run for long enough."""


class Loud:
    def __init__(self, world, name, truth):
        self.world, self.name, self.truth = world, name, truth

    def __bool__(self):
        self.world.log.append(("bool", self.name))
        return self.truth

    def __repr__(self):
        return f"Loud({self.name})"


class World:
    """Answers from a seeded stream, so two runs agree only if they ask in the same order."""

    def __init__(self, seed, loud):
        self.random, self.loud, self.log = random.Random(seed), loud, []
        self.fuel = 150

    def s(self, name):
        self.log.append(name)
        self.fuel -= 1
        if self.fuel < 0:
            raise Spent
        if self.random.random() < 0.06:
            raise self.random.choice([Soft, Hard])(name)

    def m(self, name):
        self.s(name)
        return self.random.randrange(3)

    def c(self, name):
        truth = self.m(name) > self.random.randrange(2)
        return Loud(self, name, truth) if self.loud else truth

    def items(self, name):
        while self.m(name):
            yield

    @contextlib.contextmanager
    def guard(self, name):
        self.s(name)
        with contextlib.suppress(Soft):
            yield
        self.s(name)

    def names(self):
        calls = {name: getattr(self, name) for name in ("s", "m", "c", "items", "guard")}
        return calls | {"Soft": Soft, "Hard": Hard, "same": lambda value: value}


class Maker:
    def __init__(self, seed):
        self.random, self.names = random.Random(seed), itertools.count()
        self.style = self.random.choice(["plain", "plain", "generator", "introspective"])
        self.body = self.block(3, looping=False)
        self.lines = ["def f():"]
        if self.style != "plain":
            self.lines.append("    yield" if self.style == "generator" else "    locals()")
        self.write(self.body, 1)
        self.source = "\n".join(self.lines) + "\n"

    def node(self, kind, **fields):
        return Node(kind=kind, name=next(self.names), **fields)

    def condition(self, depth=2):
        kinds = (
            ["c"] * 4
            + ["equal", "unequal", "chain"]
            + ["and", "or", "and", "or", "not", "call"] * depth
        )
        match kind := self.random.choice(kinds):
            case "and" | "or":
                return self.gate(depth, kind)
            case "not":
                return self.node(kind, operand=self.condition(depth - 1))
            case "call":
                return self.node(kind, operand=self.gate(depth))
        return self.node(kind, links=self.random.choice([2, 2, 3]))

    def gate(self, depth=2, kind=None):
        operands = [self.condition(depth - 1) for _ in range(self.random.choice([2, 2, 3]))]
        return self.node(kind or self.random.choice(["and", "or"]), operands=operands)

    def block(self, depth, looping):
        return [self.statement(depth, looping) for _ in range(self.random.choice([1, 1, 2, 3]))]

    def statement(self, depth, looping):
        def block(chance=1.0, looping=looping):
            return self.block(depth - 1, looping) if self.random.random() < chance else []

        simple = ["s", "s", "s", "value", "lambda", "choice", "filter"]
        simple += ["yield"] * (self.style == "generator")
        jumps = ["return", "raise", *["break", "continue"] * looping] * (depth < 3)
        compound = ["if"] * 6 + ["for", "for", "while", "forever", "try", "try", "with", "match"]
        match kind := self.random.choice(simple + jumps + compound * (depth > 0)):
            case "value" | "lambda" | "return":
                return self.node(
                    kind,
                    test=self.gate() if kind != "return" or self.random.random() < 0.5 else None,
                )
            case "choice" | "filter":
                return self.node(kind, test=self.condition())
            case "if":
                return self.node(kind, test=self.condition(), body=block(), orelse=block(0.5))
            case "for" | "while" | "forever":
                body = block(looping=True)
                if kind == "forever":  # It must use fuel.
                    return self.node(kind, body=[self.node("s"), *body], orelse=[])
                return self.node(kind, test=self.condition(), body=body, orelse=block(0.3))
            case "try":
                handlers = [
                    (name, block()) for name in ("Soft", "Hard")[: self.random.randrange(3)]
                ]
                rest = {
                    "orelse": block(0.3 * bool(handlers)),
                    "final": block(0.3 if handlers else 1),
                }
                return self.node(kind, body=block(), handlers=handlers, **rest)
            case "with":
                return self.node(kind, body=block())
            case "match":
                patterns = ["0", self.random.choice(["1", "_"])]
                guards = [self.random.choice([None, self.condition()]) for _ in patterns]
                return self.node(
                    kind, cases=[(p, g, block()) for p, g in zip(patterns, guards, strict=True)]
                )
        return self.node(kind)

    def text(self, e):
        match e.kind:
            case "and" | "or":
                return "(" + f" {e.kind} ".join(map(self.text, e.operands)) + ")"
            case "not":
                return f"(not {self.text(e.operand)})"
            case "call":
                return f"same(({e.name}, {self.text(e.operand)})[1])"
            case "chain":
                return " <= ".join([f"m({e.name})"] * (e.links + 1))
            case "equal" | "unequal":
                return f"m({e.name}) {'==' if e.kind == 'equal' else '!='} 1"
        return f"c({e.name})"

    def write(self, block, level):
        def clause(header, body):
            if body:
                self.lines.append(f"{'    ' * level}{header}:")
                self.write(body, level + 1)

        for node in block:
            node.line, name = len(self.lines) + 1, node.name
            test = self.text(node.test) if getattr(node, "test", None) else "None"
            headers = {
                "if": f"if {test}",
                "for": f"for _ in items({name})",
                "while": f"while {test}",
                "forever": "while True",
                "try": "try",
                "with": f"with guard({name})",
            }
            simple = {
                "s": f"s({name})",
                "value": f"same({test})",
                "lambda": f"(lambda: {test})()",
                "choice": f"s({name}) if {test} else 0",
                "filter": f"[0 for _ in items({name}) if {test}]",
                "return": f"return {test}",
                "raise": f"raise Soft(s({name}))",
                "match": f"match m({name}):",
            }
            if node.kind in headers:
                clause(headers[node.kind], node.body)
            else:
                self.lines.append("    " * level + simple.get(node.kind, node.kind))
            for error, body in getattr(node, "handlers", ()):
                clause(f"except {error}", body)
            for pattern, guard, body in getattr(node, "cases", ()):
                guarded = f"{pattern} if {self.text(guard)}" if guard else pattern
                self.lines.append(f"{'    ' * level}    case {guarded}:")
                self.write(body, level + 2)
            clause("else", getattr(node, "orelse", None))
            clause("finally", getattr(node, "final", None))
