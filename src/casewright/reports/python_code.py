"""Recipes as Python source, laid out as a formatter would leave it."""

import builtins
import itertools
import keyword
import math
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, assert_never

from casewright.model.call_scripts import (
    OPERATORS,
    RESULT,
    Attribute,
    Call,
    Display,
    Imported,
    Literal,
    Recipe,
    Script,
    Variable,
    parts,
)

LINE = 88
_BRACKETS: dict[type, tuple[str, str]] = {list: ("[", "]"), tuple: ("(", ")")}
_QUALIFIED = ("asyncio", "pytest")
_COLLECTED = ("test", "setup", "teardown", "pytest")
"""pytest takes a name that starts so for a test or a hook."""


class Bracketed(NamedTuple):
    """Code that can be spread over several lines."""

    opening: str
    items: Sequence["Code"]
    closing: str

    def __str__(self) -> str:
        return f"{self.opening}{', '.join(map(str, self.items))}{self.closing}"


Code = str | Bracketed


def between(before: str, code: Code, after: str = "") -> Code:
    if isinstance(code, str):
        return before + code + after
    return Bracketed(before + code.opening, code.items, code.closing + after)


def laid_out(code: Code, indent: str = "") -> Iterator[str]:
    if len(line := f"{indent}{code}") <= LINE or isinstance(code, str) or not code.items:
        yield line
        return
    yield indent + code.opening
    for item in code.items:
        yield from laid_out(between("", item, ","), f"{indent}    ")
    yield indent + code.closing.removeprefix(",")


def literal(value: object) -> str:
    text = repr(value)
    if isinstance(value, float):
        return text.replace("e+", "e") if math.isfinite(value) else f'float("{text}")'
    if isinstance(value, str | bytes) and text.endswith("'") and '"' not in text:
        prefix, _, body = text[:-1].partition("'")
        return f'{prefix}"{body}"'
    return text


def identifier(name: str) -> str:
    """A Python name for any text: `car.speed` is `car_speed`, and `class` is `class_`."""
    allowed = (c if f"_{c}".isidentifier() else " " for c in unicodedata.normalize("NFKC", name))
    text = "_".join("".join(allowed).split())
    text = text if text.isidentifier() else f"_{text}"
    return f"{text}_" if keyword.iskeyword(text) or text == "__debug__" else text


def unused(name: str, taken: set[str]) -> str:
    options = itertools.chain([name, f"{name}_"], (f"{name}_{n}" for n in itertools.count(2)))
    taken.add(name := next(option for option in options if option not in taken))
    return name


def recipes_in(script: Script) -> Iterator[Recipe]:
    checks = (side for check in script.checks for side in check)
    raised = [script.raises.kind] if script.raises else []
    for each in (
        *(value for _, value in script.inputs),
        *script.steps,
        script.call,
        *checks,
        *raised,
    ):
        yield from parts(each)


