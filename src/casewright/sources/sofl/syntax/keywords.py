"""The keywords that give a module its outline. They also end any expression or prose."""

from casewright.sources.sofl.syntax.scanner import SoflScanner, SoflToken

SECTIONS = ("const", "type", "var", "inv", "behav", "process", "function", "class")
BETWEEN_ITEMS = (*SECTIONS, "module", "end_module")
_CLOSED = ("process", "function", "module", "case", "class")
_OUTLINE = {
    *BETWEEN_ITEMS,
    *("ext", "local", "pre", "post", "FSF", "decom", "explicit", "comment"),
    *(f"end_{word}" for word in _CLOSED),
}
_SPELLINGS = {word.lower(): word for word in _OUTLINE}
_PHRASES = {("end", word): f"end_{word}" for word in _CLOSED}
_PHRASES_OF_THREE = {("functional", "scenario", "form"): "FSF"}
_WITH_COLON = ("pre", "post", "FSF", "decom", "comment", "explicit")


def _ahead(scanner: SoflScanner, skip: int) -> tuple[str | None, int]:
    """The keyword that starts after `skip` tokens, if any, and how many tokens spell it."""
    words = tuple(scanner.peek(skip + ahead).text.lower() for ahead in range(3))
    first, second = scanner.peek(skip), scanner.peek(skip + 1)
    one_line = "\n" not in scanner.folded[first.span[1] : second.span[0]]
    if words in _PHRASES_OF_THREE:
        return _PHRASES_OF_THREE[words], 3
    if (phrase := _PHRASES.get((words[0], words[1]))) and one_line:
        return phrase, 2
    word = _SPELLINGS.get(words[0])
    # `Type = ...` and `type: nat` declare a name.
    is_name = second.text == "=" or (second.text == ":" and word not in _WITH_COLON)
    return None if is_name else word, 1


def keyword(scanner: SoflScanner, skip: int = 0) -> str | None:
    """The keyword that comes next, in its proper spelling, or None."""
    return _ahead(scanner, skip)[0]


def accept_keyword(scanner: SoflScanner, *words: str) -> SoflToken | None:
    """Take the next keyword if it is one of `words`, and return it in its proper spelling."""
    word, length = _ahead(scanner, 0)
    if word not in words:
        return None
    first, *_ = [scanner.take() for _ in range(length)]
    span = scanner.since(first)
    scanner.read_as(SoflToken("word", scanner.document.quote(span), span), word)
    return SoflToken("word", word, span)


def expect_keyword(scanner: SoflScanner, word: str, hint: str) -> None:
    if not accept_keyword(scanner, word):
        raise scanner.unexpected(f"'{word}'", hint)
