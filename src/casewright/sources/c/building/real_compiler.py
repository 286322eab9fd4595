"""Puts the questions of lowering to the user's compiler."""

from collections.abc import Sequence
from typing import NamedTuple

from casewright.sources.c.compiler.compiler_runs import CompilerRuns
from casewright.sources.c.compiler.profile import Family


class RealCompiler(NamedTuple):
    runs: CompilerRuns
    family: Family
    flags: Sequence[str]

    def accepts(self, source: str) -> bool:
        return self._output("question.c", source, wants_code=False) is not None

    def compiled(self, preprocessed: str, *, wants_code: bool) -> bytes | None:
        name = "checks.c" if self.family == "other" else "checks.i"
        return self._output(name, preprocessed, wants_code=wants_code)

    def _output(self, name: str, text: str, *, wants_code: bool) -> bytes | None:
        source, output = self.runs.scratch / name, self.runs.scratch / "checks.o"
        source.write_bytes(text.encode("latin-1"))
        options = ["-c", "-o", str(output)]
        if self.family != "other":
            options = ["-w", "-O0", "-fno-lto", *(options if wants_code else ["-fsyntax-only"])]
        if self.runs.captured([*self.flags, *options, str(source)]).returncode:
            return None
        return output.read_bytes() if wants_code else b""
