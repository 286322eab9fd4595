"""Finds, from its text alone, what a statement or a call may change."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from casewright.sources.statecharts.action_language.expressions import normalised
from casewright.sources.statecharts.action_language.names import PLACE, VARIABLE, without_strings
from casewright.sources.statecharts.readers.labels import closing_bracket, split_top_level

_ASSIGNED = re.compile(
    rf"(?<![\w.])({PLACE})\s*(?:(?:[-+*/%&|^:] ?|<<|>>|&&|\|\|)?=(?!=)|\+\+|--)"
    rf"|(?:\+\+|--|(?<=[(,])(?:\+\+|--) )({PLACE})"
)
_CHANGE = r"(?i:(?:in|de)cr(?:ement|ease)?|inc|dec|reset|clear|zero|toggle|invert|double|halve)"
_CHANGED_IN_WORDS = [
    re.compile(pattern)
    for pattern in (
        rf"(?:{_CHANGE}|(?i:set|update|init|initiali[sz]e))s? (?:the )?({PLACE})(?: .*)?",
        rf"(?i:add|subtract)s? .+ (?:to|from) (?:the )?({PLACE})",
        rf"{_CHANGE} ?\(({PLACE})\)",
        rf"({PLACE})\.{_CHANGE}\(\)",
        rf"({PLACE}) ?(?:<-|←|[-+] ?[0-9]+$).*",
        rf"((?:{PLACE}, ?)+){PLACE} ?=(?!=).*",
    )
]
_COUNTED = re.compile(
    rf"(?<![\w.])({VARIABLE})\s*(?:\+\+|--|(?:[-+*/%]|<<|>>)?=\s*-?(?:[2-9]|[01]\w))"
    rf"|(?:\+\+|--)({VARIABLE})"
)
_CALLEE = re.compile(rf"(?<![\w.])({VARIABLE})\s*(?=\()")
_ARGUMENT = re.compile(rf"(?:\((?!\s*const\b)[\w ]+\*+\s*\)\s*)?(&\s*)?\(?({PLACE})\)?(?: ?\+.*)?")
_BIT_MACRO = re.compile(
    r"(?i)(?:(?:set|clear|clr|reset|toggle|flip|write|modify)_?(?:bits?|flags?|reg)"
    r"|(?:bit|flag)s?_?(?:set|clear|clr|reset|toggle|flip|write)|sbi|cbi)\s*\(\s*([\w.]+)\s*,"
)
_COPIES = re.compile(r"(?:mem|str)n?(?:cpy|move|cat)|sn?printf")
"""The functions that write only through their first argument."""
_READING_VERBS = re.compile(
    r"(?i)send|write|put[cs]?|post|push|publish|transmit|tx|f?print(?:f|ln)?|log|show|display|draw"
    r"|save|store|is|has|check|verify|validate|crc[0-9]*|checksum|sizeof|\w*cmp|\w*len|length|ato[if]"
)
_WRITING_VERBS = re.compile(r"(?i)read|receive|recv|rx|get|pop|load|init|clear|reset")


class Reference(NamedTuple):
    """An argument through which a call could write: `&n`, or a bare name, which may be an array."""

    name: str
    is_address: bool


def assigned_names(text: str) -> list[str]:
    """The variables beside an `=`, `++` or their like in a text."""
    return [before or after for before, after in _ASSIGNED.findall(_code(text))]


def counted_names(text: str) -> list[str]:
    """The assigned variables that are evidently numbers, and no flags."""
    return [before or after for before, after in _COUNTED.findall(_code(text))]


def changed_in_words(text: str) -> list[str]:
    """The variables that `increment n`, `set n to 2`, `n <- 2` or `n, m = 2, 1` changes."""
    matches = (pattern.fullmatch(normalised(text)) for pattern in _CHANGED_IN_WORDS)
    return [name for match in matches if match for name in split_top_level(match[1], ",")]


def set_by_macro(text: str) -> str | None:
    """The `x` of `SET_BIT(x, n)` and its like, in which `n` may be a mask or a position."""
    return macro[1] if (macro := _BIT_MACRO.match(text)) else None


def references(text: str) -> Iterator[Reference]:
    """The references in the calls of a text, except in calls such as `send`, which only read."""
    for callee in _CALLEE.finditer(code := _code(text)):
        rest, name = code[callee.end() :], callee[1].rpartition(".")[2]
        words = re.findall(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])", name)
        if any(map(_READING_VERBS.fullmatch, words)) > any(map(_WRITING_VERBS.fullmatch, words)):
            continue
        arguments = split_top_level(rest[1 : closing_bracket(rest) - 1], ",")
        for argument in arguments[:1] if _COPIES.fullmatch(name) else arguments:
            if match := _ARGUMENT.fullmatch(argument):
                yield Reference(match[2], is_address=bool(match[1]))


def _code(text: str) -> str:
    return without_strings(normalised(text))
