"""Tells a crash from an exception that the user's code raises on purpose or documents."""

import ast
import dis
import re
from collections.abc import Iterator
from functools import cache
from types import TracebackType

from casewright.coverage.items import CoverageItem
from casewright.sources.python.syntax.ast_queries import find_all, mentioned_in
from casewright.sources.python.syntax.outline import Function
from casewright.sources.python.synthesis.worker.loader import LoadedModule

_RAISE = dis.opmap["RAISE_VARARGS"]
_STUBS = "unittest.mock"
_END_OF_CALENDAR = re.compile(
    r"date value out of range|year -?\d+ is out of range|year must be in 1\.\.9999"
    r"|timestamp out of range|days=-?\d+; must have magnitude|normalized days too large"
    r"|Python int too large to convert to C int$"
)


def is_out_of_calendar(error: BaseException | None) -> bool:
    """Whether a date left the years 1 to 9999, as nearly any arithmetic on dates can make one."""
    if type(error) not in (OverflowError, ValueError):
        return False
    return bool(_END_OF_CALENDAR.match(str(error)))


class CrashClassifier:
    def __init__(self, loaded: LoadedModule) -> None:
        self._file, module = loaded.target.file, ast.parse(loaded.source)
        self._is_project_file = cache(loaded.environment.is_project_file)
        self._definitions = [n for n in ast.walk(module) if isinstance(n, Function | ast.ClassDef)]
        self._tries = find_all(module, ast.Try)
        self._expected = cache(self._expected_at)

    def crash(self, error: BaseException | None) -> CoverageItem | None:
        """The crash that an exception stands for, at its last line in the module, if it is one."""
        if not isinstance(error, Exception) or not error.__traceback__:
            return None
        entries = list(_entries(error.__traceback__))
        files = [entry.tb_frame.f_code.co_filename for entry in entries]
        lines = [e.tb_lineno for e, file in zip(entries, files, strict=True) if file == self._file]
        if not lines or entries[-1].tb_frame.f_globals.get("__name__") == _STUBS:
            return None
        last = entries[-1]
        is_raised = last.tb_frame.f_code.co_code[last.tb_lasti] == _RAISE
        if is_raised and (files[-1] == self._file or self._is_project_file(files[-1])):
            return None
        names = {kind.__name__ for kind in type(error).__mro__ if not issubclass(Exception, kind)}
        if any(names & self._expected(line) for line in lines):
            return None
        return CoverageItem("crash", type(error).__name__, str(lines[-1]))

    def _expected_at(self, line: int) -> set[str]:
        """The words of the docstrings around a line, and what an `except` for it passes on."""
        around = (node for node in self._definitions if _spans(node, node, line))
        names = {
            word for node in around for word in re.findall(r"\w+", ast.get_docstring(node) or "")
        }
        guards = (node for node in self._tries if _spans(node, node.body[-1], line))
        return names | mentioned_in(*(h.type for node in guards for h in node.handlers if h.type))


def _spans(first: ast.stmt, last: ast.stmt, line: int) -> bool:
    return first.lineno <= line <= (last.end_lineno or 0)


def _entries(entry: TracebackType | None) -> Iterator[TracebackType]:
    while entry:
        yield entry
        entry = entry.tb_next
