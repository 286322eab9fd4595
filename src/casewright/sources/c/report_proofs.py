"""Gives a measured file its provers, where its build's commands give the code that was measured."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from casewright.core.diagnostics import InputError, Place, refusal
from casewright.core.values import listed
from casewright.coverage.outline import ParsedDecision, ParsedScope
from casewright.coverage.parsed_file import ParsedFile
from casewright.runtime.progress import tracked
from casewright.sources.c.building.command_finder import MEASURED, CommandFinder, FoundCommand
from casewright.sources.c.building.measured_builds import MeasuredBuilds
from casewright.sources.c.building.unit import Unit, read_unit
from casewright.sources.c.file_proofs import FunctionProver, prover_of, provers_by_scope
from casewright.sources.c.proofs import Prover
from casewright.sources.c.reporting.function_outline import Probed
from casewright.sources.c.reporting.unit_forms import form_of


def prove(
    file: ParsedFile,
    root: Path,
    numbers: Mapping[ParsedScope, Mapping[Probed, int]],
    builds: MeasuredBuilds,
) -> dict[ParsedScope, FunctionProver]:
    """The prover of each scope that has one. Statements and cases are ruled out here and now."""
    try:
        found = _commands(file, path := root / file.name, builds)
        units = [read_unit(path, *each.command) for each in found]
    except InputError as error:
        message = f"nothing is proved of this file, since {error.diagnostic.message}"
        file.log.warn("unproved", message, Place(file.name), error.diagnostic.hint)
        return {}
    file.options.used_flags[file.name] = "; ".join(map(str, found))
    provers = provers_by_scope(file, numbers, _engines(file, units))
    for scope, prover in tracked(provers.items(), f"proving {file.name}", "functions"):
        for part in numbers[scope]:
            if not isinstance(part, ParsedDecision) and getattr(part, "kind", "") != "silent":
                part.ruled_out = prover.against_statement(part) or part.ruled_out
    return provers


def _commands(file: ParsedFile, path: Path, builds: MeasuredBuilds) -> list[FoundCommand]:
    """How a file was compiled. The user's options count only where no build has a record of it."""
    if path.suffix != ".c":
        raise refusal("unproved", "its functions have other callers in each file that includes it")
    if includer := builds.product_including(path):
        raise refusal("unproved", f"{includer.name} includes it, and is no test")
    if commands := builds.commands_for(path, every=True):
        return [FoundCommand(command, MEASURED) for command in commands]
    finder = CommandFinder(file.options.build, file.log)
    if not (found := finder.command_for(path)).origin and not finder.has_options:
        hint = "report where it was built, or give --compile-commands or --compiler"
        raise refusal("unproved", "it is not known how it was compiled", hint=hint)
    return [found]


def _engines(file: ParsedFile, units: Sequence[Unit]) -> dict[ParsedScope, list[Prover]]:
    """For each scope, the provers of the units that give it as it was measured.

    A proof about one function rests on all the others, which call it or share its data. So there
    are none unless some unit gives every function as it was measured.
    """
    measured = {scope: form_of(scope.node).identity() for scope in file.scopes}
    engines, differing = {scope: list[Prover]() for scope in file.scopes}, list[set[str]]()
    for unit in units:
        own = {function.name: form_of(function).identity() for function in unit.own_functions}
        agreeing = [scope for scope in file.scopes if own.get(scope.name) == measured[scope]]
        differing.append(own.keys() - {scope.name for scope in agreeing})
        engine = prover_of(unit, file.options.proof_seconds)
        for scope in (scope for scope in agreeing if not scope.unmeasured):
            engines[scope].append(engine)
    fewest = min(differing, key=len)
    if names := fewest or {s.name for s in file.scopes if not engines[s] and not s.unmeasured}:
        quoted = listed([f"`{name}`" for name in sorted(names)])
        message = (
            f"nothing is proved of this file, since its flags do not give {quoted} as measured"
            if fewest
            else f"nothing is proved of a form of {quoted} that the file's flags do not give"
        )
        hint = "compile the file by itself, with the macros that its tests define before it"
        file.log.warn("unproved", message, Place(file.name), hint)
    return {scope: [] if fewest else found for scope, found in engines.items()}
