"""Sends scripts to a server, and names the faults in what comes back."""

import os
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from casewright.model.c_scripts import CScript
from casewright.sources.c.building.unit import Unit
from casewright.sources.c.synthesis.running.encoding import Encoder, InvalidScript
from casewright.sources.c.synthesis.running.glue import Glue
from casewright.sources.c.synthesis.running.responses import Response, numbers
from casewright.sources.c.synthesis.running.server_process import Conditions, ServerProcess, request
from casewright.sources.c.synthesis.runs import Fault

_WITH_ADDRESS = ("null-dereference", "invalid-address")
_ACCESSED = {
    "flow": "outside an object",
    "use-after-free": "memory that is freed",
    "use-after-return": "a variable of a function that has returned",
    "use-after-scope": "a variable whose block has ended",
}
"""By how the address sanitizer's name for a fault ends."""
_ADDRESS = re.compile(r" 0x[0-9a-f]{8,}")


class Answer(NamedTuple):
    server: ServerProcess
    response: Response
    callbacks: dict[int, str]
    """The script's name for each of the glue's callbacks that it uses."""


class Client:
    def __init__(self, unit: Unit, glue: Glue) -> None:
        self._encoder, self._is_restorable = Encoder(glue, unit.preconditions), glue.is_restorable
        files = {Path(name).resolve(): name for name in unit.preprocessed.digests}
        self._users_name = cache(lambda file: files.get(Path(file).resolve()))

    def answer(self, server: ServerProcess, script: CScript, conditions: Conditions) -> Answer:
        return self.answers(server, [(script, conditions)])[0]

    def answers(
        self, server: ServerProcess, runs: Iterable[tuple[CScript, Conditions]]
    ) -> list[Answer]:
        requests, known = list[bytes](), list[tuple[Response | None, dict[int, str]]]()
        for script, conditions in runs:
            try:
                encoded, callbacks = self._encoder.script(script)
            except InvalidScript as problem:
                known.append((Response(b"invalid-script", str(problem).encode()), {}))
            else:
                requests.append(request(conditions, encoded, is_restorable=self._is_restorable))
                known.append((None, callbacks))
        responses = iter(server.answers(requests))
        return [Answer(server, refusal or next(responses), names) for refusal, names in known]

    def fault(self, answer: Answer) -> Fault | None:
        server, response, _ = answer
        if not (kind := response.kind.decode()):
            return None
        place = os.fsdecode(response.file), response.line
        if not self._users_name(place[0]):
            place = self.place_of(server, numbers(response.frames))
        address = response.address if kind in _WITH_ADDRESS else None
        message = _message(kind, response.message.decode(errors="replace"))
        return Fault(kind, message, *place, address, response.call)

    def place_of(self, server: ServerProcess, instructions: Iterable[int]) -> tuple[str, int]:
        """The file and line of the first of some instructions that is in the user's files."""
        for file, line in filter(None, map(server.lines.place_of, instructions)):
            if name := self._users_name(file):
                return name, line
        return "", 0


def _message(kind: str, text: str) -> str:
    """What a sanitizer or the server has said, in the form of our other messages."""
    if text not in ("reads", "writes"):
        return _ADDRESS.sub("", text[:1].lower() + text[1:])
    accessed = next((what for end, what in _ACCESSED.items() if kind.endswith(end)), None)
    return f"it {text} {accessed}" if accessed else f"the address sanitizer reports {kind}"
