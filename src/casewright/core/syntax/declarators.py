"""Splits a declaration into its names, type and value, as casewright or C writes it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from casewright.core.diagnostics import SourceText
from casewright.core.syntax.tokens import fold_lookalikes, normal_name
from casewright.core.syntax.value_tables import is_value_table, parse_value_table

FORMS = "write 'name: type', 'NAME = value', or a declaration of C such as 'uint8_t a, b'"
_COMMENT = re.compile(r"""("[^"]*"|'[^']*'|`[^`]*`)|/\*.*?\*/|//[^\n]*""", re.DOTALL)
_PIECE = re.compile(r"""`[^`]*`|"[^"]*"|'(?:\\?.)'|::|:=|[<>=!]=|.""", re.DOTALL)
_DEFINE = re.compile(r"(?s)\s*#\s*define\s+(?P<name>\w+)(?P<value>.*)")
_STORAGE = re.compile(r"\b(?:typedef|static|extern|register|constexpr)\b")
_SPECIFIERS = re.compile(
    r"(?s)[\w\s]*?\benum\b[\w\s]*\{.*\}"
    r"|\s*+\w[\w\s]*?(?=(?:\s*+\*(?:[\s*]|const\b)*+|\s++)[^\W\d]\w*+\s*+(?:[^\w*].*)?$)"
)
_DECLARATOR = re.compile(
    r"(?s)\s*+(?P<stars>(?:\*(?:\s|const\b|volatile\b)*+)*+)(?P<name>.*?)\s*+"
    r"(?P<lengths>(?:\[[^\[\]]*+\]\s*+)*+)(?::\s*+(?P<bits>[0-9]{1,2})[uU]?\s*+)?"
)
_BIT_FIELD = re.compile(
    r"(?:\w+\s+)*(?:unsigned|signed|char|short|int|long|bool|_Bool|[us]?int[0-9]+|\w+_t)"
    r"\s+\w+\s*:\s*[0-9]+[uU]?\s*(?:,.*)?"
)
_ARRAY = re.compile(r"(?s)(?P<element>.*?[\w}*])\s*+(?P<lengths>(?:\[\w*+\]\s*+)++)")
_IEC_LOCATION = re.compile(r"(?i)(?<=\s)AT\s*%[IQM][\w.*]*")
_IEC_ARRAY = re.compile(r"(?i)\s*array\s*\[\s*(?:0\s*\.\.\s*(?P<last>[0-9]+)\s*|[^\]]*)\]\s*of\b")
_IEC_SECTION = re.compile(
    r"(?is)\s*VAR(?P<role>_(?:INPUT|OUTPUT|IN_OUT|GLOBAL|EXTERNAL|TEMP|STAT|INST))?"
    r"(?P<qualifiers>(?:\s+(?:CONSTANT|(?:NON_)?RETAIN|PERSISTENT)\b)*+)\s++(?![:,=])"
    r"(?P<members>.*?)(?:\bEND_VAR\b;?|$)"
)
_IEC_KEYWORD = re.compile(r"\b(?:VAR|VAR_[A-Z_]+|TYPE|STRUCT|PROGRAM|FUNCTION\w*)(?=\s+\w)")
_IEC_REMARK = re.compile(r"(?s)('[^']*')|\(\*.*?\*\)|\{\s*attribute\b[^}]*\}|//[^\n]*")
_AUTOSAR_MACRO = re.compile(
    r"\b(?P<fixed>CONST(?=P))?(?P<pointer>P2)?(?:VAR|(?P<const>CONST))"
    r"\s*\((?P<type>[\w\s]+)(?:,\s*\w+\s*){1,2}\)"
)


