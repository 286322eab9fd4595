"""Tells prose, which a semi-formal process may have for a predicate, from a formula.

Prose starts with two words side by side, and has no operator in it. So a formula with a slip in
it is still an error.
"""

from casewright.sources.sofl.syntax.keywords import keyword
from casewright.sources.sofl.syntax.scanner import SoflScanner
from casewright.sources.sofl.syntax.tree import SoflNode

_ENDINGS = {"and", "or", "then", "else", "&&", "||", "=>", "<=>", ";", ")", "]", "}"}
_OPERATORS = {"inset", "notin", "div", "rem", "mod", "if", "let", "case", "forall", "exists"}
_PUNCTUATION = {*",.'-/?!、。"}


def at_outline(scanner: SoflScanner, skip: int = 0) -> bool:
    """Whether a word of the module's outline comes next, and is not just a word in a sentence."""
    word, token = keyword(scanner, skip), scanner.peek(skip)
    before = scanner.peek(skip - 1).span[1] if skip else scanner.offset
    certain = word in ("post", "FSF", "decom") or str(word).startswith("end_")
    labelled = scanner.peek(skip + 1).text == ":"
    on_new_line = "\n" in scanner.folded[before : token.span[0]]
    return bool(word) and (certain or labelled or on_new_line)


def accept_prose(scanner: SoflScanner, *endings: str) -> SoflNode | None:
    """The prose that comes next, as a node; or None, with nothing taken, if it is a formula."""

    def is_word(skip: int) -> bool:
        text = (token := scanner.peek(skip)).text
        reserved = text.lower() in _ENDINGS | _OPERATORS or text in endings
        return token.kind == "word" and not reserved and not at_outline(scanner, skip)

    if not (is_word(0) and (is_word(1) or (scanner.peek(1).kind == "number" and is_word(2)))):
        return None
    start, first = scanner.offset, scanner.peek()
    while is_word(0) or _can_be_in_prose(scanner, endings):
        scanner.take()
    following = scanner.peek()
    ended = following.kind == "end" or following.text.lower() in (*_ENDINGS, *endings)
    if not (ended or at_outline(scanner)):
        scanner.offset = start
        return None
    span = scanner.since(first)
    return SoflNode("prose", (), scanner.document.quote(span).rstrip(".,"), span)


def _can_be_in_prose(scanner: SoflScanner, endings: tuple[str, ...]) -> bool:
    token = scanner.peek()
    punctuation = token.text in _PUNCTUATION and token.text not in endings
    return punctuation or token.kind in ("number", "string", "character")
