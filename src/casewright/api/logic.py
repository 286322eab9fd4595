"""Checking and explaining the logic of the requirements themselves."""

from collections import defaultdict
from functools import partial
from typing import Unpack

from casewright.api.kinds import source_kind
from casewright.api.options import File, Options, Texts, one_of, several
from casewright.api.run import Run
from casewright.core.decisions import Decision
from casewright.core.diagnostics import UsageError
from casewright.core.results import Result
from casewright.logic.checks import check_decision
from casewright.logic.criteria import CRITERIA, OF_MACHINES
from casewright.logic.explain import explain_decision
from casewright.logic.groups import check_group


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

    In Python files, find the conditions that cannot matter and the statements that cannot run. In
    specifications, find the faults of each process; and in diagrams, those of the drawing and
    of its runs, or the verdicts on the properties of a `.ctl` file. The named keywords are for
    diagrams. With `smv`, the result also has the model for NuSMV.
    """
    if source_kind(sources) != "diagrams" and (slice or abstract or nusmv or smv or not fairness):
        raise UsageError(
            "--no-fairness, --slice, --abstract, --nusmv and --out-dir are for diagrams"
        )
    if source_kind(sources) == "python":
        from casewright.api import python

        return python.check(sources, options)
    if source_kind(sources) == "diagrams":
        from casewright.api import diagrams
        from casewright.statecharts.verify.verifier import Method

        program = None if nusmv is None else str(nusmv)
        method = Method(fairness=fairness, slice=slice, abstract=abstract, nusmv=program)
        return diagrams.check(sources, options, method, smv=smv)
    run = Run(sources, options)
    if run.source == "sofl":
        from casewright.api import sofl

        return sofl.check(run)
    found = run.each(
        partial(check_decision, seconds=run.seconds), [(each, each) for each in run.chosen]
    )
    # A group is checked whole even if only some of it is chosen, or the rest would look like gaps.
    wanted = {_key(each) for each in run.chosen if each.group}
    groups: defaultdict[str, list[Decision]] = defaultdict(list)
    for each in run.everything:
        if _key(each) in wanted:
            groups[_key(each)].append(each)
    work = partial(check_group, seconds=run.seconds, whole=run.read_whole)
    found += run.each(work, [(rules[0], rules) for rules in groups.values()])
    return run.finish(
        Result(command="check", findings=tuple(each for some in found for each in some))
    )


def _key(decision: Decision) -> str:
    return " ".join((decision.group or "").casefold().split())


def explain(
    *sources: File, criterion: str = "mcdc", events: Texts | None = None, **options: Unpack[Options]
) -> Result:
    """The truth table, normal forms and Karnaugh map of each requirement.

    `criterion` matters only if it is `bor` or `bro`: it then chooses the sets on the syntax tree.
    For Python files: each function's paths, and the condition under which each decision is reached.
    For specifications: the scenarios of each process. For diagrams: how each label was read, and
    a run on `events`.
    """
    criterion = one_of(criterion, [*CRITERIA, *OF_MACHINES, "path"], "criterion")
    if source_kind(sources) == "diagrams":
        from casewright.api import diagrams

        return diagrams.explain(sources, options, None if events is None else several(events))
    if events is not None:
        raise UsageError("--events is for diagrams")
    if source_kind(sources) == "python":
        from casewright.api import python

        return python.explain(sources, options)
    run = Run(sources, options)
    if run.source == "sofl":
        return run.finish(Result(command="explain"))
    work = partial(explain_decision, criterion=criterion, seconds=run.seconds)
    explanations = run.each(work, [(each, each) for each in run.chosen])
    return run.finish(Result(command="explain", explanations=tuple(explanations)))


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
    if source_kind(sources) != "diagrams":
        raise UsageError("export takes diagrams: PlantUML, Mermaid, astah, XMI or SCXML")
    from casewright.api import diagrams
    from casewright.statecharts.verify.verifier import Method

    method = Method(fairness=fairness, slice=slice, abstract=abstract)
    return diagrams.export(sources, options, method, fix=fix, smv=smv)
