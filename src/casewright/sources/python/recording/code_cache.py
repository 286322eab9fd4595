"""Instrumented code for a source, from a cache of its own beside Python's."""

import importlib
import marshal
import os
import pickle
import sys
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cache
from importlib.machinery import SourceFileLoader
from importlib.util import MAGIC_NUMBER, cache_from_source
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

from casewright.sources.python.recording.hit_table import placeholders
from casewright.sources.python.recording.probe_plan import PackedPlan


class AstRewrite(NamedTuple):
    """Another tool's change to the syntax tree, which is made after ours."""

    name: str = ""
    apply: Callable[[Any], object] = lambda module: None


@cache
def _own_version() -> str:
    """A text that changes whenever the code that writes probes does."""
    here = Path(__file__).parent
    folders = here, here.parent / "syntax", here.parent / "probes"
    files = [entry.stat() for folder in folders for entry in os.scandir(folder) if entry.is_file()]
    files += ((here.parents[2] / name).stat() for name in ("core/limits.py", "coverage/paths.py"))
    return f"{sum(file.st_mtime_ns for file in files)} {sum(file.st_size for file in files)}"


@cache
def import_probes() -> Any:
    """The package that writes probes, loaded with the library ahead of any `ast.py` of a user."""
    sys.path.insert(0, library := str(Path(os.__file__).parent))
    try:
        return importlib.import_module("casewright.sources.python.probes")
    finally:
        sys.path.remove(library)


def instrumented_code(
    source: bytes, filename: str, digest: str, options: Collection[str], rewriting: AstRewrite
) -> tuple[CodeType, PackedPlan]:
    """The code with probes, whose placeholders are still to be bound, and its plan."""
    asserts, clauses = "asserts" in options, "clauses" in options
    key = MAGIC_NUMBER, _own_version(), filename, digest, asserts, clauses, sys.flags.optimize
    files = SourceFileLoader("", filename)  # A test's mock of `open` does not reach this.
    place = cache_from_source(filename, optimization=f"casewright{rewriting.name}")
    with suppress(OSError, EOFError, ValueError, TypeError):
        cached_key, code, plan = marshal.loads(files.get_data(place))
        if cached_key == key:
            return code, plan
    instrument, names = import_probes().instrument, placeholders(digest)
    code, made = instrument(
        source, filename, names, asserts=asserts, clauses=clauses, finish=rewriting.apply
    )
    plan = made.size, pickle.dumps(made)
    if not sys.dont_write_bytecode:
        files.set_data(place, marshal.dumps((key, code, plan)))
    return code, plan
