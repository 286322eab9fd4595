"""Spells the user's names and text as C, which stays valid as C++."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

import jinja2

from casewright.formats.text_escaping import inert

_KEYWORDS = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await
    co_return co_yield compl concept const const_cast consteval constexpr constinit continue
    decltype default delete do double dynamic_cast else enum explicit export extern false float for
    friend goto if inline int long mutable namespace new noexcept not not_eq nullptr operator or
    or_eq private protected public register reinterpret_cast requires restrict return short signed
    sizeof static static_assert static_cast struct switch template this thread_local throw true try
    typedef typeid typename typeof typeof_unqual union unsigned using virtual void volatile while
    xor xor_eq
"""
_MACROS = "complex errno i386 imaginary linux math_errhandling noreturn stderr stdin stdout unix"
_EMBEDDED_KEYWORDS = "bit far huge idata interrupt near pdata sbit sfr xdata"
_RESERVED = {*_KEYWORDS.split(), *_MACROS.split(), *_EMBEDDED_KEYWORDS.split()}
_SIGNS = {r"\[\*\]": "final", r"\+": "plus", r"(?<![\w)])-(?=\d)": "minus", "->": "to"}
_LONGEST_NAME, _LONGEST_STRING = 48, 500
"""C99 promises 63 significant characters in a name, and 4,095 bytes in a string."""


def snake_case(text: str) -> str:
    """The text as a name such as `door_open`. A letter outside ASCII is spelt as in `u9589`."""
    for sign, word in _SIGNS.items():
        text = re.sub(sign, f" {word} ", text)
    letters = "".join(map(_in_ascii, unicodedata.normalize("NFKC", text)))
    words = re.findall("[A-Za-z0-9]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", letters))
    return "_".join(words).lower()[:_LONGEST_NAME].rstrip("_") or "unnamed"


def _in_ascii(character: str) -> str:
    if (base := unicodedata.normalize("NFD", character)[0]).isascii():
        return base
    return f" u{ord(character):x} " if character.isalnum() else " "


class Namespace:
    """Gives out identifiers, each only once."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = {*taken}

    def constants(self, prefix: str, texts: Iterable[str]) -> dict[str, str]:
        """A constant for each text, such as `CW_EVENT_COIN`."""
        return {text: name.upper() for text, name in self.names(f"cw_{prefix}_", texts).items()}

    def names(self, prefix: str, texts: Iterable[str]) -> dict[str, str]:
        """A lower-case name for each text. Texts that look alike are numbered in sorted order."""
        ordered = dict.fromkeys(texts)
        plainest_first = sorted(ordered, key=lambda text: (text != snake_case(text), text))
        names = {text: self._unused(prefix + snake_case(text)) for text in plainest_first}
        return {text: names[text] for text in ordered}

    def _unused(self, stem: str) -> str:
        stem = "n" * stem[0].isdigit() + stem
        is_reserved = stem in _RESERVED or re.fullmatch(r"u?int\d+_t|(w?char|size)\d*_t", stem)
        name, number = stem + "_" * bool(is_reserved), 1
        while name in self._taken:
            name = f"{stem}_{(number := number + 1)}"
        self._taken.add(name)
        return name


def comment(text: str) -> str:
    """A comment that no text can end early, or continue with a trigraph."""
    return f"/* {re.sub(r'(?<=[*])(?=/)|(?<=/)(?=[*])|(?<=[?][?])(?=/)', ' ', inert(text))} */"


def string(text: str) -> str:
    """A string literal in ASCII that holds the text in UTF-8, without trigraphs."""
    data = re.sub(r'["\\]|(?<=\?)\?', r"\\\g<0>", inert(text)[:_LONGEST_STRING]).encode()
    return '"' + "".join(chr(byte) if byte < 0x80 else f"\\{byte:o}" for byte in data) + '"'


def aligned(rows: Iterable[Sequence[str]]) -> list[str]:
    """A line for each row, with its cells in columns."""
    table = [*rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return [" ".join(map(str.ljust, row, widths)).rstrip() for row in table]


def template_environment(folder: Path) -> jinja2.Environment:
    """What fills in the templates of C in a folder. It has the filters `comment` and `string`."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folder),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"comment": comment, "string": string}
    return environment
