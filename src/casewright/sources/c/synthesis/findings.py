"""Turns the faults that the searches met into findings, one for each place and kind."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from casewright.core.diagnostics import Place
from casewright.formats.c_tests import inputs_of
from casewright.model.c_scripts import CScript
from casewright.model.c_sources import CTest
from casewright.model.findings import Finding
from casewright.sources.c.building.tested_source import source_of
from casewright.sources.c.synthesis.harness.harness import Harness
from casewright.sources.c.synthesis.search.crashes import Crash
from casewright.sources.c.unit_file import UnitFile

_CRASHES = ("timeout", "stack-overflow", "crash")
"""The faults that are not known to be undefined behaviour."""


def findings_of(crashes: Iterable[Crash], file: UnitFile, harness: Harness) -> Iterator[Finding]:
    """A fault is an error only if no caller could avoid it, since that may be a caller's duty."""
    distinct: dict[tuple[str, int, str], Crash] = {}
    for crash in crashes:
        where = crash.fault.file if crash.fault.line else crash.script.calls[-1].function
        distinct.setdefault((where, crash.fault.line, crash.fault.kind), crash)
    for script, fault, contract in distinct.values():
        call, test = (
            script.calls[min(fault.call, len(script.calls) - 1)],
            CTest(source_of(file.host), script),
        )
        is_here = fault.line and Path(fault.file).resolve() == file.unit.path.resolve()
        owners = [s.name for s in file.functions if is_here and fault.line in s.lines]
        place = Place(file.name if is_here else fault.file, fault.line)
        if not fault.line:
            called = (scope for scope in file.functions if scope.name == call.function)
            place = file.place(next((scope.lines.start for scope in called), 1))
        is_certain = fault.kind != "timeout" and _has_no_inputs(script, harness)
        yield Finding(
            code="crash" if fault.kind in _CRASHES else "undefined-behaviour",
            severity="error" if is_certain else "warning",
            subject=[*owners, call.function][0],
            message=fault.message + (f"; it may rely on this: {contract}" if contract else ""),
            witness=inputs_of(test),
            place=place,
            script=test,
        )


def _has_no_inputs(script: CScript, harness: Harness) -> bool:
    """Whether it is one call that depends on no argument, variable or function from elsewhere."""
    interface, (call, *others) = harness.interface, script.calls
    procedure = interface.program.procedures[call.function]
    has_state = any(not each.type.const for each in interface.calls.variables(procedure))
    is_closed = all(each.body is not None for each in interface.calls.reached_from(procedure))
    return is_closed and not (others or call.arguments or script.objects or has_state)
