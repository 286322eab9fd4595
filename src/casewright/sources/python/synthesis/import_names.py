"""The name by which a test imports a file."""

import os
from collections.abc import Iterable
from keyword import iskeyword
from pathlib import Path

from casewright.core.diagnostics import Place, refusal


def import_name(file: Path, root: Path) -> tuple[str, tuple[str, ...]]:
    """The name by which tests in `root` import a file, and the folders that make that work."""
    top = file.parent
    while (top / "__init__.py").exists() and top != top.parent:
        top = top.parent
    between = top.relative_to(root).parts if top.is_relative_to(root) else ("src",)
    is_namespace = top == file.parent and "src" not in between and _are_names(between)
    home = root if is_namespace and not (between and between[0] == file.stem) else top
    parts = file.relative_to(home).with_suffix("").parts
    parts = parts[:-1] if parts[-1] == "__init__" else parts
    if not _are_names(parts):
        message = f"a test cannot import a module named '{'.'.join(parts)}'"
        raise refusal("file", message, Place(os.path.relpath(file)), "give it a Python name")
    return ".".join(parts), (str(home), str(top), str(root))


def _are_names(parts: Iterable[str]) -> bool:
    return all(part.isidentifier() and not iskeyword(part) for part in parts)
