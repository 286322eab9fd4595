"""What the reports of coverage say alike: their columns, and the notes on a decision."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from casewright.core.values import counted, listed
from casewright.model.coverage import (
    ALL_MEASURES,
    MCDC_CRITERIA,
    MEASURES,
    DecisionCoverage,
    FileCoverage,
    ImportedData,
    PathCoverage,
    WantedVector,
)
from casewright.model.result import Result
from casewright.model.result_parts import CoveragePart
from casewright.model.suites import Score, Status

NOT_MEASURED = "not measured"
_MOST_REPEATS = 2
_MOST_NAMES = 3


class Note(NamedTuple):
    """A line about a decision, which is no gap if it has no status."""

    status: Status | None
    text: str
    vector: str = ""
    criterion: str = ""
    """The one that it is a gap under, if that is not the chosen one."""

    @property
    def label(self) -> str:
        return f"{self.status or 'note'}" + f" for {title(self.criterion)}" * bool(self.criterion)


def title(measure: str) -> str:
    return measure.replace("-", " ")


def with_form(text: str, form: str) -> str:
    return f"{text} ({form})" if form else text


def listed_files(result: Result) -> list[FileCoverage]:
    """The files that have anything to count, or that could not be measured."""
    return [file for file in result.files if file.statements or file.decisions or file.unmeasured]


def shown_measures(result: Result) -> list[str]:
    """The columns of a report. Masking and unique cause stand side by side unless all is Python."""
    thresholds = result.part.thresholds if isinstance(result.part, CoveragePart) else {}
    shown = {*MEASURES, *thresholds}
    if any(file.language != "python" for file in result.files):
        shown.update(MCDC_CRITERIA)
        if result.settings.get("criterion") in MCDC_CRITERIA:
            shown.remove("conditions")
    if any(file.cases or file.lacks("cases") for file in result.files):
        shown.add("cases")
    return [measure for measure in ALL_MEASURES if measure in shown]


class Figure(NamedTuple):
    """A score, with how much of the code it is about."""

    score: Score
    is_partial: bool
    """Whether some of the code is not in it."""

    @classmethod
    def of(cls, files: Sequence[FileCoverage], measure: str) -> "Figure":
        is_partial = any(file.lacks(measure) or file.unmeasured for file in files)
        return cls(Score.sum(file.score(measure) for file in files), is_partial)

    def shown(self, form: str, empty: str) -> str:
        """`form` is a format for the score. A star marks one that leaves out unmeasured code."""
        if not self.score.total:
            return NOT_MEASURED if self.is_partial else empty
        return form.format(self.score) + "*" * self.is_partial


def unmeasured_notes(result: Result) -> list[str]:
    """What the figures leave out: for each kind of imported data, and for unmeasured code."""
    by_origin, notes = defaultdict[ImportedData, list[str]](list), list[str]()
    for file in result.files:
        if file.imported:
            by_origin[file.imported].append(file.path)
    shown = shown_measures(result)
    for imported, paths in by_origin.items():
        names = listed(paths) if len(paths) <= _MOST_NAMES else counted(len(paths), "file")
        lacks = listed([title(measure) for measure in imported.lacks if measure in shown])
        notes += f"{names}: imported from {imported.tool}", f"  {NOT_MEASURED}: {lacks}"
        notes += (f"  {caveat}" for caveat in imported.caveats)
    groups = [result.files, *([file] for file in result.files if file.unmeasured)]
    figures = (Figure.of(files, measure) for files in groups for measure in shown)
    if any(figure.is_partial and figure.score.total for figure in figures):
        notes.append("* leaves out code that is not measured")
    return notes


def unmeasured_places(file: FileCoverage) -> Iterator[str]:
    """Each part of a file that is not measured, with its place and the reason."""
    for code in file.unmeasured:
        place = f"{file.path}:{code.lines.start}: {code.function}" if code.function else file.path
        yield f"{place} is {NOT_MEASURED}: {code.reason}"


def vector_in_words(vector: str, decision: DecisionCoverage, *pivots: int | None) -> str:
    """A vector as "`credit` false while `paid` is false", where `credit` is the pivot."""
    values = {
        index: (f"`{condition.text}`", "true" if mark == "T" else "false")
        for index, (condition, mark) in enumerate(zip(decision.conditions, vector, strict=True))
        if mark != "-"
    }
    major = [index for index in values if index in pivots] or [*values]
    rest = [" is ".join(value) for index, value in values.items() if index not in major]
    text = listed([" ".join(values[index]) for index in major])
    return f"{text} while {listed(rest)}" if rest else text


def decision_notes(
    decision: DecisionCoverage, file: FileCoverage, measures: Sequence[str]
) -> list[Note]:
    """The gaps of a decision: under the chosen criterion, and then under others in `measures`."""
    beside = [name for name in MCDC_CRITERIA if name in measures and not file.lacks(name)]
    if decision.evaluated is None:
        notes = [*_missing_vectors(decision, beside)]
    else:
        notes = [*_missing_verdicts(decision, file)]
    for condition in decision.conditions:
        if condition.reason and condition.status != Status.MISSING:
            notes.append(Note(condition.status, f"`{condition.text}`: {condition.reason}"))
    for value, status in decision.outcomes.items():
        if status == Status.INFEASIBLE and decision.reason and not decision.conditions:
            notes.append(Note(status, f"the outcome {str(value).lower()}: {decision.reason}"))
    missing = (c for c in decision.conditions if c.status == Status.MISSING)
    obstacles = [] if file.lacks("conditions") and notes else [c.reason for c in missing]
    return notes + [Note(None, obstacle) for obstacle in dict.fromkeys(obstacles) if obstacle]


def _missing_vectors(decision: DecisionCoverage, beside: Sequence[str]) -> Iterator[Note]:
    yield from _vector_notes(decision, decision.wanted, "")
    given = set(decision.wanted)
    for name in beside:
        more = [gap for gap in decision.criteria[name].wanted if gap not in given]
        # Until it has run, another criterion only repeats what is missing.
        yield from _vector_notes(decision, more, name) if decision.ran else ()
        given.update(more)


def _vector_notes(
    decision: DecisionCoverage, wanted: Sequence[WantedVector], criterion: str
) -> Iterator[Note]:
    """Each missing vector and its words: for each condition that needs it, or once if many do."""
    pivots: dict[str, list[int | None]] = {}
    for vector, condition in wanted:
        pivots.setdefault(vector, []).append(condition)
    for vector, needing in pivots.items():
        for group in [needing] if len(needing) > _MOST_REPEATS else zip(needing):
            yield Note(Status.MISSING, vector_in_words(vector, decision, *group), vector, criterion)


def _missing_verdicts(decision: DecisionCoverage, file: FileCoverage) -> Iterator[Note]:
    """The conditions that another tool found wanting, where it kept no vectors."""
    criterion = "masking" if file.lacks("unique-cause") else "unique-cause"
    for condition, status in zip(
        decision.conditions, decision.criteria[criterion].statuses, strict=True
    ):
        if status == Status.MISSING and not decision.unmeasured:
            gap = "has no independence pair"
            if criterion == "masking":
                gap = "has decided with one value only" if condition.shown else "has never decided"
                gap = "has not decided with both values" if file.lacks("conditions") else gap
            yield Note(Status.MISSING, f"`{condition.text}` {gap}")


def macro_notes(decision: DecisionCoverage) -> list[str]:
    """Where the conditions come from that the source does not show."""
    by_use = defaultdict[str, list[str]](list)
    for condition in decision.conditions:
        if condition.macro:
            by_use[condition.macro].append(f"`{condition.text}`")
    if decision.expansion and [*by_use] in ([], [decision.text]):
        return [f"the macro has `{decision.expansion}`"]
    return [f"`{use}` has {listed(texts)}" for use, texts in by_use.items()]


def measures_in_words(result: Result) -> list[str]:
    """The parts of a report's summary line."""
    criterion, parts = result.settings.get("criterion", ""), []
    thresholds = result.part.thresholds if isinstance(result.part, CoveragePart) else {}
    beside = {*MCDC_CRITERIA}.intersection(shown_measures(result)) - {criterion}
    wanted = {"conditions", "paths", *thresholds, *beside}
    for measure in (name for name in ALL_MEASURES if name in wanted):
        score, least = result.total(measure), thresholds.get(measure)
        name = f"{measure} ({criterion})" if measure == "conditions" else title(measure)
        lacking = sum(file.lacks(measure) for file in result.files)
        text = (
            f"{score}"
            if score.total or not Figure.of(result.files, measure).is_partial
            else NOT_MEASURED
        )
        text += f", below {least:g}%" if score.is_below(least) else ""
        text += f", {NOT_MEASURED} in {counted(lacking, 'file')}" if lacking and score.total else ""
        parts.append(f"{name}: {text}")
    if criterion not in ("masking", "unique-cause", "mcdc"):
        scores = (decision.obligations for file in result.files for decision in file.decisions)
        parts.append(f"obligations: {Score.sum(scores)}")
    measures = (*MEASURES, "cases")
    statuses = Counter(s for file in result.files for m in measures for s in file.statuses(m))
    others = {
        "justified": statuses[Status.JUSTIFIED],
        "infeasible": statuses[Status.INFEASIBLE],
        "stale": sum(file.stale for file in result.files),
    }
    parts += (f"{number:,} {word}" for word, number in others.items() if number)
    is_function = [bool(code.function) for file in result.files for code in file.unmeasured]
    for noun, number in (("file", is_function.count(False)), ("function", sum(is_function))):
        parts += [f"{counted(number, noun)} {NOT_MEASURED}"] * bool(number)
    return parts


def path_in_words(path: PathCoverage) -> str:
    return f"`{path.digits}`: {path.text}" if path.digits else "its one path, from start to end"
