"""Finds the lines that an `!include` stands for. Nothing is fetched from a URL."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from casewright.core.diagnostics import InputError, Log, Place, refusal
from casewright.model.statecharts.diagrams import Remark
from casewright.runtime.files import decode
from casewright.runtime.included_files import read_included
from casewright.sources.statecharts.readers.lines import Line, check_length, lines_of
from casewright.sources.statecharts.readers.plantuml_text import diagram_texts, uncommented

_URL = re.compile(r"(?i)[a-z][a-z0-9+.-]+://|[/\\]{2}")
"""On Windows, a path that starts with two slashes is on another computer."""
_STYLE = re.compile(
    r"(?i)(?<!life)style|skin|theme|colou?rs|palette|fonts?\b|sprite|icons?\b|logo\b"
)


class Includes:
    """The files that one diagram includes."""

    def __init__(self, encoding: str | None, log: Log) -> None:
        self._encoding, self._log = encoding, log
        self._files: dict[str, list[Line]] = {}
        self._seen: set[tuple[str, str]] = set()
        self._open: list[tuple[str, str]] = []
        self.lines_read = 0
        self.missing: list[Remark] = []
        """What could not be read, unless its name shows that it holds only styles."""

    @contextmanager
    def following(self, directive: str, target: str, place: Place) -> Iterator[Sequence[Line]]:
        """Gives the lines of `file` or `file!part`, which may not include it again in the block."""
        name, _, part = target.replace('"', "").partition("!")
        folder = Path(place.file or "").parent
        path = os.path.normpath(folder / name.strip().replace("\\", "/"))
        if (key := (path, part)) in self._open:
            raise refusal("syntax", f"{target} includes itself", place, f"remove this !{directive}")
        if key in self._seen and directive == "include_once":
            message = f"{target} has been included already"
            raise refusal("duplicate", message, place, "write !include, or !include_many")
        is_repeated = key in self._seen and directive not in ("include_many", "includesub")
        is_library = name.startswith("<")  # It has sprites and macros, and draws nothing itself.
        lines = None if is_repeated or is_library else self._file(name, path, place)
        self._seen.add(key)
        self._open.append(key)
        select = _subparts if directive == "includesub" else _diagram
        yield () if lines is None else select(lines, part, place)
        self._open.pop()

    def _file(self, name: str, path: str, place: Place) -> list[Line] | None:
        """The lines of a file; or None, with a warning, if it cannot be opened."""
        if path not in self._files:
            try:
                if _URL.match(name):
                    raise refusal("file", "nothing is fetched from a network")
                data = read_included(Path(path), self._log)
            except InputError as error:
                self._pass_over(name, error.diagnostic.message, place)
                return None
            text = decode(data, Place(path), self._encoding, self._log)
            self._files[path] = lines_of(text, Place(path))
            self.lines_read += len(self._files[path])
            for line in self._files[path]:
                check_length(line)
        return self._files[path]

    def _pass_over(self, name: str, why: str, place: Place) -> None:
        if _STYLE.search("/".join(re.split(r"[/\\]", name)[-2:])):
            hint = (
                "by its name it holds only styles; if it holds more, put a copy beside the diagram"
            )
        else:
            self.missing.append(Remark("missing include", name, place))
            hint = (
                "nothing is proved without it; include a copy that can be read, or remove the line"
            )
        self._log.warn("skipped", f"{name} is not included: {why}", place, hint)


def _diagram(lines: Sequence[Line], id: str, place: Place) -> list[Line]:
    """The lines of the diagram with this id or number, which by default is the first."""
    for number, text in enumerate(diagram_texts(lines)):
        if id in ("", str(number), text.name):
            return [*uncommented(text.lines)]
    hint = "number its diagrams from 0, or name one with @startuml(id=NAME)"
    raise refusal("unknown-name", f"the included file has no diagram '{id}'", place, hint)


def _subparts(lines: Sequence[Line], name: str, place: Place) -> list[Line]:
    """The lines between each `!startsub NAME` and its `!endsub`."""
    chosen, is_inside = list[Line](), False
    for line in uncommented(lines):
        if (words := line[1].split())[0] in ("!startsub", "!endsub"):
            is_inside = words == ["!startsub", name]
        if is_inside:
            chosen.append(line)
    if not chosen:
        hint = f"mark it with !startsub {name or 'NAME'} and !endsub"
        raise refusal("unknown-name", f"the included file has no part '{name}'", place, hint)
    return chosen
