"""Finds the source line of an instruction."""

import os
import re
import subprocess
from pathlib import Path

_PLACE = re.compile(r"(.*):([1-9]\d*)")


class LineFinder:
    """Asks `addr2line` where in the source each instruction of a library comes from.

    That program ends with its input, and so with this process.
    """

    def __init__(self, library: Path) -> None:
        self._library = library
        self._process: subprocess.Popen[bytes] | None = None
        self._known: dict[int, tuple[str, int] | None] = {}

    def place_of(self, offset: int) -> tuple[str, int] | None:
        if offset not in self._known:
            place = _PLACE.match(self._ask(offset))
            self._known[offset] = (place[1], int(place[2])) if place else None
        return self._known[offset]

    def _ask(self, offset: int) -> str:
        try:
            if not self._process:
                self._process = subprocess.Popen(
                    ["addr2line", "-e", self._library],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    bufsize=0,
                )
            assert self._process.stdin
            assert self._process.stdout
            self._process.stdin.write(b"%x\n" % offset)
            return os.fsdecode(self._process.stdout.readline())
        except OSError:
            return ""

    def close(self) -> None:
        if self._process:
            self._process.communicate()
            self._process = None
