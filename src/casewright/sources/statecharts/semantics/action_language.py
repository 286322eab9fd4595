"""Parses guards and actions, which people write in C, in JavaScript, or in words."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from itertools import chain, pairwise
from typing import Literal

from casewright.core.diagnostics import InputError, SourceText
from casewright.core.expressions import Apply, Const, Expr, Gate, Not, Var
from casewright.core.syntax import parse
from casewright.core.syntax.tokens import fold_lookalikes
from casewright.sources.statecharts.readers import labels
from casewright.sources.statecharts.readers.labels import outside_brackets

_DEEPEST_PROSE = 20
_CONNECTIVES: dict[Literal["or", "and"], str] = {
    "or": r"\|\||\s(?:or|OR)\s",
    "and": r"&&|\s(?:and|AND)\s",
}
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
_INCREMENT = re.compile(rf"({_VARIABLE})\s*(\+\+|--)|(\+\+|--)\s*({_VARIABLE})")
_WRITTEN = re.compile(
    rf"(?<![\w.])({_VARIABLE})\s*(?:(?:[-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--)"
    rf"|(?:\+\+|--|[(,]\s*&)({_VARIABLE})"
)
_CALL = re.compile(r"\^?[\w.]+(\s*\(.*\))?")
_SEND = re.compile(r"(?is)(?:\^\s*|(?:send|raise)\s+)(.+)|(?:send|raise)\s*\(\s*([^(),]+?)\s*\)")
_INTEGER = r"0[xX][0-9a-fA-F]{1,8}|0[bB][01]{1,32}|0|[1-9][0-9]{0,9}"
_BIT_TEST = re.compile(
    rf"(\()? ?(?P<of>{_VARIABLE}) ?& ?(?P<mask>{_INTEGER}) ?"
    rf"(?(1)\) ?(?P<test>(==|!=|>) ?({_INTEGER}))?)"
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


def _normalised(text: str) -> str:
    """The text on one line, with the spellings of C and JavaScript turned into predicate syntax."""
    parts = _QUOTED.split(fold_lookalikes(text))
    for pattern, replacement in _REWRITES:
        parts[::2] = [pattern.sub(replacement, part) for part in parts[::2]]  # type: ignore[call-overload]
    return labels.one_line("".join(parts))


def state_tested(name: str) -> str | None:
    """The name of the state, if the variable `name` stands for `in(State)`."""
    return match[1] if (match := _STATE_TEST.fullmatch(name)) else None


def bit_test(name: str, numbers: Collection[str]) -> Expr | None:
    """The arithmetic form of a variable that stands for `x & MASK`, compared or not; else None."""
    if not (match := _BIT_TEST.fullmatch(name)) or (variable := match["of"]) not in numbers:
        return None
    runs = re.finditer("1+", f"{int(match['mask'], 0):b}"[::-1])
    parts = [
        f"{variable} % {2 ** run.end()}" + f" - {variable} % {2 ** run.start()}" * bool(run.start())
        for run in runs
    ]
    return _parsed(f"{' + '.join(parts)} {match['test'] or '!= 0'}") if parts else None


def is_unknown(name: str) -> bool:
    """Whether a variable stands for a call or for prose."""
    return not re.fullmatch(rf"{_VARIABLE}(\[[0-9]+\][\w.]*)*", name)


def has_bit_operations(name: str) -> bool:
    """Whether an unknown condition has bit operations, which are not read, outside its strings."""
    return bool(_BITS.search(_QUOTED.sub("", name)))


def _parsed(text: str, numbers: Collection[str] = ()) -> Expr | None:
    """The expression, or None if it does not parse or if `&` or `|` may work on bits.

    They may before a mask, or beside one of `numbers`.
    """
    has_bits = _MASKING.search(text) or any(
        match[1] in numbers or match[2] in numbers for match in _BARE_OPERANDS.finditer(text)
    )
    try:
        return None if has_bits else parse(SourceText(text))
    except InputError:
        return None


@cache
def parse_guard(text: str, numbers: frozenset[str]) -> Expr:
    """A guard as an untyped expression. A part that is no formula is a variable of that name."""
    return _parse_leniently(_normalised(text).removeprefix("return ").rstrip("; "), numbers, 0)


def _parse_leniently(text: str, numbers: Collection[str], depth: int) -> Expr:
    if expr := _parsed(text, numbers):
        return expr
    if depth >= _DEEPEST_PROSE:
        return Var(text)
    top = {index for index, _ in outside_brackets(text)}
    for kind, signs in _CONNECTIVES.items():
        cuts = [match.span() for match in re.finditer(signs, text) if match.start() in top]
        spans = pairwise([(0, 0), *cuts, (len(text), 0)])
        parts = [text[start:end].strip() for (_, start), (end, _) in spans]
        if cuts and all(parts):
            return Gate(kind, (*(_parse_leniently(part, numbers, depth + 1) for part in parts),))
    is_term = not any(text[index] in "&|^<>=" for index in top)
    if is_term and (negated := re.fullmatch(r"(?i)(?:!|not\s)\s*(.+)", text)):
        return Not(_parse_leniently(negated[1], numbers, depth + 1))
    if top == {0} and text[:1] + text[-1:] == "()" and text[1:-1].strip():
        return _parse_leniently(text[1:-1].strip(), numbers, depth + 1)
    return Var(text)


@dataclass(frozen=True, slots=True)
class ParsedAssignment:
    """An assignment as it is written, with its value not yet typed."""

    variable: str
    value: Expr
    text: str


@dataclass(frozen=True, slots=True)
class OpaqueAction:
    """An action that is no assignment: a message if a machine listens for it, or else an output."""

    text: str
    sends: bool
    """Whether it is written as a message, as in `^m` or `send m`."""

    @property
    def assigned_names(self) -> list[str]:
        """The variables that it may change."""
        code = _QUOTED.sub("", _normalised(self.text))
        return [before or after for before, after in _WRITTEN.findall(code)]

    @property
    def conditional_names(self) -> list[str]:
        """The names inside an `if` or a loop, any of which may be a message; otherwise none."""
        return re.findall(r"[^\W\d]\w*", self.text)[1:] if _BRANCHING.match(self.text) else []


@cache
def parse_actions(text: str) -> tuple[ParsedAssignment | OpaqueAction, ...]:
    """The separate actions in the text of an effect or of a state's behaviour, in order."""
    text = labels.uncommented(text)
    if text[:1] + text[-1:] == "{}" and len([*outside_brackets(text)]) == 1:
        text = text[1:-1]
    parts = chain.from_iterable(map(_split_at_commas, _statements(text)))
    simple = chain.from_iterable(map(_unchained, parts))
    return (
        *(_assignment(part) or _opaque(part) for part in simple if not _NOTHING.fullmatch(part)),
    )