@dataclass(frozen=True, slots=True)
class Declarator:
    """One declared name, with the texts of its type and value, which are not parsed yet."""

    name: str
    type: SourceText | None = None
    value: SourceText | None = None
    kind: Literal["variable", "constant", "macro", "typedef"] = "variable"
    """A variable's `value` is only its initial one."""
    is_c: bool = False
    pointers: int = 0
    lengths: tuple[str, ...] = ()
    """For each dimension of an array: a number, the name of a constant, or nothing."""
    bits: int | None = None
    """The width of a bit-field."""


def parse_declarators(source: SourceText) -> list[Declarator]:
    """What a declaration declares. Raises `InputError` if it has none of the `FORMS`."""
    bare = _without(_IEC_REMARK, source.text)
    if section := _IEC_SECTION.match(bare):
        return [*_iec_declarators(replace(source, text=bare), section)]
    text = _AUTOSAR_MACRO.sub(_expanded, _without(_COMMENT, fold_lookalikes(source.text)))
    plain = replace(source, text=text.rstrip().removesuffix(";"))
    if macro := _DEFINE.fullmatch(plain.text):
        if macro["value"].startswith("("):
            hint = f"declare a call of it as a variable, as in '{macro['name']}(x): uint8_t'"
            message = "a macro with parameters is not expanded"
            raise source.error(macro.span("name"), "unsupported", message, hint)
        value = part_of(plain, macro.start("value"))
        return [Declarator(macro["name"], None, value, "macro", is_c=True)]
    head, sign, rest = _partition(plain, ":", "=", ":=")
    if sign and (keyword := _IEC_KEYWORD.search(head.text)):
        hint = "give one declaration, or a block from VAR to END_VAR"
        raise source.error(keyword.span(), "declaration", f"'{keyword[0]}' is not read", hint)
    is_c = not sign or (sign == "=" and _SPECIFIERS.match(head.text) and "`" not in head.text)
    if is_c or _BIT_FIELD.fullmatch(plain.text.strip()):
        declarators = [*_c_declarators(plain)]
    elif sign == ":":
        declarators = _typed_names(head.text, rest)
    else:
        declarators = [Declarator(name, None, rest, "constant") for name in parse_names(head.text)]
    if not (declarators and all(declarator.name for declarator in declarators)):
        raise source.error((0, len(source.text)), "declaration", "expected 'name: type'", FORMS)
    return declarators


def parse_names(text: str) -> list[str]:
    """The names in a list. A comma in backticks or brackets, as in `dist(a, b)`, is part of one."""
    names = _split(SourceText(normal_name(text)))
    return [bare for name in names if (bare := name.text.strip().strip("`"))]


def typed(name: str, type: SourceText) -> Declarator:
    """The variable of this type, which may be an array, as in `uint8_t[8]`, or a pointer."""
    lengths: tuple[str, ...] = ()
    if array := _IEC_ARRAY.match(type.text):
        lengths = (str(int(array["last"]) + 1) if array["last"] else "",)
        type = part_of(type, array.end())
    elif type.text.rstrip().endswith("]") and (array := _ARRAY.fullmatch(type.text)):
        lengths, type = _lengths(array["lengths"]), part_of(type, 0, array.end("element"))
    pointee, star, qualifiers = type.text.partition("*")
    if not star or re.sub(r"[\s*]|const|volatile", "", qualifiers):
        return Declarator(name, type, lengths=lengths)
    pointers = type.text.count("*")
    return Declarator(name, replace(type, text=pointee), pointers=pointers, lengths=lengths)


def part_of(source: SourceText, start: int, end: int | None = None) -> SourceText:
    """A slice of the text, which knows its own column."""
    place = replace(source.place, column=(source.place.column or 1) + start)
    return replace(source, text=source.text[start:end], place=place)


def _without(comments: re.Pattern[str], text: str) -> str:
    """The text with spaces for its comments. The pattern's first group matches a quotation."""
    return comments.sub(lambda match: match[1] or " " * len(match[0]), text)


