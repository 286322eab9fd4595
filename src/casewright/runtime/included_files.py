"""Reads the files that another file includes, within whatever bounds the caller has set."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from casewright.core.diagnostics import Log, Place, refusal
from casewright.runtime.files import note_checksum, read_bytes


def _read_from_disk(path: Path) -> bytes:
    if not os.path.isfile(path):  # noqa: PTH113 (It never raises.) A pipe would never end.
        raise refusal("file", "there is no such file", Place(str(path)))
    return read_bytes(path, Log())


_reader = ContextVar[Callable[[Path], bytes]]("reader", default=_read_from_disk)


def read_included(path: Path, log: Log) -> bytes:
    """The contents of an included file, whose checksum is logged. Raises `InputError`."""
    note_checksum(str(path), data := _reader.get()(path), log)
    return data


@contextmanager
def including_through(read: Callable[[Path], bytes]) -> Iterator[None]:
    """Within the block, included files come only from `read`, which may raise `InputError`."""
    token = _reader.set(read)
    try:
        yield
    finally:
        _reader.reset(token)