def _split_at_commas(statement: str) -> list[str]:
    """The parts between its commas if all are code. Prose stays whole."""
    parts = [statement] if _BRANCHING.match(statement) else labels.split_top_level(statement, ",")
    is_list = all(
        _CALL.fullmatch(part) or _SEND.fullmatch(part) or _assignment(part) for part in parts
    )
    return parts if is_list else [statement]


def _opaque(text: str) -> OpaqueAction:
    sent = _SEND.fullmatch(text)
    return OpaqueAction((sent[1] or sent[2]) if sent else text, bool(sent))


def _statements(text: str) -> list[str]:
    """Splits a text into statements. `^m` starts one, and a bare `if (…)` takes in the next."""
    top = outside_brackets(text)
    sends = {index for index, _ in top if re.match(r"\s\^\w", text[index : index + 3])}
    separated = "".join(";" if index in sends else char for index, char in enumerate(text))
    statements: list[str] = []
    for part in labels.split_top_level(separated, ";\n"):
        if statements and _CONTROL.fullmatch(statements[-1]):
            statements[-1] += f" {part}"
        else:
            statements.append(part)
    return _with_blocks(statements)


def _with_blocks(statements: list[str]) -> list[str]:
    """Joins a block without braces into one statement: to its last `end`, or with all the rest."""
    for start, statement in enumerate(statements):
        if _BRANCHING.match(statement) and not statement.endswith("}"):
            ends = [n + 1 for n in range(start, len(statements)) if _END.search(statements[n])]
            if ends or not _AS_IN_C.fullmatch(statement):
                end = ends[-1] if ends else len(statements)
                rest = _with_blocks(statements[end:])
                return [*statements[:start], "; ".join(statements[start:end]), *rest]
    return statements


def _unchained(text: str) -> list[str]:
    """Splits a chained assignment: `x = y = 0` becomes `y = 0` and then `x = y`."""
    later: list[str] = []
    while match := _CHAIN.fullmatch(text := labels.one_line(text)):
        later.insert(0, f"{match[1]} = {match[3]}")
        text = match[2]
    return [text, *later]


def _assignment(text: str) -> ParsedAssignment | None:
    if step := _INCREMENT.fullmatch(plain := _normalised(text)):
        name, sign = step[1] or step[4], step[2] or step[3]
        changed = Apply("+" if sign == "++" else "-", (Var(name), Const(1)))
        return ParsedAssignment(name, changed, text)
    if not (match := _ASSIGNMENT.fullmatch(plain)):
        return None
    name, sign, right = match.groups()
    value = _parsed(f"{name} {sign} ({right})" if sign.strip(":") else right)
    return ParsedAssignment(name, value, text) if value else None
