"""From recorded data and today's files to their coverage."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from casewright.core.diagnostics import Log, Place
from casewright.model.coverage import FileCoverage
from casewright.runtime.files import read_bytes
from casewright.sources.python.outline import deep_stack
from casewright.sources.python.proving import Codebase
from casewright.sources.python.recording.data import Data, digest_of
from casewright.sources.python.recording.facts import Facts
from casewright.sources.python.recording.selection import Selection, name_for
from casewright.sources.python.scoring.files import score_file
from casewright.sources.python.scoring.survey import Standard, Survey


def files_of(data: Data, root: Path, omit: Sequence[str], log: Log) -> list[str]:
    """Every file of the data's sources, whether or not it ran."""
    selection = Selection(root, data.sources, [*data.omit, *omit])
    for source in selection.unseen:
        message = f"the source '{source}' is not here, and no run imported it"
        log.warn("unmeasured", message, hint="check its name, and the folder that you are in")
    measured = (name for name, _ in data.files if not selection.omits(root / name))
    return sorted({*measured, *(name_for(each, root) for each in selection.files())})


def any_ran(data: Data, root: Path, names: Sequence[str]) -> bool:
    """Whether a statement ran in one of these files, as the file is now."""
    wanted = set(names)
    for (name, digest), facts in data.files.items():
        with suppress(OSError):
            ran = name in wanted and facts.statements
            if ran and digest == digest_of((root / name).read_bytes()):
                return True
    return False


def score(
    data: Data, root: Path, names: Sequence[str], standard: Standard, log: Log
) -> Iterator[FileCoverage]:
    versions: defaultdict[str, dict[str, Facts]] = defaultdict(dict)
    for (name, digest), facts in data.files.items():
        versions[name][digest] = facts
    codebase = Codebase(root, (root / name for name in {*names, *versions}))
    gone = [name for name in names if not (root / name).exists()]
    for name in gone:
        hint = "report where the run started; `casewright combine` finds files that have moved"
        say = log.error if len(gone) == len(names) else log.warn
        say("stale", "the file was measured, but is not here", Place(name), hint)
    for name in (name for name in names if name not in gone):
        with log.catching():
            source = read_bytes(root / name, log, name)
            digest = digest_of(source)
            stale = bool(versions[name]) and digest not in versions[name]
            if versions[name].keys() - {digest}:
                effect = "it counts as uncovered" if stale else "its older data is left out"
                message = f"the file has changed since it was measured, so {effect}"
                log.warn("stale", message, Place(name), "measure it again")
            facts = versions[name].get(digest, Facts())
            with deep_stack():
                assigned = codebase.assigned_in(root / name) if standard.proof_seconds else set()
                scored = score_file(Survey(name, source, facts, standard, log, assigned))
            yield replace(scored, stale=stale)
