"""The statements of a PlantUML sequence diagram."""

import re
from collections.abc import Iterator, Sequence

from casewright.core.diagnostics import Place
from casewright.model.statecharts.diagrams import Interaction
from casewright.sources.statecharts.readers.sketching import InteractionSketch, Line, unreadable

_PART = r'"[^"]+"|[\w.@]+'
_KINDS = "participant|actor|boundary|control|entity|database|collections|queue"
_LIFELINE = re.compile(
    rf"(?i)(?:(create)\s+(?:(?:{_KINDS})\s+)?|(?:{_KINDS})\s+)({_PART})(?:\s+as\s+({_PART}))?(.*)"
)
_MESSAGE = re.compile(
    rf"(?:&\s*)?(?:\{{\w+\}}\s*)?(?:(?P<left>{_PART})|[\[?][ox]?)?\s*+"
    r"(?:(?<=\s)[ox])?(?P<back><<?|\\\\?|//?)?(?P<shaft>-+(?:\[[^\]]*\])?-*)(?P<forward>>>?|\\\\?|//?)?"
    rf"(?:[ox](?=[\s\]]))?(?:\(\d+\))?\s*+(?:(?P<right>{_PART})(?:\s+as\s+(?P<alias>{_PART}))?|[\]?])?"
    r"\s*+(?P<marks>(?:\+\+|--|\*\*|!!|\s)*+)(?:#\w+)?\s*+(?::(?P<text>.*))?"
)
_FRAGMENT = re.compile(
    r"(?i)(alt|opt|loop|par2?|break|critical|group|box|partition)\b(?:\s*#\w+)*\s*(.*)"
)
_DECORATION = re.compile(
    r"(?i)(autonumber|autoactivate|newpage|ignore newpage)\b.*"
    r"|==.*==|\.\.\..*|\|\|\d*\|+|\{\w+\}\s*<->.*"
)


def read(lines: Sequence[Line], name: str, place: Place) -> Interaction:
    reader, rest = _Reader(name, place), iter(lines)
    for line in rest:
        reader.statement(line, rest)
    return reader.sketch.finish()


class _Reader:
    def __init__(self, name: str, place: Place) -> None:
        self.sketch = InteractionSketch(name, place)
        self._calls: list[tuple[str | None, str | None]] = []
        """Those that no reply has answered, for `return`."""
        self._active: list[tuple[str | None, str | None]] = []
        """Those that started an activation that has not ended. `return` ends the last."""
        self._created: set[str] = set()

    def statement(self, line: Line, rest: Iterator[Line]) -> None:
        (place, text), sketch = line, self.sketch
        word, _, tail = text.partition(" ")
        if (message := _MESSAGE.fullmatch(text)) and (message["back"] or message["forward"]):
            self._message(message, place)
        elif lifeline := _LIFELINE.fullmatch(text):
            created, first, second, more = lifeline.groups()
            title, id = (
                (second, first) if second and second.startswith('"') else (first, second or first)
            )
            sketch.lifeline(id, title.strip('"'))
            self._created |= {id} if created else set()
            if more.strip() == "[":
                _until(rest, r"\]")
        elif fragment := _FRAGMENT.fullmatch(text):
            operator = fragment[1].lower().removesuffix("2")
            sketch.open(
                None if operator in ("group", "box", "partition") else operator, fragment[2], place
            )
        elif word.lower() in ("else", "also"):
            sketch.next_operand(tail, line)
        elif word.lower() in ("end", "endbox"):
            sketch.close(line)
        elif word.lower() == "ref":
            sketch.refer(text.partition(":")[2] or _until(rest, r"end(\s*ref)?"), place)
        elif word.lower() == "activate":
            self._active += self._calls[-1:]
        elif word.lower() == "deactivate":
            del self._active[-1:]
        elif word.lower() == "return" and (self._active or self._calls):
            caller, callee = (self._active or self._calls).pop()
            sketch.send(callee, caller, tail, "reply", place)
        elif word.lower() == "destroy":
            sketch.remark("stop", tail, place)
        elif not _DECORATION.fullmatch(text):
            raise unreadable(line, "write A -> B : message; a state diagram needs [*] or 'state'")

    def _message(self, match: re.Match[str], place: Place) -> None:
        left, right, sketch = match["left"], match["right"], self.sketch
        if left:
            sketch.lifeline(left)
        if match["alias"]:
            title, right = (
                (match["alias"], right)
                if match["alias"].startswith('"')
                else (right, match["alias"])
            )
            sketch.lifeline(right, title.strip('"'))
        sender, receiver = (left, right) if match["forward"] else (right, left)
        text, head = match["text"] or "", match["forward"] or match["back"]
        if "--" in match["marks"]:
            del self._active[-1:]
        if "++" in match["marks"]:
            self._active.append((sender, receiver))
        creates = "**" in match["marks"] or receiver in self._created
        if creates or "!!" in match["marks"]:
            self._created.discard(receiver)
            sketch.remark("create" if creates else "destroy", text.strip(), place)
            sketch.send(sender, receiver, text, "asynchronous", place)
        elif re.sub(r"\[.*\]", "", match["shaft"]) != "-":
            self._calls = (
                self._calls[:-1] if self._calls[-1:] == [(receiver, sender)] else self._calls
            )
            sketch.send(sender, receiver, text, "reply", place)
        else:
            self._calls.append((sender, receiver))
            sketch.send(
                sender, receiver, text, "asynchronous" if head[1:] else "synchronous", place
            )


def _until(lines: Iterator[Line], closing: str) -> str:
    texts = []
    for _, text in lines:
        if re.fullmatch(closing, text):
            break
        texts.append(text)
    return " ".join(texts)