class Printer:
    """Chooses a name for all that some scripts import, so that none hides another."""

    def __init__(self, scripts: Iterable[Script]) -> None:
        used = {
            each for script in scripts for each in recipes_in(script) if isinstance(each, Imported)
        }
        heads = sorted({(each.module, each.path.partition(".")[0]) for each in used})
        self._modules = {module for module, _ in heads if module in _QUALIFIED}
        self.taken = {
            *_QUALIFIED,
            "result",
            "expected",
            "message",
            "request",
            "float",
            "set",
            "isinstance",
        }
        self.taken |= {
            name for module, name in heads if module == "builtins" and name in vars(builtins)
        }
        self._names: dict[tuple[str, str], str] = {}
        for module, name in heads:
            if module not in ("builtins", "operator", *_QUALIFIED):
                self._names[module, name] = unused(
                    "_" * name.lower().startswith(_COLLECTED) + name, self.taken
                )

    def imports(self, *, pytest: bool, required: Mapping[str, str]) -> Iterator[str]:
        """The environment variables in `required` get a value before the user's code loads."""
        names = defaultdict(list)
        for (module, name), alias in sorted(
            self._names.items(), key=lambda each: _order(each[0][1])
        ):
            names[module, "" if alias == name else name].append(
                name if alias == name else f"{name} as {alias}"
            )
        modules = self._modules - {"pytest"} | ({"os"} if required else set())
        library, own = [f"import {each}" for each in sorted(modules)], list[str]()
        defaults = [
            f"os.environ.setdefault({literal(name)}, {literal(value)})"
            for name, value in sorted(required.items())
        ]
        for (module, _), some in sorted(names.items()):
            line = f"from {module} import {', '.join(some)}"
            lines = (
                [line]
                if len(line) <= LINE
                else [*laid_out(Bracketed(f"from {module} import (", some, ")"))]
            )
            (library if module.partition(".")[0] in sys.stdlib_module_names else own).extend(lines)
        for section in filter(None, (library, ["import pytest"] * pytest, defaults, own)):
            yield from ("", *section)

    def variable(self, name: str) -> str:
        """An input that is an object goes by its class, as in `self:thermostat`."""
        name = name.rpartition(":")[2]
        while name in self.taken or keyword.iskeyword(name):
            name += "_"
        return name

    def code(self, recipe: Recipe, inline: Mapping[str, Recipe] | None = None) -> Code:
        """The inputs in `inline` are written out in place of their names."""
        known = inline or {}
        match recipe:
            case Literal(value):
                return literal(value)
            case Variable(name):
                return (
                    "result"
                    if recipe == RESULT
                    else self.code(known[name])
                    if name in known
                    else self.variable(name)
                )
            case Imported(module, path):
                head, dot, rest = path.partition(".")
                return (
                    f"{module}.{path}"
                    if module in _QUALIFIED
                    else self._names.get((module, head), head) + dot + rest
                )
            case Attribute(of, name):
                return between("", self.code(of, known), f".{name}")
            case Display(kind, items):
                return self._display(kind, [self.code(item, known) for item in items])
            case Call(Imported("operator", name), arguments):
                return OPERATORS[name].format(
                    *(self.code(argument, known) for argument in arguments)
                )
            case Call(Imported("builtins", "setattr"), (target, Literal(name), value)):
                return between(f"{self.code(target)}.{name!s} = ", self.code(value, known))
            case Call(function, arguments, keywords):
                named = (between(f"{name}=", self.code(each, known)) for name, each in keywords)
                return Bracketed(
                    f"{self.code(function, known)}(",
                    [*(self.code(argument, known) for argument in arguments), *named],
                    ")",
                )
            case _:
                assert_never(recipe)

    @staticmethod
    def _display(kind: type, items: list[Code]) -> Code:
        if kind is set and not items:
            return "set()"
        if kind is dict:
            items = [
                between(f"{key}: ", value)
                for key, value in zip(items[::2], items[1::2], strict=True)
            ]
        opening, closing = _BRACKETS.get(kind, ("{", "}"))
        return Bracketed(opening, items, "," * (kind is tuple and len(items) == 1) + closing)

    def summary(self, script: Script) -> str:
        """The whole script on one line."""
        named = {
            each.name for step in script.steps for each in parts(step) if isinstance(each, Variable)
        }
        inline = {name: value for name, value in script.inputs if name not in named}
        setup = [
            f"{self.variable(name)} = {self.code(value)}"
            for name, value in script.inputs
            if name in named
        ]
        return "; ".join(
            [*setup, *(str(self.code(each, inline)) for each in (*script.steps, script.call))]
        )

    def outcome(self, script: Script) -> str:
        if script.raises:
            return f"raises {self.code(script.raises.kind)}"
        checks = [
            str(self.code(v)) if k == RESULT else f"{self.code(k)} == {self.code(v)}"
            for k, v in script.checks
        ]
        return ", ".join(checks + ["varies"] * script.erratic)


def _order(name: str) -> tuple[int, str]:
    """As isort has it: constants, classes, and then functions."""
    return 0 if name.isupper() and len(name) > 1 else 1 if name[0].isupper() else 2, name.lower()
