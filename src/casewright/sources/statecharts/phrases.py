"""Reads guards and actions, which people write in C, in JavaScript, or in words."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache

from casewright.core.diagnostics import InputError, Source
from casewright.core.expressions import Apply, Const, Expr, Gate, Not, Var
from casewright.core.syntax import parse
from casewright.core.syntax.tokens import fold
from casewright.sources.statecharts.readers.labels import (
    one_line,
    outside_brackets,
    split,
    uncommented,
)

_QUOTED = re.compile(r"""("[^"]*"|'[^']*')""")
_WORDS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_REWRITES = [
    (re.compile(r"\b(?:this|self)(?:->|\.)|\b\w+::(?=\w+\b(?!\s*\())"), ""),
    (re.compile(r"\b(?:NULL|nullptr)\b"), "0"),
    (re.compile(r"(?<=[\w)\]])->(?=\w)|(?<=\w)::(?=\w)"), "."),
    (re.compile(r"\b([0-9]+\.[0-9]*)[fF]\b|\b([0-9]+)[uUlL]+\b"), r"\1\2"),
    (re.compile(r"(?i)\b(?:is_?)?in\s*\((?![^()]*,)"), "IN_STATE("),
    (re.compile(r"(?<=\s)(eq|ne|lt|le|gt|ge)(?=\s)"), lambda match: _WORDS[match[0]]),
]
_VARIABLE = r"[^\W\d][\w.]*"
_ASSIGNMENT = re.compile(rf"(?s)(?:(?:var|let|int|bool)\s+)?({_VARIABLE})\s*([-+*/%:]?)=(?!=)(.+)")
_STEP = re.compile(rf"({_VARIABLE})\s*(\+\+|--)|(\+\+|--)\s*({_VARIABLE})")
_WRITTEN = re.compile(
    rf"(?<![\w.])({_VARIABLE})\s*(?:(?:[-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--)"
    rf"|(?:\+\+|--|[(,]\s*&)({_VARIABLE})"
)
_SEND = re.compile(r"(?is)(?:\^\s*|(?:send|raise)\s+)(.+)|(?:send|raise)\s*\(\s*([^(),]+?)\s*\)")
_WHOLE = r"0[xX][0-9a-fA-F]{1,8}|0[bB][01]{1,32}|0|[1-9][0-9]{0,9}"
_BIT_TEST = re.compile(
    rf"(\()? ?(?P<of>{_VARIABLE}) ?& ?(?P<mask>{_WHOLE}) ?"
    rf"(?(1)\) ?(?P<test>(==|!=|>) ?({_WHOLE}))?)"
)
_BITS = re.compile(r"(?<![&|(,])(?<!, )[&|](?![&|])|<<|>>")
_MASKING = re.compile(r"(?<![&|])[&|](?![&|])(?:\s*[0-9(A-Z~]|[\w. ]+\) ?[=!<>])|<<|>>")
_BARE_OPERANDS = re.compile(rf"(?:^|[(&|]) ?({_VARIABLE}) ?[&|] ?({_VARIABLE})(?= ?(?:$|[)&|]))")
_STATE_TEST = re.compile(r"""IN_STATE\(["'`]?(.*?)["'`]?\)""")
_CONTROL = re.compile(r"(else\s+)?(if|while|for)\s*\((?:[^()]|\([^()]*\))*\)|else")
_BRANCHING = re.compile(r"(?is)(if|while|for|foreach|else)\b(?!\s*=|\.|->)|switch\s*\(.*\{")
_AS_IN_C = re.compile(r"(?is)else\b.*|\w+\s*\(.*(?<!\bthen)(?<!\bdo)(?<!:)")
_END = re.compile(r"(?i)(?<![.^])(?<!send )(?<!raise )\b(end\s?(if|while|for)?|fi)$")
_CHAIN = re.compile(rf"({_VARIABLE})\s*=\s*(({_VARIABLE})\s*=(?!=).+)")
_NOTHING = re.compile(r"(?i)\(?(no-?op|none|nil|nothing|-)\)?")


def _normal(text: str) -> str:
    parts = _QUOTED.split(fold(text))
    for pattern, replacement in _REWRITES:
        parts[::2] = [pattern.sub(replacement, part) for part in parts[::2]]  # type: ignore[call-overload]
    return one_line("".join(parts))


def state_tested(name: str) -> str | None:
    """The state, if the variable stands for `in(State)`."""
    return match[1] if (match := _STATE_TEST.fullmatch(name)) else None


def bit_test(name: str, numbers: Collection[str]) -> Expr | None:
    """If the variable stands for `x & MASK`, compared or not: that test, in plain arithmetic."""
    if not (match := _BIT_TEST.fullmatch(name)) or (variable := match["of"]) not in numbers:
        return None
    runs = re.finditer("1+", f"{int(match['mask'], 0):b}"[::-1])
    parts = [
        f"{variable} % {2 ** e.end()}" + f" - {variable} % {2 ** e.start()}" * bool(e.start())
        for e in runs
    ]
    return _parsed(f"{' + '.join(parts)} {match['test'] or '!= 0'}") if parts else None


def is_unknown(name: str) -> bool:
    """Whether a variable stands for a call or for prose."""
    return not re.fullmatch(rf"{_VARIABLE}(\[[0-9]+\][\w.]*)*", name)


def has_bit_operations(name: str) -> bool:
    """Whether an unknown condition has bit operations, which are not read, outside its strings."""
    return bool(_BITS.search(_QUOTED.sub("", name)))


