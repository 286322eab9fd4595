"""Reads the statements of a PlantUML sequence diagram."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from casewright.core.diagnostics import Place
from casewright.model.statecharts.diagrams import Interaction, MessageSort
from casewright.sources.statecharts.readers.builders import InteractionBuilder
from casewright.sources.statecharts.readers.lines import Line, unreadable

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
_NAMED_GROUP = re.compile(
    r"(?i)group\s+(strict|seq|critical|neg|assert|ignore|consider)\s*((?:[\[{].*)?)"
)
"""PlantUML has no keyword for these operators, so they are written as the title of a group."""
_DECORATION = re.compile(
    r"(?i)(autonumber|autoactivate|newpage|ignore newpage)\b.*"
    r"|==.*==|\|\|\d*\|+"
)
_DELAY = re.compile(r"(?:\.\.\.|…)(.*)")
_DURATION_CONSTRAINT = re.compile(r"\{\w+\}\s*<->[^:]*:?(.*)")


def read(lines: Sequence[Line], name: str, place: Place) -> Interaction:
    reader, rest = _PlantUmlSequenceReader(name, place), iter(lines)
    for line in rest:
        reader.statement(line, rest)
    return reader.builder.finish()


class _PlantUmlSequenceReader:
    def __init__(self, name: str, place: Place) -> None:
        self.builder = InteractionBuilder(name, place)
        self._calls: list[tuple[str | None, str | None]] = []
        """The caller and callee of each call that no reply has answered, for `return`."""
        self._active: list[tuple[str | None, str | None]] = []
        """The calls that started an activation that has not ended. `return` ends the last."""
        self._created: set[str] = set()

    def statement(self, line: Line, rest: Iterator[Line]) -> None:
        (place, text), builder = line, self.builder
        word, _, tail = text.partition(" ")
        if (message := _MESSAGE.fullmatch(text)) and (message["back"] or message["forward"]):
            self._message(message, place)
        elif lifeline := _LIFELINE.fullmatch(text):
            created, first, second, more = lifeline.groups()
            id = self._declare(first, second or first)
            self._created |= {id} if created else set()
            if more.strip() == "[":
                _text_up_to(rest, r"\]")
        elif fragment := _NAMED_GROUP.fullmatch(text) or _FRAGMENT.fullmatch(text):
            operator = fragment[1].lower().removesuffix("2")
            decorates = operator in ("group", "box", "partition")
            builder.open(None if decorates else operator, fragment[2], place)
        elif word.lower() in ("else", "also"):
            builder.next_operand(tail, line)
        elif word.lower() in ("end", "endbox"):
            builder.close(line)
        elif word.lower() == "ref":
            builder.refer(text.partition(":")[2] or _text_up_to(rest, r"end(\s*ref)?"), place)
        elif word.lower() == "activate":
            self._active += self._calls[-1:]
        elif word.lower() == "deactivate":
            del self._active[-1:]
        elif word.lower() == "return" and (self._active or self._calls):
            caller, callee = (self._active or self._calls).pop()
            builder.send(callee, caller, tail, "reply", place)
        elif word.lower() == "destroy":
            builder.destroy(tail.strip(), place)
        elif delay := _DELAY.fullmatch(text):
            builder.constrain_time(delay[1].rstrip("…").removesuffix("..."), place)
        elif constraint := _DURATION_CONSTRAINT.fullmatch(text):
            builder.constrain_time(f"{{{constraint[1].strip(' {}')}}}", place)
        elif not _DECORATION.fullmatch(text):
            raise unreadable(line, "write A -> B : message; a state diagram needs [*] or 'state'")

    def _declare(self, first: str, second: str) -> str:
        """Adds the lifeline `first as second`, either of which may be its title; returns its id."""
        title, id = (second, first) if second.startswith('"') else (first, second)
        self.builder.lifeline(id, title.strip('"'))
        return id

    def _message(self, match: re.Match[str], place: Place) -> None:
        left, right, builder = match["left"], match["right"], self.builder
        if left:
            builder.lifeline(left)
        if match["alias"]:
            right = self._declare(right, match["alias"])
        sender, receiver = (left, right) if match["forward"] else (right, left)
        text, head = match["text"] or "", match["forward"] or match["back"]
        if "--" in match["marks"]:
            del self._active[-1:]
        if "++" in match["marks"]:
            self._active.append((sender, receiver))
        creates = "**" in match["marks"] or receiver in self._created
        if creates or "!!" in match["marks"]:
            self._created.discard(receiver)
            sort: MessageSort = "create" if creates else "destroy"
        elif re.sub(r"\[.*\]", "", match["shaft"]) != "-":
            if self._calls[-1:] == [(receiver, sender)]:
                self._calls.pop()
            sort = "reply"
        else:
            self._calls.append((sender, receiver))
            sort = "asynchronous" if head[1:] else "synchronous"
        builder.send(sender, receiver, text, sort, place)


def _text_up_to(lines: Iterator[Line], closing: str) -> str:
    """Consumes the lines up to one that matches `closing`, and returns their text."""
    inside = takewhile(lambda line: not re.fullmatch(closing, line[1]), lines)
    return " ".join(text for _, text in inside)
