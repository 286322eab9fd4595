"""Starts Python so that it measures itself."""

import os
import signal
import site
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NoReturn

from casewright.core.diagnostics import Place, refusal
from casewright.coverage import data
from casewright.sources.python.recording.selection import PythonSelection, is_module_name
from casewright.sources.python.recording.session import VARIABLE, RunSettings


def settings_for(
    root: Path,
    data_file: Path,
    sources: Sequence[str],
    omit: str | Iterable[str],
    *,
    append: bool,
    **options: bool,
) -> RunSettings:
    """The settings of a run. Raises `InputError` if it would lose data, or miss a source."""
    folders = [*site.getsitepackages(), site.getusersitepackages()]
    if not any(Path(folder, "casewright.pth").exists() for folder in folders):
        message = "casewright is not installed in this Python's environment, so it cannot measure"
        raise refusal("file", message, hint="install it with pip beside the code that it measures")
    try:
        data.require_writable(root / data_file, append=append)
    except data.DataError as error:
        hint = "name another data file, or delete this one"
        raise refusal("data", str(error), Place(str(data_file)), hint) from None
    for source in PythonSelection(root, sources, ()).unseen:
        if not is_module_name(source):
            raise refusal("file", "this source is no file, folder or package", Place(source))
    chosen = sorted(name for name, wanted in options.items() if wanted)
    patterns = [omit] if isinstance(omit, str) else list(omit)
    return RunSettings(str(root), str(root / data_file), list(sources), patterns, chosen, append)


def default_sources(root: Path, script: Path | None) -> list[str]:
    """The current folder; and the script, wherever it is, unless it is a test or is installed."""
    path = script.resolve() if script and script.is_file() else None
    installed = path and path.is_relative_to(Path(sys.prefix).resolve()) and path.suffix != ".py"
    if not path or installed or PythonSelection.is_test(path):
        return ["."]
    known = path.suffix == ".py" and PythonSelection(root, ["."], ()).measured_path(str(path))
    return ["."] if known else [".", str(path)]


def exec_python(arguments: Sequence[str], settings: RunSettings) -> NoReturn:
    """Replace this process, so that signals, streams and exit status are the program's own."""
    command, environment = [sys.executable, *arguments], os.environ | {VARIABLE: str(settings)}
    if sys.platform == "win32":  # Its `exec` does not wait.
        signal.signal(signal.SIGINT, lambda number, frame: None)
        sys.exit(subprocess.call(command, env=environment))
    os.execve(sys.executable, command, environment)
