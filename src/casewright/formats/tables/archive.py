"""The XML parts of an xlsx file, parsed within limits on time and memory."""

import io
import posixpath
import zipfile
from collections.abc import Callable, Iterator
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree.ElementTree import Element, TreeBuilder, XMLParser

from defusedxml.ElementTree import iterparse

from casewright.core import limits
from casewright.core.diagnostics import InputError, Place, refusal
from casewright.runtime.progress import stage

_CHUNK_BYTES = 1 << 16

Rewrite = Callable[[Iterator[bytes]], Iterator[bytes]]


class Relationship(NamedTuple):
    kind: str
    """Such as `worksheet` or `styles`."""
    part: str


class Archive:
    """An Open Packaging file. What is read from it counts against limits for the whole file."""

    def __init__(self, data: bytes, place: Place) -> None:
        self._place = place
        self._zip = zipfile.ZipFile(io.BytesIO(data))
        entries = self._zip.infolist()
        self._entries = {entry.filename.replace("\\", "/").lower(): entry for entry in entries}
        self._bytes = self._elements = self._cells = 0
        self._require_unpacked(sum(entry.file_size for entry in entries))

    def __contains__(self, part: str) -> bool:
        return unquote(part).lower() in self._entries

    def relationships(self, part: str) -> dict[str, Relationship]:
        """The parts that `part` refers to, by id. The empty name stands for the whole file."""
        folder, name = posixpath.split(part)
        return {
            element.attrib["Id"]: Relationship(
                element.attrib["Type"].rpartition("/")[2],
                posixpath.normpath(posixpath.join("/", folder, element.attrib["Target"]))[1:],
            )
            for element in self.root(posixpath.join(folder, "_rels", f"{name}.rels"))
        }

    def root(self, part: str) -> Element:
        """The root element of a small part, with all that is in it."""
        [root] = self.stream(part, "none")
        return root

    def stream(self, part: str, path: str, rewrite: Rewrite = iter) -> Iterator[Element]:
        """Each child of the element at `path`, and last the root with all that is left in it.

        Children are dropped once they are yielded, so a long sheet is never in memory as a tree.
        That is several times faster than an event for each element. The XML passes through
        `rewrite` after it has been counted against the limits.
        """
        builder = TreeBuilder()
        document, parser, held = builder.start("document", {}), XMLParser(target=builder), 0
        for chunk in rewrite(self._chunks(part)):
            parser.feed(chunk)
            held += len(chunk)
            parent = document[0].find(path) if len(document) else None
            if parent is not None and len(parent) > 1:
                yield from parent[:-1]  # The last may be incomplete.
                del parent[:-1]
                held = 0
            if held > limits.FILE_BYTES:
                megabytes = limits.FILE_BYTES // 10**6
                raise self._too_large(f"has over {megabytes} MB of XML outside its rows")
        parser.close()
        yield from document[0].findall(f"{path}/*")
        yield document[0]

    def count_cells(self, count: int) -> None:
        """Adds to the workbook's count of cells. Raises `InputError` if that passes the limit."""
        self._cells += count
        if self._cells > limits.WORKBOOK_CELLS:
            hint = "delete cells and merged ranges far from the table, or split the file"
            raise self._too_large(f"spans more than {limits.WORKBOOK_CELLS:,} cells", hint)

    def _chunks(self, part: str) -> Iterator[bytes]:
        if part not in self:
            raise ValueError(f"it has no part '{part}'")
        entry = self._entries[unquote(part).lower()]
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError("it is compressed in a way that spreadsheets do not read")
        title = f"reading {self._place.file}"
        with self._zip.open(entry) as file, stage(title, entry.file_size) as reading:
            chunk = file.read(_CHUNK_BYTES)
            # Entities could expand without end, and can be declared only before the root.
            next(iterparse(io.BytesIO(chunk[:4096]), ["start"], forbid_dtd=True))
            while chunk:
                self._bytes += len(chunk)
                self._elements += chunk.count(b"<") - chunk.count(b"</")
                self._require_unpacked(self._bytes)
                if self._elements > limits.WORKBOOK_ELEMENTS:
                    raise self._too_large(f"has over {limits.WORKBOOK_ELEMENTS:,} XML elements")
                yield chunk
                reading.done += len(chunk)
                chunk = file.read(_CHUNK_BYTES)

    def _require_unpacked(self, size: int) -> None:
        if size > limits.UNPACKED_BYTES:
            raise self._too_large(f"unpacks to more than {limits.UNPACKED_BYTES // 10**6} MB")

    def _too_large(self, excess: str, hint: str = "split it into several files") -> InputError:
        return refusal("too-large", f"the workbook {excess}", self._place, hint)


def is_set(element: Element | None, attribute: str, *, default: bool = False) -> bool:
    """The value of a boolean attribute, which is false if there is no such element."""
    if element is None:
        return False
    value = element.get(attribute)
    return default if value is None else value.lower() in ("1", "true")
