"""Splits the label of a transition into triggers, guard and action."""

import re
from collections.abc import Iterator
from itertools import pairwise

from casewright.core.diagnostics import Place, refusal
from casewright.core.syntax.tokens import fold_lookalikes
from casewright.model.statecharts.diagrams import Label

_BREAK = re.compile(r"(?<!\w)'\\?(\\[nr])'|\\[nlr]|<br\s*/?>", re.IGNORECASE)
"""A line break, unless it is a character of C."""
_MARKUP = re.compile(
    r"</?(?:b|i|u|color|size|font)>|<(?:color|size|font)(?:[:=][^<>&|]*| +#?\w+(?:=[^<>&|]*)?)>"
    r"|\*\*(?=\w)|(?<=\w)\*\*(?!\s*\d)",
    re.IGNORECASE,
)
_QUOTED = re.compile(r""""[^"]*"|'[][(){};,]'""")
_COMMENT = re.compile(
    r'(?s)("[^"]*")|/\*.*?\*/|(?:(?<=[;{}])|(?<=\+\+|--)) *+//[^\n]*'
    r"|(?<![^\n]) *+//(?! *[0-9(]|[^\n]*//)[^\n]*"
    r"|(?<=[0-9)]) ++// *+[\w.]++ *+(?:[-+|&]?=(?!=)|\+\+|--)[^\n]*"
    r"|(?<!\S)// *+[^\W\d]\w*+ ++(?!(?:and|or|if|else)\b|[^\n(\[)\]]*+[)\]])\w[^\n]*"
)
"""`//` may divide, if one word follows it, or a connective, or the end of a bracket."""
_RANK = re.compile(r"(?s)\s*([0-9]{1,9})\.\s*([^\W\d]\w*(?: \| \w+)*\s*(?:[\[/].*)?|\[.*)")
_WORDS = r"\w[\w\s/,|'’-]*+"
_SLASH_IN_TRIGGER = re.compile(
    rf"(?<=\w)/(?={_WORDS}(?<=\s)\[|\w(?:[\w\s,|'’-]|(?<=\w)/(?=\w))*+(?:\([^()]*\)\s*)?(?<=\s)/)"
)
"""A slash between words, where a guard or a slash with a space before it is still to come."""
_SLASHED_TERM = re.compile(
    r"\b(?:(?i:i/o|n/a|and/or|on/off|off/on|up/down|left/right|in/out|yes/no|open/close|start/stop"
    r"|play/pause|pause/resume|read/write|r/w|rx/tx|tx/rx|enable/disable|lock/unlock|set/reset"
    r"|ack/nack|km/h|[mk]?m/s|ac/dc|a/d|d/a|a/c|tcp/ip)\b"
    r"|[A-Z]\w*[A-Z0-9]/[A-Z]\w*[A-Z0-9](?= +[a-z]))"
    r"(?!\s*(?:[-+*|&^]?=|[(.;]|\+\+|--))"
)
"""A term that is written with a slash. In any other `coin/unlock`, the second word is an action."""
_SUBSCRIPT = re.compile(
    r"(?<=\w)\[(?:\s*(?:[0-9]+|(?:[ijk]|idx|index)(?:\s*[-+]\s*[0-9]+)?)\s*\]"
    r"|[\w\s.+*-]+\](?=\.\w|->|\s*\[))"
)
"""Brackets after a name that hold an index, or that a member or the guard follows."""
_CHAINED_SUBSCRIPT = re.compile(r"(?<=\])\[(?:[0-9]+|[ijk])\]")
_QUOTED_LABEL = re.compile(r'"(?=[^"]*(?: / | \[))([^"]*)"')
_NEXT_GUARD = re.compile(r"(?i)(?:(?P<or>or|\|\|?)|and|&&?)?\s*(?=\[.*\])")
_EVENT = r"(?!(?:else|if|return|send|raise)\b)[^\W\d]\w*(?:\([^()\n]*\))?"
_NEXT_LABEL = re.compile(
    rf"[,;|]? *\n *(?={_EVENT}(?: \[.*\] *(?:/(?!=)|\n|$)"
    r"| */ *(?:\^|[\w.]+(?:\(|\+\+|--| ?[-+]?=(?!=)))))"
    rf"|(?<=\]) *[,|] *(?={_EVENT} \[)"
)
"""Where one label ends, and another of the same arrow starts."""
_BRACKET = re.compile(r"[][(){}]")
_ASSIGNS = re.compile(r"(?<![=!<>])=(?!=)")


def without_markup(text: str) -> str:
    """The text without PlantUML's and Mermaid's styling, and with their line breaks as newlines."""
    plain = _MARKUP.sub("", text)
    return _BREAK.sub(lambda match: f"'{match[1]}'" if match[1] else "\n", plain).strip()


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
    depth = start = 0
    masked = _QUOTED.sub(lambda match: "_" * len(match[0]), fold_lookalikes(text))
    for bracket in _BRACKET.finditer(masked):
        if depth == 0:
            yield from enumerate(masked[start : bracket.end()], start)
        depth, start = depth + 1 if bracket[0] in "([{" else max(0, depth - 1), bracket.end()
    if depth == 0:
        yield from enumerate(masked[start:], start)