def _parsed(text: str, numbers: Collection[str] = ()) -> Expr | None:
    """None also if `&` or `|` may work on bits: before a mask, or beside one of `numbers`."""
    has_bits = _MASKING.search(text) or any(
        match[1] in numbers or match[2] in numbers for match in _BARE_OPERANDS.finditer(text)
    )
    try:
        return None if has_bits else parse(Source(text))
    except InputError:
        return None


@cache
def guard_of(text: str, numbers: frozenset[str]) -> Expr:
    """Not yet typed. Whatever is not a formula becomes a variable, named by its words."""
    return _loosely(_normal(text).removeprefix("return ").rstrip("; "), numbers, 0)


def _loosely(text: str, numbers: Collection[str], depth: int) -> Expr:
    if expr := _parsed(text, numbers):
        return expr
    top = {at for at, _ in outside_brackets(text)}
    for kind, signs in (("or", r"\|\||\s(?:or|OR)\s"), ("and", r"&&|\s(?:and|AND)\s")):
        cuts = [match.span() for match in re.finditer(signs, text) if match.start() in top]
        parts = [
            text[a:b].strip()
            for (_, a), (b, _) in zip([(0, 0), *cuts], [*cuts, (len(text), 0)], strict=True)
        ]
        if cuts and all(parts) and depth < 20:
            return Gate(
                "or" if kind == "or" else "and",
                (*(_loosely(part, numbers, depth + 1) for part in parts),),
            )
    is_term = not any(text[at] in "&|^<>=" for at in top)
    if depth < 20 and is_term and (negated := re.fullmatch(r"(?i)(?:!|not\s)\s*(.+)", text)):
        return Not(_loosely(negated[1], numbers, depth + 1))
    if depth < 20 and top == {0} and text[:1] + text[-1:] == "()" and text[1:-1].strip():
        return _loosely(text[1:-1].strip(), numbers, depth + 1)
    return Var(text)


@dataclass(frozen=True, slots=True)
class Assignment:
    variable: str
    value: Expr
    text: str


@dataclass(frozen=True, slots=True)
class Statement:
    """Any other. It is a message or an output, depending on who listens."""

    text: str
    sends: bool
    """Whether it is written as a sending."""

    @property
    def written(self) -> list[str]:
        """The variables that it may change."""
        return [a or b for a, b in _WRITTEN.findall(_QUOTED.sub("", _normal(self.text)))]

    @property
    def conditional_names(self) -> list[str]:
        """If it is an `if` or a loop: the names in it, any of which may be a message."""
        return re.findall(r"[^\W\d]\w*", self.text)[1:] if _BRANCHING.match(self.text) else []


@cache
def actions_of(text: str) -> tuple[Assignment | Statement, ...]:
    text = uncommented(text)
    if text[:1] + text[-1:] == "{}" and len([*outside_brackets(text)]) == 1:
        text = text[1:-1]
    found: list[Assignment | Statement] = []
    for line in _statements(text):
        parts = [line] if _BRANCHING.match(line) else split(line, ",")
        listed = all(
            re.fullmatch(r"\^?[\w.]+(\s*\(.*\))?", part)
            or _SEND.fullmatch(part)
            or _assignment(part)
            for part in parts
        )
        for each in (e for part in (parts if listed else [line]) for e in _unchained(part)):
            sent = _SEND.fullmatch(each)
            if not _NOTHING.fullmatch(each):
                found.append(
                    _assignment(each)
                    or Statement((sent[1] or sent[2]) if sent else each, bool(sent))
                )
    return (*found,)


def _statements(text: str) -> list[str]:
    """`^m` starts one. `if (…)` at the end of a line goes on to the next."""
    sends = {at for at, _ in outside_brackets(text) if re.match(r"\s\^\w", text[at : at + 3])}
    found: list[str] = []
    for each in split("".join(";" if at in sends else c for at, c in enumerate(text)), ";\n"):
        if found and _CONTROL.fullmatch(found[-1]):
            found[-1] += f" {each}"
        else:
            found.append(each)
    return _with_blocks(found)


def _with_blocks(statements: list[str]) -> list[str]:
    """A block without braces is one statement, up to its last `end`, or else with all the rest."""
    for at, each in enumerate(statements):
        if _BRANCHING.match(each) and not each.endswith("}"):
            ends = [n for n, other in enumerate(statements, 1) if n > at and _END.search(other)]
            if ends or not _AS_IN_C.fullmatch(each):
                end = ends[-1] if ends else len(statements)
                rest = _with_blocks(statements[end:])
                return [*statements[:at], "; ".join(statements[at:end]), *rest]
    return statements


def _unchained(text: str) -> list[str]:
    """`x = y = 0` is `y = 0`, and then `x = y`."""
    later: list[str] = []
    while chain := _CHAIN.fullmatch(text := one_line(text)):
        later.insert(0, f"{chain[1]} = {chain[3]}")
        text = chain[2]
    return [text, *later]


def _assignment(text: str) -> Assignment | None:
    if step := _STEP.fullmatch(plain := _normal(text)):
        name, sign = step[1] or step[4], step[2] or step[3]
        return Assignment(name, Apply("+" if sign == "++" else "-", (Var(name), Const(1))), text)
    if not (match := _ASSIGNMENT.fullmatch(plain)):
        return None
    name, sign, right = match.groups()
    value = _parsed(f"{name} {sign} ({right})" if sign.strip(":") else right)
    return Assignment(name, value, text) if value else None
