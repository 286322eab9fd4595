"""Reads the attributes, pragmas and vendor's keywords that bear on a declaration.

It goes by the text, since clang drops what it does not know, and errs towards finding too many.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from enum import Flag, auto

from casewright.sources.c.syntax.function_text import FunctionText
from casewright.sources.c.syntax.libclang import CursorKind, Node


class Trait(Flag):
    WEAK = auto()
    """Another definition may take its place, or there may be none."""
    USED_UNSEEN = auto()
    """The linker, the start-up code or assembly can reach it."""
    PLACED = auto()
    """It has a section or an address of its own, so its first value may be any."""
    INTERRUPT = auto()
    VOLATILE = auto()
    """It is a register of the hardware, or shares its storage with another name."""
    PURE = auto()


NO_TRAITS, _ALIASED = Trait(0), Trait.VOLATILE | Trait.USED_UNSEEN
_WORDS = {
    Trait.WEAK: "weak weakref weak_import selectany ifunc overloadable",
    Trait.USED_UNSEEN: """used retain root required constructor destructor externally_visible
        startup exit task callt swi svc naked symver""",
    Trait.PLACED | Trait.USED_UNSEEN: """section data_section location at @ address absolute noinit
        no_init persistent eeprom loader_uninitialized allocate""",
    Trait.INTERRUPT | Trait.USED_UNSEEN: """interrupt interrupt_handler interrupt_save isr signal
        irq fiq trap vector exception_handler nmi_handler fast_interrupt""",
    Trait.VOLATILE | Trait.USED_UNSEEN: "sfr sfr16 sfr32 sbit io io_low ext_io cregister",
    Trait.PURE: "pure const",
}
_TRAITS = {word: trait for trait, words in _WORDS.items() for word in words.split()}
_WORD = re.compile(r"\w+|@")
_OPENING = re.compile(r"\b(?:__attribute_*|__declspec)\b|\[\[")
_KEYWORD = re.compile(r"\b__(?!const)[a-z]\w*|@")
_PRAGMA = re.compile(r"(?m)^[ \t]*#[ \t]*pragma\b(.*)")
_ASSEMBLY = re.compile(r"\b_*asm_*\b[\w\s]*\(|\b(?:__)?(?:alias|weakref|ifunc)(?:__)?\s*\(\s*\"")
_ASSEMBLY_BLOCK = re.compile(r"(?s)\b__asm\b(?!\s*(?:\(|volatile|goto|inline|__)).*?\b__endasm\b")
_LITERALS = re.compile(r'"+')
_ESCAPE = re.compile(r"\\.")
_SEPARATOR = re.compile(r"[;{]")


class Attributes:
    """`keywords` are those that the user has declared. Nothing is known of what they mean."""

    def __init__(self, text: FunctionText, keywords: Sequence[str]) -> None:
        self._text = text
        self._keywords = {keyword.removesuffix("()") for keyword in keywords}
        self._by_name = defaultdict[str, Trait](lambda: NO_TRAITS)
        for pragma in _PRAGMA.findall(text.text):
            first, *others = _WORD.findall(pragma) or [""]
            if (traits := _traits_of(first)) or first == "redefine_extname":
                is_alias = "=" in pragma or not traits
                self._note(others, traits | (_ALIASED if is_alias else Trait.USED_UNSEEN))
        for opening in _ASSEMBLY.finditer(text.code):
            end = text.closing(opening.start())
            for literal in _LITERALS.finditer(text.code, opening.start(), end):
                self._note_symbols(text.text[literal.start() : literal.end()])
        for block in _ASSEMBLY_BLOCK.findall(text.code) if "__endasm" in text.code else ():
            self._note_symbols(block)

    def _note_symbols(self, assembly: str) -> None:
        words = _WORD.findall(_ESCAPE.sub(" ", assembly))
        traits = Trait.USED_UNSEEN if words[1:] else _ALIASED
        self._note([*words, *(word.removeprefix("_") for word in words)], traits)

    def _note(self, names: Sequence[str], traits: Trait) -> None:
        for name in names:
            self._by_name[name] |= traits

    def traits(self, name: str, declarations: Sequence[Node]) -> Trait:
        traits = self._by_name.get(name, NO_TRAITS)
        for node in declarations:
            for word in self._words(node):
                traits |= _traits_of(word)
            heading = self.heading(node)
            if node.kind == CursorKind.VARIABLE and _ASSEMBLY.search(heading):
                traits |= _ALIASED
            if self._keywords and self._keywords.intersection(_WORD.findall(heading)):
                traits |= Trait.USED_UNSEEN | Trait.PLACED
        return traits

    def heading(self, node: Node) -> str:
        """A declaration without its body or initialiser, and with what clang did not see of it."""
        return self._text.code[self._heading(node)]

    def _heading(self, node: Node) -> slice:
        code, start = self._text.code, node.start
        while start and code[start - 1] not in ";{}":
            start -= 1
        is_function = node.kind == CursorKind.FUNCTION
        if inner := node.body if is_function else node.initialiser:
            return slice(start, inner.start)
        end = _SEPARATOR.search(code, node.end)
        return slice(start, end.start() if end else node.end)

    def _words(self, node: Node) -> list[str]:
        text, where = self._text, self._heading(node)
        words = _KEYWORD.findall(text.code[where])
        for opening in _OPENING.finditer(text.code, where.start, where.stop):
            words += _WORD.findall(text.code[opening.end() : text.closing(opening.start())])
        pragmas = _PRAGMA.findall(text.text, where.start, where.stop)
        firsts = (word for pragma in pragmas for word in _WORD.findall(pragma)[:1])
        return [*words, *(word for word in firsts if word != "weak")]

    def argument(self, node: Node, attribute: str) -> str | None:
        """The name that an attribute such as `cleanup(f)` or `alias("f")` gives."""
        pattern = rf'(?:\w+::)?_*{attribute}_*\s*\(\s*"?(\w+)'
        given = (self._text.text[each.start : each.end] for each in node.attributes)
        return next((found[1] for each in given if (found := re.match(pattern, each))), None)


def _traits_of(word: str) -> Trait:
    return _TRAITS.get(word.strip("_").lower(), NO_TRAITS)
