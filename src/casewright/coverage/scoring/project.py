"""Finds the files that some data is about, and scores each with the parser of its language."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from casewright.core.diagnostics import Log, Place
from casewright.coverage.data import CoverageData, FileData, digest_if_present, digest_of
from casewright.coverage.parsed_file import Language, ScoringOptions
from casewright.coverage.paths import deep_stack
from casewright.coverage.scoring.files import score_file
from casewright.coverage.selection import name_for
from casewright.model.coverage import FileCoverage
from casewright.runtime.deadline import backstop_warning
from casewright.runtime.files import read_bytes
from casewright.runtime.work import counted_apart

_REBUILD = "measure it again in every build that has it, or delete the data of the old build"


class MeasuredProject:
    """The files under `root`, and the data of the runs that started there."""

    def __init__(self, root: Path, data: CoverageData, languages: Sequence[Language]) -> None:
        self._root, self._data, self._languages = root, data, languages
        self._compiled = {name for (name, _), recorded in data.files.items() if recorded.outlines}
        self._digest = cache(digest_if_present)

    def _language_of(self, name: str) -> Language:
        """The language that has the file's suffix. A script with no known one is in the first."""
        compiled = [known for known in self._languages if known.collect]
        if compiled and name in self._compiled:
            return compiled[0]
        claiming = (known for known in self._languages if name.endswith(known.selection.suffixes))
        return next(claiming, self._languages[0])

    def file_names(self, omit: Sequence[str], log: Log) -> list[str]:
        """The name of every file of the data's sources, whether or not it ran."""
        root, data = self._root, self._data
        omitted = [*data.omit, *omit]
        selections = {lang: lang.selection(root, data.sources, omitted) for lang in self._languages}
        for source in selections[self._languages[0]].unseen:
            message = f"the source '{source}' is not here, and no run imported it"
            log.warn("unmeasured", message, hint="check its name, and the folder that you are in")
        names = {n for n, _ in data.files if not selections[self._language_of(n)].omits(root / n)}
        for selection in (s for s in selections.values() if s.measured_whether_built):
            names.update(name_for(path, root) for path in selection.files())
        return sorted(names)

    def is_compiled(self, name: str) -> bool:
        """Whether a file is measured by its build, and so is none of coverage.py's business."""
        return bool(self._language_of(name).collect)

    def languages_of(self, names: Sequence[str]) -> list[Language]:
        return [*dict.fromkeys(map(self._language_of, names))]

    def tests_among(self, names: Sequence[str]) -> set[str]:
        """The files that hold tests or a framework for them."""
        tests = set[str]()
        for language in self.languages_of(names):
            own = {name for name in names if self._language_of(name) is language}
            tests |= language.selection(self._root, (), ()).tests_among(own)
        return tests

    def never_built(self, paths: Sequence[Path], omit: Sequence[str]) -> list[str]:
        """The sources that no build has measured: under `paths`, or else near measured ones."""
        names, root, missed = {name for name, _ in self._data.files}, self._root, set[str]()
        for language in self.languages_of(sorted(names)):
            own = {name for name in names if self._language_of(name) is language}
            missed |= language.selection(root, (), [*self._data.omit, *omit]).never_built(
                own, paths
            )
        return sorted(missed)

    def any_ran(self, names: Sequence[str]) -> bool:
        """Whether a statement ran in one of these files, as the file is now."""
        wanted = set(names)
        for (name, digest), recorded in self._data.files.items():
            with suppress(OSError):
                ran = name in wanted and recorded.statements
                if ran and digest == digest_of((self._root / name).read_bytes()):
                    return True
        return False

    def score(
        self, names: Sequence[str], options: ScoringOptions, log: Log
    ) -> Iterator[FileCoverage]:
        """The coverage of each of these files that can be read."""
        root, versions = self._root, defaultdict[str, dict[str, FileData]](dict)
        for (name, digest), recorded in self._data.files.items():
            versions[name][digest] = recorded
        paths = defaultdict[Language, list[Path]](list)
        for name in {*names, *versions}:
            paths[self._language_of(name)].append(root / name)
        parsers = {language: language.parser(root, files) for language, files in paths.items()}
        gone = [name for name in names if not (root / name).exists()]
        for name in gone:
            hint = "report where the run started; `casewright combine` finds files that have moved"
            say = log.error if len(gone) == len(names) else log.warn
            say("stale", "the file was measured, but is not here", Place(name), hint)
        for name in (name for name in names if name not in gone):
            with log.catching():
                source = read_bytes(root / name, log, name)
                digest, parse = digest_of(source), parsers[self._language_of(name)]
                stale = bool(versions[name]) and digest not in versions[name]
                recorded = versions[name].get(digest, FileData())
                if self._edited_include(name, recorded):
                    stale, recorded = True, FileData()
                if stale or versions[name].keys() - {digest}:
                    edited = (self._edited_include(name, each) for each in versions[name].values())
                    include = next(filter(None, edited), None)
                    what = f"{include}, which is compiled with it," if include else "the file"
                    is_built = self.is_compiled(name)
                    effect = "it is not measured" if is_built else "it counts as uncovered"
                    effect = effect if stale else "its older data is left out"
                    message = f"{what} has changed since it was measured, so {effect}"
                    log.warn(
                        "stale", message, Place(name), _REBUILD if is_built else "measure it again"
                    )
                self._warn_of_mixed_includes(name, recorded, log)
                with deep_stack(), counted_apart() as counter:
                    scored = score_file(parse(name, source, recorded, options, log))
                    if counter.take_clock_struck():
                        log.add(backstop_warning(name))
                yield replace(scored, stale=stale)

    def _warn_of_mixed_includes(self, name: str, recorded: FileData, log: Log) -> None:
        """`combine` cannot tell an edited header from that of another configuration."""
        versions = Counter(include for include, _ in recorded.includes)
        if mixed := sorted(include for include, count in versions.items() if count > 1):
            message = f"runs with different versions of {mixed[0]} were combined, and all count"
            hint = "unless those are configurations, combine the present runs alone"
            log.warn("stale", message, Place(name), hint)

    def _edited_include(self, name: str, recorded: FileData) -> str | None:
        """An included file that is here, and is in none of the versions that were compiled."""
        for include in sorted({include for include, _ in recorded.includes}):
            digest = self._digest(path := (self._root / name).parent / include)
            if digest and (include, digest) not in recorded.includes:
                return name_for(path.resolve(), self._root)
        return None
