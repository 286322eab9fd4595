"""A coverage report as Cobertura XML. Its branches are conditions."""

import itertools
import os
import posixpath
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Comment, Element, SubElement, indent, tostring

from casewright.core.version import VERSION
from casewright.formats.text_escaping import printable
from casewright.model.coverage import FileCoverage
from casewright.model.report_options import ReportOptions
from casewright.model.result import Result
from casewright.model.suites import Score
from casewright.reports.ci.line_coverage import counted_conditions, decisions_by_line, hits
from casewright.reports.coverage_phrases import unmeasured_notes, unmeasured_places
from casewright.runtime.repository import repository_root


def render(result: Result, options: ReportOptions) -> bytes:
    lines, conditions = _scores(result.files)
    counts = {
        "lines-valid": lines.total,
        "lines-covered": lines.covered,
        "branches-valid": conditions.total,
        "branches-covered": conditions.covered,
        "version": VERSION,
        "timestamp": 0,  # The same data gives the same file.
    }
    root = Element("coverage", _rates(result.files) | {key: str(n) for key, n in counts.items()})
    run_folder = result.base_folder.resolve()
    top, base = _folders(run_folder, options.output)
    places = [place for file in result.files for place in unmeasured_places(file)]
    for note in [*places, *unmeasured_notes(result)]:
        root.append(Comment(f" {re.sub('-(?=-)', '- ', printable(note))} "))
    sources = SubElement(root, "sources")
    # The first serves a reader at the top, and the second one in the base folder.
    for source in dict.fromkeys((base.relative_to(top).as_posix(), ".")):
        SubElement(sources, "source").text = printable(source)
    renamed = (_renamed(file, run_folder, top, base) for file in result.files)
    packages = SubElement(root, "packages")
    for folder, group in itertools.groupby(sorted(renamed, key=_folder), _folder):
        files, name = list(group), printable(folder.strip("./").replace("/", ".")) or "."
        classes = SubElement(SubElement(packages, "package", _rates(files), name=name), "classes")
        classes.extend([_class(file) for file in files])
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"


def _folders(root: Path, output: Path | None) -> tuple[Path, Path]:
    """The top of the project, and the base folder in which the names of files start.

    In a repository, the base is the nearest folder that holds both `root` and the report. Without
    one, a report that is saved above `root` shows where the top is.
    """
    saved_in = output.parent.resolve() if output else root
    if not (top := repository_root(root)):
        return saved_in if saved_in in root.parents else root, root
    return top, Path(os.path.commonpath([root, saved_in])) if saved_in.is_relative_to(top) else root


def _renamed(file: FileCoverage, root: Path, top: Path, base: Path) -> FileCoverage:
    if not (path := root / file.path).is_relative_to(top):
        return file
    return replace(file, path=Path(os.path.relpath(path, base)).as_posix())


def _folder(file: FileCoverage) -> str:
    return posixpath.dirname(file.path)


def _scores(files: Iterable[FileCoverage]) -> tuple[Score, Score]:
    ran = [hit for file in files for hit in hits(file).values()]
    conditions = (c for file in files for decision in file.decisions for c in decision.conditions)
    return Score(sum(ran), len(ran)), Score.of(condition.status for condition in conditions)


def _rates(files: Iterable[FileCoverage]) -> dict[str, str]:
    """With nothing to count a rate is 1, unless that is because nothing was measured."""
    is_partial = any(file.unmeasured or file.lacks("conditions") for file in files)
    percents = (0 if is_partial and not score.total else score.percent for score in _scores(files))
    lines, conditions = (f"{percent * 100 // 1 / 10_000:g}" for percent in percents)
    return {"line-rate": lines, "branch-rate": conditions, "complexity": "0"}


def _class(file: FileCoverage) -> Element:
    path = printable(file.path)
    element = Element("class", _rates([file]), name=posixpath.basename(path), filename=path)
    SubElement(element, "methods")
    lines, decisions = SubElement(element, "lines"), decisions_by_line(file)
    for number, hit in hits(file).items():
        line = SubElement(lines, "line", number=str(number), hits=f"{hit:d}")
        if number in decisions:
            score = Score.of(c.status for c in counted_conditions(decisions[number]))
            line.set("branch", "true")
            line.set("condition-coverage", f"{score.percent // 1}% ({score.covered}/{score.total})")
    return element
