"""The commands that read sources. Each passes a request to the source that reads its files."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from casewright.api.usage import check_request, criterion_for, known_criteria
from casewright.core.diagnostics import Diagnostic, Place, UsageError
from casewright.core.values import listed
from casewright.model.result import Result
from casewright.model.source_traits import Command
from casewright.runtime.arguments import File, Files, Options, Texts, as_paths
from casewright.runtime.deadline import backstop_warning
from casewright.runtime.work import counted_apart
from casewright.sources.base.request import Request
from casewright.sources.registry import all_sources, claimants, owner_of, source_for

_WITHOUT_EVIDENCE = ("dead", "undecided")
"""The findings that something can never apply, or that a case was not run or not judged."""


def generate(
    *sources: File,
    criterion: Texts | None = None,
    keep: Files | None = None,
    faults: bool = False,
    justifications: File | None = None,
    invalid: bool = False,
    allow_side_effects: bool = False,
    root: File | None = None,
    max_steps: int | None = None,
    to_final: bool = False,
    tolerance: str | None = None,
    **options: Unpack[Options],
) -> Result:
    """The smallest suite that meets `criterion` for each requirement, with the tests in `keep`.

    For requirements and specifications, `criterion` may be a list, and one suite then meets all.
    For Python files, `keep` names coverage data, and `root` the folder that tests import from.
    For C files, `keep` names coverage data, or a folder that holds a measured build.
    For diagrams, a case is a sequence of at most `max_steps`, which `to_final` takes to the end.
    """
    request = _request(
        "generate",
        sources,
        options,
        criterion=criterion,
        tests=as_paths(keep or ()),
        faults=faults,
        justifications=justifications,
        invalid=invalid,
        allow_side_effects=allow_side_effects,
        root=root,
        max_steps=max_steps,
        to_final=to_final,
        tolerance=tolerance,
    )
    return _perform(request)


def assess(
    *sources: File,
    tests: Files = (),
    against: str | None = None,
    invalid: bool = False,
    criterion: Texts | None = None,
    fail_under: float | None = None,
    faults: bool = False,
    justifications: File | None = None,
    tolerance: str | None = None,
    **options: Unpack[Options],
) -> Result:
    """Score `tests` under `criterion`, and find the cases that they lack.

    For a specification, `against` names a module to run them on. Without `tests`, they are
    generated. For diagrams, `tolerance` is how early or late a logged timeout may be, as in
    "50ms" or "2%".
    """
    request = _request(
        "assess",
        sources,
        options,
        criterion=criterion,
        tests=as_paths(tests),
        against=against,
        invalid=invalid,
        faults=faults,
        justifications=justifications,
        tolerance=tolerance,
    )
    if fail_under is not None and not 0 <= fail_under <= 100:
        raise UsageError("the threshold is a percentage, from 0 to 100")
    if not (request.tests or against):
        raise UsageError("give a table of tests, or for a specification --against MODULE")
    result = _perform(request)
    return result if fail_under is None else _with_threshold(result, fail_under)


def check(
    *sources: File,
    fairness: bool = True,
    slice: int | None = None,
    abstract: bool = False,
    nusmv: File | None = None,
    smv: bool = False,
    **options: Unpack[Options],
) -> Result:
    """Find constant requirements, dead conditions, and the gaps and overlaps in each group.

    In Python and C, find the conditions that cannot matter and the statements that cannot run. In
    specifications, find the faults of each process; and in diagrams, those of the drawing and
    of its runs, or the verdicts on the properties of a `.ctl` file. The named keywords are for
    diagrams. With `smv`, the result also has the model for NuSMV.
    """
    method = {"fairness": fairness, "slice": slice, "abstract": abstract}
    return _perform(_request("check", sources, options, **method, nusmv=nusmv, smv=smv))


def explain(
    *sources: File,
    criterion: Texts = "mcdc",
    events: Texts | None = None,
    **options: Unpack[Options],
) -> Result:
    """The truth table, normal forms and Karnaugh map of each requirement.

    `criterion` matters only if it is `bor` or `bro`: it then chooses the sets on the syntax tree.
    For Python and C: each function's paths, and the condition under which each decision is reached.
    For specifications: the scenarios of each process. For diagrams: how each label was read, and
    a run on `events`.
    """
    names = known_criteria(criterion)
    criterion = next((name for name in names if name in ("bor", "bro")), "mcdc")
    return _perform(_request("explain", sources, options, criterion=criterion, events=events))


def export(
    *sources: File,
    fix: bool = False,
    smv: bool = False,
    fairness: bool = True,
    slice: int | None = None,
    abstract: bool = False,
    **options: Unpack[Options],
) -> Result:
    """Diagrams, for `write` to save as PlantUML or a picture. `fix` makes the safe fixes.

    With `smv`, they can be saved for NuSMV too. `slice` and `abstract` reduce them.
    """
    method = {"fairness": fairness, "slice": slice, "abstract": abstract}
    return _perform(_request("export", sources, options, **method, fix=fix, smv=smv))


def diagnose(*sources: File) -> Result:
    """What is wrong with the sources, as far as it shows without a search."""
    source = source_for(sources)
    result: Result = source.load_commands().diagnose(
        Request("check", source, sources, {}, source.default_criterion)
    )
    return result


def _request(command: Command, files: Sequence[File], options: Options, **keywords: Any) -> Request:
    """The request to the source that reads `files`. Raises `UsageError` if it cannot meet it."""
    source = source_for(files)
    keywords["criterion"] = criterion_for(source, keywords.get("criterion"))
    check_request(request := Request(command, source, files, options, **keywords))
    return request


def _perform(request: Request) -> Result:
    with counted_apart() as counter:
        result: Result = getattr(request.source.load_commands(), request.command)(request)
        struck = [backstop_warning(request.command)] * counter.take_clock_struck()
    paths = map(Path, request.files)
    unknown = {str(path) for path in paths if path.exists() and not owner_of(path)}
    diagnostics = (
        _with_known_kinds(d) if d.place.file in unknown else d for d in result.diagnostics
    )
    return replace(result, diagnostics=(*diagnostics, *struck, *_left_out(request)))


def _left_out(request: Request) -> Iterator[Diagnostic]:
    """A warning for each folder that also holds the files of another source."""
    for folder in filter(Path.is_dir, map(Path, request.files)):
        for other in claimants(folder)[1:]:
            message = f"only its {request.source.title} are read, and not its {other.title}"
            hint = f"name the {other.title}, or a folder of them alone, in a command of their own"
            yield Diagnostic("skipped", message, Place(str(folder)), hint, "warning")


def _with_known_kinds(diagnostic: Diagnostic) -> Diagnostic:
    """The diagnostic, with the kinds that can be read if it says that a file is no table."""
    if diagnostic.severity != "error" or diagnostic.code not in ("file", "encoding", "header"):
        return diagnostic
    known = f"the kinds of file that are read are {listed([*map(str, all_sources())])}"
    return replace(diagnostic, hint="; ".join(filter(None, [diagnostic.hint, known])))


def _with_threshold(result: Result, fail_under: float) -> Result:
    """The result with its threshold, and an error for each finding that voids its score."""
    findings = tuple(
        replace(finding, severity="error") if finding.code in _WITHOUT_EVIDENCE else finding
        for finding in result.findings
    )
    settings = {**result.settings, "fail under": f"{fail_under:g}%"}
    return replace(result, findings=findings, fail_under=fail_under, settings=settings)
