"""Parses value tables, which name numbers: `0=P; 1=R`, `0 "Off" 1 "On"`, `P=0, R=1`."""

import re
from collections.abc import Sequence

from casewright.core.diagnostics import SourceText, refusal
from casewright.core.syntax.tokens import fold_lookalikes, normal_name
from casewright.core.types import Enumeration, NamedValue, Number

_CODE = (
    r"[-+]?(?:0x[0-9a-f]{1,16}|0b[01]{1,64}|16#[0-9a-f]{1,16}|2#[01]{1,64}|[01]{2,64}b"
    r"|[0-9][0-9a-f]{0,16}h|[0-9]{1,20})[ul]{0,3}(?!\w)"
)
_CODES = rf"(?P<low>{_CODE})(?: *(?:-|~|\.\.\.?|…|to) *(?P<high>{_CODE}))?"
_QUOTED = r""""[^"]*"|'[^']*'"""
_ITEM = re.compile(rf"\s*+((?:{_QUOTED}|\([^()]*\)|[^,;|\n])+)")
_ENTRY_START = re.compile(
    rf"""(?i)(?:{_QUOTED})|(?<![^\s,;|/"]){_CODES}(?: *(?:=>|->|[=:→]|- (?=[^\W\d]|"))| +(?=")) *"""
)
_UNSIGNED = re.compile(rf"(?i){_CODES}(?: +| *-)(?P<name>[^\W\d_].*)")
_NAME_FIRST = re.compile(
    rf"(?i)(?P<name>[^=:]*?[^\s=:]) *(?::=|[=:]|(?P<open>\()) *{_CODES} *(?(open)\))"
)
_NUMBERS_A_NAME = re.compile(r"(?i)(?<![\w.])(?:0x[0-9a-f]+|[0-9]+) *=[^=]|[^=<>!]= *-?[0-9]")
_IDENTIFIER = re.compile(r"[^\W\d]\w*")
_Entry = tuple[str, str, str | None]
"""A name, its code, and the last code if it has a range of them."""


def is_value_table(text: str) -> bool:
    """Whether the text starts with a number that it names."""
    first = _ENTRY_START.match(fold_lookalikes(text).strip().removeprefix("{").lstrip())
    return first is not None and first["low"] is not None


def parse_value_table(source: SourceText, *, counts: bool = False) -> tuple[NamedValue, ...]:
    """The entries, or none if the text is a plain list. Raises `InputError` if it is half a table.

    If it `counts`, as C's `enum` does, a plain list of names is numbered from zero.
    """
    text = fold_lookalikes(source.text).strip().removeprefix("{").removesuffix("}").strip()
    items = [item.strip() for item in _ITEM.findall(text) if item.strip()]
    entries = _code_first(text) or _name_first(items, counts=counts) or _unsigned(items)
    is_nameless = not all(name for name, _, _ in entries)
    if is_nameless or (
        not entries and (counts or _NUMBERS_A_NAME.search(re.sub(_QUOTED, "", text)))
    ):
        hint = "give each name a whole number, as in 0=Off; 1=On"
        raise refusal("declaration", "these numbered values cannot be read", source.place, hint)
    # J1939 writes the states of two bits as 00, 01, 10 and 11.
    codes = [code for _, *ends in entries for code in ends if code]
    is_binary = len({*map(len, codes)}) == 1 and {*"".join(codes)} <= {"0", "1"}
    base = 2 if is_binary and any(code.startswith("0") for code in codes) else 10
    table = [NamedValue(n, _number(a, base), _number(b or a, base)) for n, a, b in entries]
    for entry in (entry for entry in table if entry.low > entry.high):
        raise refusal("declaration", f"the range of '{entry.name}' is empty", source.place)
    return tuple(dict.fromkeys(table))


def type_of_table(table: Sequence[NamedValue]) -> Enumeration | Number:
    """The type that has just these values. It is a number unless names and codes pair off."""
    names, codes = [entry.name for entry in table], [entry.low for entry in table]
    is_paired = len({*names}) == len({*codes}) == len(table)
    # Where the gear "1" has the code 3, nobody can tell what 1 stands for.
    is_clear = all(not e.name.isdecimal() or e.name == str(e.low) for e in table)
    if is_paired and is_clear and all(entry.low == entry.high for entry in table):
        ordered = sorted(table, key=lambda entry: entry.low)
        return Enumeration((*(e.name for e in ordered),), codes=(*(int(e.low) for e in ordered),))
    return Number(True, min(codes), max(entry.high for entry in table), names=(*table,))


def _code_first(text: str) -> list[_Entry]:
    starts = [match for match in _ENTRY_START.finditer(text) if match["low"]]
    if not starts or starts[0].start():
        return []
    ends = [*(match.start() for match in starts[1:]), len(text)]
    names = [
        text[start.end() : end].strip(" \t\r\n,;|/")
        for start, end in zip(starts, ends, strict=True)
    ]
    is_of_times = all(name[:1].isdigit() for name in names) and "=" not in text
    if is_of_times or any(_NUMBERS_A_NAME.search(n) for n in names if not n.startswith('"')):
        return []
    return [(_bare(name), at["low"], at["high"]) for name, at in zip(names, starts, strict=True)]


def _name_first(items: Sequence[str], *, counts: bool) -> list[_Entry]:
    """As in C, a name without a number has the one after that of the name before it."""
    entries: list[_Entry] = []
    for item in items:
        if (match := _NAME_FIRST.fullmatch(item)) and not match["name"].isdecimal():
            entries.append((_bare(match["name"]), match["low"], match["high"]))
            counts |= "=" in item
        elif _IDENTIFIER.fullmatch(item):
            entries.append((item, str(_number(entries[-1][1]) + 1 if entries else 0), None))
        else:
            return []
    return entries if counts or all(map(_NAME_FIRST.fullmatch, items)) else []


def _unsigned(items: Sequence[str]) -> list[_Entry]:
    """`0 Off; 1 On`, which only its start from zero tells from a list such as `5 V; 12 V`."""
    matches = [match for item in items if (match := _UNSIGNED.fullmatch(item))]
    if len(matches) != len(items) or len(matches) < 2:
        return []
    is_hexadecimal = all(match["low"].lower().startswith("0x") for match in matches)
    is_counted = [_number(match["low"]) for match in matches[:2]] == [0, 1]
    if not (is_hexadecimal or (is_counted and matches[0]["name"] != matches[1]["name"])):
        return []
    return [(_bare(match["name"]), match["low"], match["high"]) for match in matches]


def _bare(name: str) -> str:
    return normal_name(name[1:-1] if re.fullmatch(_QUOTED, name) else name)


def _number(code: str, base: int = 10) -> int:
    sign, digits = -1 if code[0] == "-" else 1, code.lower().lstrip("+-").rstrip("ul")
    if digits.endswith("h"):
        return sign * int(digits[:-1], 16)
    if digits.startswith(("0x", "0b")):
        return sign * int(digits, 0)
    radix, _, digits = digits.rpartition("#")
    is_binary = digits.endswith("b") and not radix
    return sign * (int(digits[:-1], 2) if is_binary else int(digits, int(radix or base)))
