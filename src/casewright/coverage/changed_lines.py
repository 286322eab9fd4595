"""The lines that differ from another git branch."""

import re
import subprocess
from collections.abc import Iterable, Set
from pathlib import Path

from casewright.core.diagnostics import Place, refusal
from casewright.coverage.parsed_file import Language

_HUNK = re.compile(rb"(?m)^@@ -\S+ \+(\d+)(?:,(\d+))? @@")
_EVERY_LINE = range(1, 1 << 30)


def changed_lines(
    branch: str, root: Path, measured: Set[Path], languages: Iterable[Language]
) -> dict[Path, list[range]]:
    """The lines of code that changed since this branch left that one, committed or not.

    New files count whole. A file is code if its name says so, or if it is among `measured`.
    """
    suffixes = tuple(suffix for language in languages for suffix in language.selection.suffixes)

    def is_code(name: str) -> bool:
        return top / name in measured or name.endswith(suffixes)

    def git(*arguments: str, cwd: Path = root) -> bytes:
        try:
            command = ["git", "--literal-pathspecs", *arguments]
            return subprocess.run(command, cwd=cwd, capture_output=True, check=True).stdout
        except (OSError, subprocess.CalledProcessError) as error:
            said = getattr(error, "stderr", b"").decode(errors="replace").strip() or error
            hint = "a shallow clone needs the branch and its history fetched"
            raise refusal("git", f"git failed: {said}", Place("--compare-branch"), hint) from None

    def names(*arguments: str) -> list[str]:
        return git(*arguments, cwd=top).decode(errors="surrogateescape").split("\0")[:-1]

    top = Path(git("rev-parse", "--show-toplevel").decode().rstrip("\n")).resolve()
    base = git("merge-base", "--end-of-options", branch, "HEAD").decode().strip()
    diff = "diff", "--no-ext-diff", "--no-textconv", "--no-color", "--text", "--find-renames", base
    untracked = names("ls-files", "-z", "--others", "--exclude-standard")
    changes = {top / name: [_EVERY_LINE] for name in untracked if is_code(name)}
    fields = iter(names(*diff, "-z", "--name-status"))
    for status in fields:
        both = [next(fields) for _ in range(2 if status[0] in "RC" else 1)]
        if is_code(both[-1]):
            patch = git(*diff, "--unified=0", "--inter-hunk-context=0", "--", *both, cwd=top)
            hunks = ((int(start), int(size or 1)) for start, size in _HUNK.findall(patch))
            changes[top / both[-1]] = [range(start, start + size) for start, size in hunks]
    return changes
