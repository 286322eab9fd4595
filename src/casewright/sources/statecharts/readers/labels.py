"""Splits the text on an arrow into trigger, guard and action."""

import re
from collections.abc import Iterator
from itertools import pairwise

from casewright.core.diagnostics import Place, refusal
from casewright.core.syntax.tokens import fold
from casewright.model.statecharts.diagrams import Label

_BREAK = re.compile(r"\\[nlr]|<br\s*/?>", re.IGNORECASE)
_MARKUP = re.compile(
    r"</?(?:b|i|u|color|size|font)>|<(?:color|size|font)(?:[:=][^<>&|]*| +#?\w+(?:=[^<>&|]*)?)>"
    r"|\*\*(?=\w)|(?<=\w)\*\*(?!\s*\d)",
    re.IGNORECASE,
)
_QUOTED = re.compile(r'"[^"]*"')
_COMMENT = re.compile(
    r'(?s)("[^"]*")|/\*.*?\*/|(?<=;) *+//[^\n]*'
    r"|(?<!\S)// *+[^\W\d]\w*+ ++(?!(?:and|or|if|else)\b|[^\n(\[)\]]*+[)\]])\w[^\n]*"
)
"""`//` may divide, if one word follows it, or a connective, or the end of a bracket."""


def plain(text: str) -> str:
    """Without the marks that only say how to draw it."""
    return _BREAK.sub("\n", _MARKUP.sub("", text)).strip()


def uncommented(text: str) -> str:
    return _COMMENT.sub(lambda match: match[1] or " ", text).strip()


def literal(text: str) -> str:
    """With each `<U+005B>` as its character, once that can no longer be taken for a sign."""
    return re.sub(r"<U\+([0-9A-Fa-f]{4})>", lambda match: chr(int(match[1], 16)), text)


def shown(text: str) -> str:
    return literal(one_line(plain(text)))


def outside_brackets(text: str) -> Iterator[tuple[int, str]]:
    """The characters that are in no bracket or quotation, an opening bracket included."""
    depth = 0
    for at, character in enumerate(_QUOTED.sub(lambda m: "_" * len(m[0]), fold(text))):
        if depth == 0:
            yield at, character
        depth = max(0, depth + (character in "([{") - (character in ")]}"))


def split(text: str, separators: str) -> list[str]:
    cuts = [-1, *(at for at, each in outside_brackets(text) if each in separators), len(text)]
    return [part for a, b in pairwise(cuts) if (part := text[a + 1 : b].strip())]


def one_line(text: str) -> str:
    return " ".join(text.split())


def triggers_in(text: str) -> tuple[str, ...]:
    """`A | B` is two. So is `A, B`, where both are single words."""
    listed = split(text, "|,")
    parts = listed if all(re.fullmatch(r"[\w.-]+", each) for each in listed) else split(text, "|")
    return (*dict.fromkeys(map(one_line, parts)),)


def label_of(place: Place, trigger: str = "", guard: str = "", action: str = "") -> Label:
    """From parts that a tool keeps apart."""
    if not (guard or action) and re.search(r"\[.*\]|/", trigger):  # All typed into the first field.
        return parse_label(trigger, place)
    guard = one_line(uncommented(guard))
    guard = guard[1:-1].strip() if guard[:1] + guard[-1:] == "[]" else guard
    return Label(triggers_in(trigger), guard or None, action.strip() or None)


def parse_label(text: str, place: Place) -> Label:
    triggers, guard, action = _parts(text, place)
    return Label((*map(literal, triggers),), guard and literal(guard), action and literal(action))


def _parts(text: str, place: Place) -> Label:
    marks = [*outside_brackets(text := uncommented(plain(text)))]
    inside = {each.start() + 1 for each in re.finditer(r"\bI/O\b", text)}
    end = next((at for at, each in marks if each in "/^" and at not in inside), len(text))
    head, action = text[:end], text[end:].lstrip("/／")
    indexes = {each.start() for each in re.finditer(r"(?<=\w)\[[0-9]+\]", text)}
    openings = (at for at, each in marks if each == "[" and at < end and at not in indexes)
    opening = next(openings, None)
    if opening is None:
        return Label(triggers_in(head), None, action.strip() or None)
    after = next((at for at, _ in marks if at > opening), len(text))
    if "]" not in fold(text[opening:after]):
        raise refusal("syntax", f"the guard is not closed: {one_line(text)[:80]}", place, "add a ]")
    guard = one_line(text[opening + 1 : after]).removesuffix("]").removesuffix("］").strip()
    before, rest = head[:opening].strip(), head[after:].strip()
    # Words after the guard are the trigger if there is none, and otherwise say what is done.
    action = "\n".join(filter(None, (rest if before else "", action.strip())))
    return Label(triggers_in(before or rest), guard or None, action or None)
