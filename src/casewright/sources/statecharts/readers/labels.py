"""Splits the label of a transition into triggers, guard and action."""

import re
from collections.abc import Iterator
from itertools import pairwise

from casewright.core.diagnostics import Place, refusal
from casewright.core.syntax.tokens import fold_lookalikes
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


def without_markup(text: str) -> str:
    """The text without PlantUML's and Mermaid's styling, and with their line breaks as newlines."""
    return _BREAK.sub("\n", _MARKUP.sub("", text)).strip()


def uncommented(text: str) -> str:
    return _COMMENT.sub(lambda match: match[1] or " ", text).strip()


def unescaped(text: str) -> str:
    """The text with each `<U+005B>` as its character. Call it after splitting at brackets."""
    return re.sub(r"<U\+([0-9A-Fa-f]{4})>", lambda match: chr(int(match[1], 16)), text)


def display_text(text: str) -> str:
    """A title or message as the picture shows it, on one line."""
    return unescaped(one_line(without_markup(text)))


def outside_brackets(text: str) -> Iterator[tuple[int, str]]:
    """Yields (index, character) for the text outside brackets and quotes, and opening brackets."""
    depth = 0
    masked = _QUOTED.sub(lambda match: "_" * len(match[0]), fold_lookalikes(text))
    for index, character in enumerate(masked):
        if depth == 0:
            yield index, character
        depth = max(0, depth + (character in "([{") - (character in ")]}"))


def split_top_level(text: str, separators: str) -> list[str]:
    """The non-empty parts of a text, cut at those `separators` that are outside brackets."""
    cuts = [-1, *(index for index, char in outside_brackets(text) if char in separators), len(text)]
    return [part for start, end in pairwise(cuts) if (part := text[start + 1 : end].strip())]


def one_line(text: str) -> str:
    return " ".join(text.split())


def triggers_in(text: str) -> tuple[str, ...]:
    """The triggers in a text. `A | B` is two, and so is `A, B` where both are single words."""
    listed = split_top_level(text, "|,")
    are_words = all(re.fullmatch(r"[\w.-]+", word) for word in listed)
    parts = listed if are_words else split_top_level(text, "|")
    return (*dict.fromkeys(map(one_line, parts)),)


def label_from_fields(place: Place, trigger: str = "", guard: str = "", action: str = "") -> Label:
    """The label of a transition whose tool keeps trigger, guard and action in separate fields."""
    if not (guard or action) and re.search(r"\[.*\]|/", trigger):  # All typed into the first field.
        return parse_label(trigger, place)
    guard = one_line(uncommented(guard))
    guard = guard[1:-1].strip() if guard[:1] + guard[-1:] == "[]" else guard
    return Label(triggers_in(trigger), guard or None, action.strip() or None)


def parse_label(text: str, place: Place) -> Label:
    """Splits `trigger [guard] / action`. Raises `InputError` if the guard is not closed."""
    triggers, guard, action = _parts(text, place)
    return Label(
        (*map(unescaped, triggers),), guard and unescaped(guard), action and unescaped(action)
    )


def _parts(text: str, place: Place) -> Label:
    top = [*outside_brackets(text := uncommented(without_markup(text)))]
    io_slashes = {match.start() + 1 for match in re.finditer(r"\bI/O\b", text)}
    separators = (index for index, char in top if char in "/^" and index not in io_slashes)
    end = next(separators, len(text))
    head, action = text[:end], text[end:].lstrip("/／")
    subscripts = {match.start() for match in re.finditer(r"(?<=\w)\[[0-9]+\]", text)}
    brackets = (index for index, char in top if char == "[" and index < end)
    openings = (index for index in brackets if index not in subscripts)
    opening = next(openings, None)
    if opening is None:
        return Label(triggers_in(head), None, action.strip() or None)
    after = next((index for index, _ in top if index > opening), len(text))
    if "]" not in fold_lookalikes(text[opening:after]):
        raise refusal("syntax", f"the guard is not closed: {one_line(text)[:80]}", place, "add a ]")
    guard = one_line(text[opening + 1 : after]).removesuffix("]").removesuffix("］").strip()
    before, rest = head[:opening].strip(), head[after:].strip()
    # Words after the guard are the trigger if there is none, and otherwise say what is done.
    action = "\n".join(filter(None, (rest if before else "", action.strip())))
    return Label(triggers_in(before or rest), guard or None, action or None)
