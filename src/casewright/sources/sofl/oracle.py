"""The test oracle that a generated pytest file for a specification uses."""

from collections.abc import Mapping

from casewright.core.diagnostics import InputError, Log, Place, SourceText, refusal, suggestion
from casewright.core.syntax.sofl_literals import read_literal
from casewright.model.processes import plain_name
from casewright.sources.sofl.analysis.result_solver import ResultSolver
from casewright.sources.sofl.execution.calling_convention import call_function
from casewright.sources.sofl.execution.verdicts import judge_outcome, with_initial_names
from casewright.sources.sofl.reader import read_processes
from casewright.sources.sofl.syntax.tree import SoflDocument


class Oracle:
    """Judges an implementation by the post-conditions and invariants of a SOFL specification."""

    def __init__(
        self,
        *specifications: str,
        variables: Mapping[str, str] | None = None,
        time_limit: float = 10.0,
    ) -> None:
        """`specifications` are texts. `variables` has types for names that they do not declare."""
        self._log, self._seconds = Log(), time_limit
        place = Place("specification")
        documents = [SoflDocument(text, place, self._log) for text in specifications]
        declarations = [f"{name}: {declared}" for name, declared in (variables or {}).items()]
        processes = read_processes(documents, declarations, (), self._log)
        readable = (process for process in processes if process.readable)
        self._results = {process.subject: ResultSolver(process) for process in readable}

    def check(self, module: object, process: str, inputs: Mapping[str, str]) -> None:
        """Call the function of `process` in `module`. `inputs` are written in SOFL.

        Raises `AssertionError` unless the result is proved to be allowed, and `InputError` if the
        call cannot be made or the inputs are outside the specification.
        """
        __tracebackhide__ = True
        if not (results := self._results.get(process)):
            for error in (diagnostic for diagnostic in self._log if diagnostic.severity == "error"):
                raise InputError(error)
            hint = suggestion(process, self._results)
            raise refusal("unknown-name", f"there is no process '{process}'", hint=hint)
        types = {plain_name(port.name): port.type for port in results.process.inputs}
        if types.keys() != inputs.keys():
            raise refusal("value", f"the inputs of {process} are {', '.join(types) or 'none'}")
        values = {
            name: read_literal(SourceText(inputs[name], Place(name)), declared)
            for name, declared in types.items()
        }
        initial = with_initial_names(results.process, values)
        if why := results.process.decision.why_invalid(initial) or (
            "" if results.applicable_scenarios(initial) else "no scenario applies"
        ):
            raise refusal("outside", f"this is no case of {process}: {why}")
        outcome = call_function(results.process, values, module)
        if wrong := judge_outcome(results, values, outcome, self._seconds):
            raise AssertionError(f"{process}: {wrong}")
