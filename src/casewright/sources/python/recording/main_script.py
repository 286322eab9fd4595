"""Has `python script.py` run instrumented code.

Python compiles a script with no hook. But it first asks `sys.path_hooks` whether the script is an
archive, and if one says yes, it runs the `__main__` that this hook finds.
"""

import os
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import CodeType, TracebackType
from typing import Any


def intercept(code_for: Callable[[str], CodeType | None]) -> None:
    """Have the script, if there is one, run the code that `code_for` gives. Call this at start."""
    script = sys.argv[0]
    if script in ("", "-", "-c", "-m") or not os.path.isfile(script):  # noqa: PTH113
        return

    def hook(path: str) -> Any:
        if os.path.realpath(path) == os.path.realpath(script):
            # A new list, since Python is going through this one.
            sys.path_hooks = [other for other in sys.path_hooks if other is not hook]
            if code := code_for(path):
                return _MainScriptLoader(path, code)
        raise ImportError

    sys.path_hooks.insert(0, hook)


class _MainScriptLoader:
    """A finder and loader for `__main__`, whose code undoes the detour and runs the script."""

    def __init__(self, path: str, code: CodeType) -> None:
        self._path, self._code = path, code

    def find_spec(self, name: str, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name == "__main__" else None  # type: ignore[arg-type]

    def get_code(self, name: str) -> CodeType:
        return compile("__loader__.run(globals())", "<casewright>", "exec")

    def run(self, namespace: dict[str, Any]) -> None:
        path = self._path
        sys.path_importer_cache[path] = None
        sys.path[:1] = [] if sys.flags.safe_path else [os.path.split(os.path.realpath(path))[0]]
        loader = SourceFileLoader("__main__", path)
        namespace.update(__file__=path, __loader__=loader, __spec__=None, __package__=None)
        try:
            exec(self._code, namespace)
        except BaseException as error:
            if not isinstance(error, SystemExit) and error.__traceback__:
                _report_from(error.__traceback__.tb_next)
            raise


def _report_from(start: TracebackType | None) -> None:
    """Leave the frames of the detour out of the traceback that Python is about to print."""
    report = sys.excepthook

    def trimmed(kind: type[BaseException], error: BaseException, whole: object) -> None:
        sys.excepthook, sys.last_traceback = report, start
        report(kind, error.with_traceback(start), start)

    sys.excepthook = trimmed