def closing_bracket(text: str) -> int:
    """The position after the bracket that closes the one with which the text begins."""
    return next((index for index, _ in outside_brackets(text) if index), len(text))


def split_top_level(text: str, separators: str) -> list[str]:
    """The non-empty parts of a text, cut at those `separators` that are outside brackets."""
    cuts = [-1, *(index for index, char in outside_brackets(text) if char in separators), len(text)]
    return [part for start, end in pairwise(cuts) if (part := text[start + 1 : end].strip())]


def one_line(text: str) -> str:
    return " ".join(text.split())


def triggers_in(text: str) -> tuple[str, ...]:
    """The triggers in a text. `A | B` is two, and so is `A, B` where both are single words."""
    if (word := text.strip()).isidentifier() and word.isascii():
        return (word,)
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


def split_rank(text: str) -> tuple[int | None, str]:
    """The number and the rest of a label such as `2. UP [g]`. Numbered prose has no rank."""
    return (int(match[1]), match[2]) if (match := _RANK.fullmatch(text)) else (None, text)


def parse_labels(text: str, place: Place) -> list[Label]:
    """The labels of one arrow, as in `up [n < 9] / n++` above `down [n > 0] / n--`.

    Those that are listed on one line share its action. Raises `InputError`.
    """
    plain = uncommented(without_markup(text))
    if not _NEXT_LABEL.search(plain):
        return [parse_label(text, place)]
    top, start = {index for index, _ in outside_brackets(plain)}, 0
    found, sharing = list[Label](), list[int]()
    for cut in (cut for cut in _NEXT_LABEL.finditer(plain) if cut.start() in top):
        first = parse_label(plain[start : cut.start()], place)
        if first.triggers and (first.guard or first.action):
            if "\n" not in cut[0] and not first.action:
                sharing.append(len(found))
            found.append(first)
            start = cut.end()
    found.append(parse_label(plain[start:] if found else text, place))
    for index in reversed(sharing):
        found[index] = found[index]._replace(action=found[index + 1].action)
    return found


def parse_label(text: str, place: Place) -> Label:
    """Splits `trigger [guard] / action`. Raises `InputError` if the guard is not closed."""
    triggers, guard, action = _parts(text, place)
    return Label(
        (*map(unescaped, triggers),), guard and unescaped(guard), action and unescaped(action)
    )


def _action_start(text: str, top: list[tuple[int, str]], guard: int | None) -> int:
    """The index of the `/` or `^` that starts the action, or else the length of the text."""
    in_trigger = {match.start() for match in _SLASH_IN_TRIGGER.finditer(text)}
    in_trigger |= {match.start() + match[0].index("/") for match in _SLASHED_TERM.finditer(text)}
    assigns = False
    for index, character in top:
        is_past_guard = guard is not None and index > guard
        assigns |= bool(_ASSIGNS.match(text, index))
        if character == "[":
            assigns &= index != guard
        elif (character == "/" and (not assigns if is_past_guard else index not in in_trigger)) or (
            character == "^" and not assigns and not _is_operator(text, index)
        ):
            return index
    return len(text)


def _is_operator(text: str, caret: int) -> bool:
    """Whether a `^` is that of `x ^= 1`, `x ^ 1` or `2^n`, and so sends nothing."""
    before, after = text[:caret], text[caret + 1 :]
    return bool(re.match(r"=|\s*[0-9(~]", after) or re.search(r"\b[0-9]+$", before))


def _parts(text: str, place: Place) -> Label:
    text = without_markup(text)
    text = uncommented(quoted[1] if (quoted := _QUOTED_LABEL.fullmatch(text)) else text)
    top = [*outside_brackets(text)]
    patterns = (_SUBSCRIPT, _CHAINED_SUBSCRIPT)
    subscripts = {match.start() for pattern in patterns for match in pattern.finditer(text)}
    opening = next((index for index, char in top if char == "[" and index not in subscripts), None)
    end = _action_start(text, top, opening)
    head, action = text[:end], text[end:].lstrip("/／")
    if opening is None or opening > end:
        return Label(triggers_in(head), None, action.strip() or None)
    after = next((index for index, _ in top if index > opening), len(text))
    if "]" not in fold_lookalikes(text[opening:after]):
        raise refusal("syntax", f"the guard is not closed: {one_line(text)[:80]}", place, "add a ]")
    guard = one_line(text[opening + 1 : after]).removesuffix("]").removesuffix("］").strip()
    before, rest = head[:opening].strip(), head[after:].strip()
    while guard and (joined := _NEXT_GUARD.match(rest)):
        more = rest[joined.end() :]
        sign, shut = "||" if joined["or"] else "&&", closing_bracket(more)
        guard, rest = (
            f"({guard}) {sign} ({one_line(more[1:shut]).removesuffix(']')})",
            more[shut:].strip(),
        )
    # Words after the guard are the trigger if there is none, and otherwise say what is done.
    action = "\n".join(filter(None, (rest if before else "", action.strip())))
    return Label(triggers_in(before or rest), guard or None, action or None)
