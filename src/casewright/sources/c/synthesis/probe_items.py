"""Translates between the keys by which a file is scored and the items that runs report."""

import copy

from casewright.coverage.data import FileData
from casewright.coverage.items import Coverage, CoverageGoal, CoverageItem, coverage_of
from casewright.coverage.outline import ParsedCase, ParsedDecision
from casewright.coverage.paths import regions_in
from casewright.sources.c.syntax.path_regions import segment_key
from casewright.sources.c.synthesis.runs import path_item, statement_item, vector_item
from casewright.sources.c.unit_file import UnitFile


class ProbeItems:
    def __init__(self, file: UnitFile) -> None:
        self._file = file
        self._probes: dict[tuple[str, str], CoverageItem] = {}
        """By kind and key: the item, without its vector or digits."""
        for scope in file.functions:
            for part, number in file.numbers_in[scope].items():
                if isinstance(part, ParsedDecision):
                    self._probes["vector", part.key] = vector_item(scope.name, number, "")
                else:
                    kind = "case" if isinstance(part, ParsedCase) else "statement"
                    self._probes["statement", part.key] = statement_item(scope.name, kind, number)
            for first in (first for region in regions_in(scope.body) for first in region.starts()):
                segment = path_item(scope.name, segment_key(first.node), "")
                self._probes["path", scope.path_prefix + first.key] = segment
        self._keys = {probe[:2]: key for (_, key), probe in self._probes.items()}
        self.kept = self.of(coverage_of(file.recorded))
        """What the existing tests cover."""

    def of(self, scored: Coverage) -> Coverage:
        """The items of runs that stand for some items of the file's keys."""
        known = (item for item in scored if item[:2] in self._probes)
        return frozenset(self._probes[item[:2]]._replace(what=item.what) for item in known)

    def goal(self, scored: CoverageGoal) -> CoverageGoal:
        return [tuple(map(self.of, option)) for option in scored]

    def file_with(self, coverage: Coverage) -> UnitFile:
        """The file as it would be scored if its runs had covered this too."""
        recorded: FileData = copy.deepcopy(self._file.recorded)
        for kind, where, what in coverage:
            if not (key := self._keys.get((kind, where))):
                continue
            if kind == "vector":
                recorded.add_vector(key, what)
            elif kind == "path":
                recorded.paths[key].add(what)
            else:
                recorded.statements.add(key)
        return self._file.rescored(recorded)
