"""What keeps a program under test from touching the machine, or depending on it."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from casewright.runtime.seccomp import filter_program

_CURRENT_PERSONALITY, _ADDR_NO_RANDOMIZE = 0xFFFFFFFF, 0x40000


class Filters(NamedTuple):
    """The files of the seccomp filters. They are empty if side effects are allowed."""

    forking: Path
    """For our own process, which starts the one that runs the code."""
    strict: Path


def write_filters(folder: Path, pointer_size: int, *, allow_side_effects: bool) -> Filters:
    filters = Filters(folder / "forking.filter", folder / "strict.filter")
    for path in filters:
        program = filter_program(pointer_size, may_fork=path is filters.forking)
        path.write_bytes(b"" if allow_side_effects else program)
    return filters


@contextmanager
def fixed_addresses() -> Iterator[None]:
    """A program that this thread starts meanwhile gets the same addresses each time, if it may.

    So even code that looks at them does the same. Older sanitizers also fail on some random ones.
    """
    personality = ctypes.CDLL(None).personality
    before = personality(ctypes.c_ulong(_CURRENT_PERSONALITY))
    personality(before | _ADDR_NO_RANDOMIZE)
    try:
        yield
    finally:
        personality(before)


def environment(*sanitizer_options: str) -> dict[str, str]:
    """All the variables that the program gets."""
    kept = {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}
    usual = "detect_leaks=0", "symbolize=0", "detect_stack_use_after_return=1"
    options = ":".join([*usual, *sanitizer_options])
    return kept | {"ASAN_OPTIONS": options, "UBSAN_OPTIONS": "symbolize=0"}
