"""The commands that read sources. Each checks its keywords, and passes the work to the source."""

from typing import Unpack

from casewright.api.gate import gated
from casewright.api.kinds import source_kind
from casewright.api.run import Request, Run
from casewright.api.usage import kind_taking
from casewright.core.diagnostics import UsageError
from casewright.logic.criteria import CRITERIA, OF_MACHINES
from casewright.model.result import Result
from casewright.runtime.arguments import File, Files, Options, Texts, one_of, paths_in, several
from casewright.sources.base.request import Request as _Request


def generate(
    *sources: File,
    criterion: str | None = None,
    keep: Files | None = None,
    faults: bool = False,
    justifications: File | None = None,
    invalid: bool = False,
    allow_side_effects: bool = False,
    root: File | None = None,
    max_steps: int | None = None,
    to_final: bool = False,
    **options: Unpack[Options],
) -> Result:
    """The smallest suite that meets `criterion` for each requirement, with the tests in `keep`.

    For Python files, `keep` names coverage data, and `root` the folder that tests import from.
    For diagrams, a case is a sequence of at most `max_steps`, which `to_final` takes to the end.
    """
    kind = kind_taking(
        sources,
        options,
        faults=faults,
        justifications=justifications,
        invalid=invalid,
        allow_side_effects=allow_side_effects,
        root=root,
        max_steps=max_steps,
        to_final=to_final,
    )
    kept = paths_in(keep or ())
    if kind == "diagrams":
        from casewright.api import sequences

        wishes = sequences.wishes(criterion, invalid, max_steps, to_final)
        return sequences.suites("generate", sources, options, wishes, kept, justifications)
    if kind == "python":
        from casewright.sources.python import commands

        own = _Request(
            "generate",
            kind,
            sources,
            options,
            criterion or "masking",
            kept,
            invalid=invalid,
            allow_side_effects=allow_side_effects,
            root=root,
        )
        return commands.generate(own)
    request = Request("generate", _of_logic(criterion), kept, faults, invalid, justifications)
    run = Run(sources, options, kept)
    return run.finish(_suites(run, request), **request.settings)


def assess(
    *sources: File,
    tests: Files = (),
    against: str | None = None,
    invalid: bool = False,
    criterion: str | None = None,
    fail_under: float | None = None,
    faults: bool = False,
    justifications: File | None = None,
    **options: Unpack[Options],
) -> Result:
    """Score `tests` under `criterion`, and find the cases that they lack.

    For a specification, `against` names a module to run them on. Without `tests`, they are
    generated.
    """
    if source_kind(sources) == "python":
        raise UsageError("Python's tests are scored by `casewright run` and `casewright report`")
    kind = kind_taking(sources, options, against=against, invalid=invalid, faults=faults)
    if fail_under is not None and not 0 <= fail_under <= 100:
        raise UsageError("the threshold is a percentage, from 0 to 100")
    if not ((paths := paths_in(tests)) or against):
        raise UsageError("give a table of tests, or for a specification --against MODULE")
    if kind == "diagrams":
        from casewright.api import sequences

        wishes = sequences.wishes(criterion, invalid)
        result = sequences.suites("assess", sources, options, wishes, paths, justifications)
    else:
        request = Request("assess", _of_logic(criterion), paths, faults, invalid, justifications)
        run = Run(sources, options, paths)
        result = _suites(run, request)
        if against:
            from casewright.api import sofl

            result = sofl.against(result, run, against)
        result = run.finish(result, **request.settings, against=against or "")
    return result if fail_under is None else gated(result, fail_under)


def _of_logic(criterion: str | None) -> str:
    return one_of(criterion or "mcdc", CRITERIA, "criterion")


def _suites(run: Run, request: Request) -> Result:
    if run.source == "sofl":
        from casewright.api import sofl

        return sofl.suites(run, request)
    from casewright.api import requirements

    return requirements.suites(run, request)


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
    match kind_taking(
        sources, options, fairness=fairness, slice=slice, abstract=abstract, nusmv=nusmv, smv=smv
    ):
        case "python":
            from casewright.sources.python import commands

            return commands.check(_Request("check", "python", sources, options))
        case "diagrams":
            from casewright.api import diagrams
            from casewright.sources.statecharts.verify.verifier import Method

            program = None if nusmv is None else str(nusmv)
            method = Method(fairness=fairness, slice=slice, abstract=abstract, nusmv=program)
            return diagrams.check(sources, options, method, smv=smv)
        case "sofl":
            from casewright.api import sofl

            return sofl.check(Run(sources, options))
        case "requirements":
            from casewright.api import requirements

            return requirements.check(Run(sources, options))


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
    match kind_taking(sources, options, events=events):
        case "python":
            from casewright.sources.python import commands

            return commands.explain(_Request("explain", "python", sources, options))
        case "diagrams":
            from casewright.api import diagrams

            return diagrams.explain(sources, options, None if events is None else several(events))
        case "sofl":
            return Run(sources, options).finish(Result(command="explain"))
        case "requirements":
            from casewright.api import requirements

            return requirements.explain(Run(sources, options), criterion)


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
    if kind_taking(sources, options) != "diagrams":
        raise UsageError("export takes diagrams: PlantUML, Mermaid, astah, XMI or SCXML")
    from casewright.api import diagrams
    from casewright.sources.statecharts.verify.verifier import Method

    method = Method(fairness=fairness, slice=slice, abstract=abstract)
    return diagrams.export(sources, options, method, fix=fix, smv=smv)