def _expanded(macro: re.Match[str]) -> str:
    """The type for which a macro such as `VAR(uint8, AUTOMATIC)` stands, in as many columns."""
    type = f"{macro['type']} *" if macro["pointer"] else macro["type"]
    return f"{'const ' * bool(macro['const'])}{type}".ljust(len(macro[0]))


def _iec_declarators(source: SourceText, section: re.Match[str]) -> Iterator[Declarator]:
    """What `VAR … END_VAR` declares, and what follows it. A caller sets even a constant input."""
    is_input = (section["role"] or "").upper() in ("_INPUT", "_IN_OUT")
    is_constant = "CONSTANT" in section["qualifiers"].upper() and not is_input
    for member in _split(part_of(source, *section.span("members")), ";"):
        for one in parse_declarators(member) if member.text.strip() else ():
            yield replace(one, kind="constant") if is_constant and one.value else one
    if (rest := part_of(source, section.end())).text.strip():
        yield from parse_declarators(rest)


def _typed_names(names: str, rest: SourceText) -> list[Declarator]:
    names = _IEC_LOCATION.sub("", names)
    type, sign, value = _partition(rest, "=", ":=")
    if not sign or is_value_table(rest.text):
        return [typed(name, rest) for name in parse_names(names)]
    kind: Literal["constant", "variable"] = "constant" if sign == "=" else "variable"
    return [replace(typed(name, type), value=value, kind=kind) for name in parse_names(names)]


def _c_declarators(source: SourceText) -> Iterator[Declarator]:
    if not (specifiers := _SPECIFIERS.match(_partition(source, ",", "=")[0].text)):
        return
    words = set(re.findall(r"\w+", specifiers[0]))
    type = replace(source, text=_STORAGE.sub(lambda word: " " * len(word[0]), specifiers[0]))
    declared = part_of(source, specifiers.end())
    if "{" in type.text and ("typedef" in words or not declared.text.strip()):
        values = part_of(type, type.text.index("{"))
        for entry in parse_value_table(values, counts=True):
            yield Declarator(
                entry.name, None, replace(values, text=str(entry.low)), "constant", True
            )
    for piece in _split(declared):
        head, sign, value = _partition(piece, "=")
        if not piece.text.strip() and "{" in type.text:  # It has only its enumerators.
            continue
        parts = _DECLARATOR.fullmatch(head.text)
        assert parts, "every part of the pattern is optional"
        declarator = Declarator(
            normal_name(parts["name"]),
            type,
            value if sign else None,
            is_c=True,
            pointers=parts["stars"].count("*"),
            lengths=_lengths(parts["lengths"]),
            bits=int(parts["bits"]) if parts["bits"] else None,
        )
        if "typedef" in words:
            yield replace(declarator, kind="typedef")
        elif sign and words & {"const", "constexpr"}:
            yield replace(declarator, kind="constant")
        else:
            yield declarator


def _lengths(brackets: str) -> tuple[str, ...]:
    return tuple(length.strip() for length in re.findall(r"\[([^\]]*)\]", brackets))


def _outside_brackets(text: str) -> Iterator[re.Match[str]]:
    """The signs and characters of the text that are in no brackets or quotes."""
    depth = 0
    for piece in _PIECE.finditer(text):
        depth += (piece[0] in "([{") - (piece[0] in ")]}")
        if not depth:
            yield piece


def _partition(source: SourceText, *signs: str) -> tuple[SourceText, str, SourceText]:
    """As `str.partition`, at the first of these signs that is outside brackets."""
    for sign in (piece for piece in _outside_brackets(source.text) if piece[0] in signs):
        return part_of(source, 0, sign.start()), sign[0], part_of(source, sign.end())
    return source, "", part_of(source, len(source.text))


def _split(source: SourceText, separator: str = ",") -> list[SourceText]:
    cuts = [piece.start() for piece in _outside_brackets(source.text) if piece[0] == separator]
    spans = zip([-1, *cuts], [*cuts, None], strict=True)
    return [part_of(source, cut + 1, end) for cut, end in spans]
