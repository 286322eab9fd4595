"""Reads the user's files and writes ours, with a diagnostic for each failure."""

import hashlib
import os
from collections.abc import Callable, Iterable
from pathlib import Path

from casewright.core import limits
from casewright.core.diagnostics import Log, Place, refusal
from casewright.runtime.atomic_write import replace_file

LIKELY_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "utf_16_le", "utf_16_be", "cp1252"]
LIKELY_ENCODINGS += ["cp932", "euc_jp", "gb18030", "big5", "cp949", "cp1251"]


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def read_bytes(path: Path, log: Log, name: str | None = None) -> bytes:
    """A file's contents, whose checksum is logged under `name`. Raises `InputError`."""
    place = Place(name := name or str(path))
    try:
        with path.open("rb") as file:
            data = file.read(limits.FILE_BYTES + 1)
    except OSError as error:
        raise refusal("file", f"cannot read the file: {error.strerror}", place) from None
    if len(data) > limits.FILE_BYTES:
        message = f"the file is larger than {limits.FILE_BYTES // 10**6} MB"
        raise refusal("too-large", message, place, "split it into several files")
    note_checksum(name, data, log)
    return data


def note_checksum(name: str, data: bytes, log: Log) -> None:
    log.checksums[name] = sha256(data)


def decode(data: bytes, place: Place, encoding: str | None, log: Log) -> str:
    """The text of a file. A guess at anything but Unicode is logged, because it can be wrong."""
    name = encoding or _guess_encoding(data)
    hint = "name its encoding with --encoding, or save it as UTF-8"
    try:
        text = data.decode(name or "utf-8")
    except (UnicodeError, LookupError):  # `hex` is a codec, but not of text.
        message = f"the file is not {encoding or 'readable'} text"
        raise refusal("encoding", message, place, hint) from None
    if name and not encoding and not name.startswith(("utf", "ascii")):
        log.warn("encoding", f"read as {name}, which is a guess", place, hint)
    return text.removeprefix("\ufeff")


def _guess_encoding(data: bytes) -> str | None:
    import chardet

    return chardet.detect(
        data,
        include_encodings=[*LIKELY_ENCODINGS, "utf_8_sig"],
        max_bytes=limits.FILE_BYTES,
        compat_names=False,
        no_match_encoding=None,
    )["encoding"]


def same_file_in(path: Path, others: Iterable[Path]) -> str | None:
    """The first of `others` that is the same file as `path`, by its name there, or None."""
    existing = (other for other in others if path.exists() and other.exists())
    return next((str(other) for other in existing if other.samefile(path)), None)


def refuse_overwrite(output: Path, inputs: Iterable[Path]) -> None:
    """Raises `InputError` if the output is the same file as one of the inputs."""
    if same_file_in(output, inputs):
        message = "this file is an input, and would be overwritten"
        raise refusal("file", message, Place(str(output)), "write to another name")


def write_bytes(path: Path, data: bytes, confirm: Callable[[], object] = lambda: None) -> None:
    """Writes a file atomically. `confirm` is called at the last moment, and may raise."""

    def before_replace(scratch: Path) -> None:
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        confirm()

    try:
        replace_file(path, data, before_replace)
    except OSError as error:
        message = f"cannot write the file: {error.strerror}"
        raise refusal("file", message, Place(str(path)), "is it open in another program?") from None
