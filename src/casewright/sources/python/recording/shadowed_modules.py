"""Lets a program's own `json.py` or `token.py` replace the standard module, as it normally does."""

import os
import sys
from contextlib import suppress
from importlib.machinery import BuiltinImporter, FrozenImporter, PathFinder

from casewright.sources.python.recording.code_cache import import_probes


def unload_shadowed_modules() -> None:
    """Forget the standard modules that the program has files for. Call this as Python starts.

    The code that measures keeps the ones that it has imported.
    """
    if not (shadowed := _shadowed_names()):
        return
    import_probes()  # Later, its imports would find the program's modules, or displace them.
    for name in [name for name in sys.modules if name.partition(".")[0] in shadowed]:
        del sys.modules[name]


def _shadowed_names() -> set[str]:
    """The standard modules with a namesake in the folder that Python will put first on its path."""
    if sys.flags.safe_path:
        return set()
    with suppress(OSError):
        script = os.path.realpath(sys.argv[0])
        is_script = sys.argv[0] not in ("", "-", "-c", "-m")
        folder = os.path.split(script)[0] if is_script else os.path.realpath(".")
        names = {entry.name.partition(".")[0] for entry in os.scandir(folder)}
        return {name for name in names & sys.stdlib_module_names if _is_found_in(folder, name)}
    return set()


def _is_found_in(folder: str, name: str) -> bool:
    """Whether an import would end there. Built-in and frozen modules come before any folder."""
    if BuiltinImporter.find_spec(name) or FrozenImporter.find_spec(name):
        return False
    spec = PathFinder.find_spec(name, [folder])
    return bool(spec and spec.origin)
