"""Runs a self-test case through the public API and the command, in a temporary folder."""

import json
import subprocess
import sys
from collections.abc import Mapping
from contextlib import chdir
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import casewright
from casewright.runtime.workspace import Workspace
from casewright.selftest.answers import ANSWERS, agrees
from casewright.selftest.cases import KnownCase

_SECONDS = 120
"""Far more than any case needs, so that a slow machine gives the same answers."""


@dataclass(frozen=True, slots=True)
class CaseOutcome:
    case: KnownCase
    actual: Mapping[str, object]
    exception: str | None = None

    def agrees(self, name: str) -> bool:
        return name in self.actual and agrees(self.case.expected[name], self.actual[name])

    @property
    def passed(self) -> bool:
        return self.exception is None and all(map(self.agrees, self.case.expected))

    @property
    def verdict(self) -> str:
        return "passed" if self.passed else "failed"


def run_case(case: KnownCase) -> CaseOutcome:
    """Run the case and collect its answers. Whatever it raises is its failure, bar an interrupt."""
    actual: dict[str, object] = {}
    try:
        with Workspace() as workspace, chdir(workspace.folder):
            document = _answer_document(case)
        for name in case.expected:
            actual[name] = ANSWERS[name](document)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # A panic in a solver's native code is no `Exception`.
        return CaseOutcome(case, actual, f"{type(error).__name__}: {error}")
    return CaseOutcome(case, actual)


def _answer_document(case: KnownCase) -> dict[str, Any]:
    """Run the case in the current folder, and return the JSON from which answers are read."""
    # The empty project hides the defaults of any that lies above the temporary folder.
    for name, text in {"pyproject.toml": "", **case.files}.items():
        Path(name).write_text(text, encoding="utf-8")
    for arguments in case.before:
        _run_command(arguments)
    function = getattr(casewright, case.command)
    result = function(*case.sources, time_limit=_SECONDS, **case.options)
    output = Path("answer.puml" if case.command == "export" else "answer.json")
    casewright.write(result, output)
    text = output.read_text(encoding="utf-8")
    if case.command == "export":
        diagnostics = [*map(asdict, result.diagnostics)]
        return {"exit": result.exit_code, "diagnostics": diagnostics, "text": text}
    return {"exit": result.exit_code, **json.loads(text)}


def _run_command(arguments: tuple[str, ...]) -> None:
    command = [sys.executable, "-P", "-m", "casewright", *arguments]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS)
    if done.returncode:
        stderr = " ".join(done.stderr.decode(errors="replace").split())
        raise RuntimeError(f"casewright {arguments[0]} exited with {done.returncode}: {stderr}")
