"""Finds scripts whose checks a mutant fails."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from casewright.model.c_scripts import CScript
from casewright.runtime.deadline import Deadline
from casewright.solve.smt.answers import NoValues
from casewright.solve.smt.terms import Term
from casewright.sources.c.building import preconditions
from casewright.sources.c.building.unit import Unit
from casewright.sources.c.compiler.command_line import read_command
from casewright.sources.c.program.reading import read_program
from casewright.sources.c.synthesis.harness.harness import Harness
from casewright.sources.c.synthesis.running.glue import MUTANT_SWITCH
from casewright.sources.c.synthesis.solving.bounded_search import SearchForKeys
from casewright.sources.c.synthesis.solving.differences import observably_differ
from casewright.sources.c.synthesis.solving.problem import Found, Problem
from casewright.sources.c.synthesis.solving.script_executor import ScriptExecutor

_MUTANTS_AT_ONCE = 8
_MOST_WORK = 50_000
"""For one mutant. A query that takes more is mostly about an equivalent one."""


def read_schema(unit: Unit, text: str) -> Unit:
    """The unit with another preprocessed text, which has mutant n while `MUTANT_SWITCH` is n."""
    command = read_command([*unit.compiler, *unit.flags])
    program, functions = read_program(
        f"static int {MUTANT_SWITCH};\n{text}",
        unit.profile.clang_arguments(command),
        lambda file: file == preconditions.FILE or file not in unit.preprocessed.system_headers,
        unit.program.data_model,
        keywords=unit.keywords,
    )
    assumed = {
        name: [each._replace(test=program.procedures[each.test.name]) for each in tests]
        for name, tests in unit.preconditions.items()
    }
    return replace(unit, program=program, functions=functions, preconditions=assumed)


class _MutantSearch(SearchForKeys[int]):
    def solve(self, problem: Problem) -> Iterator[Found[int]]:
        pending = self.open
        original = problem.execute(ScriptExecutor, {MUTANT_SWITCH: 0})
        while pending and original.end and problem.deadline.work_left:
            goals: dict[int, Term] = {}
            reserve = problem.deadline.work_left / 2
            while (
                pending and len(goals) < _MUTANTS_AT_ONCE and problem.deadline.work_left > reserve
            ):
                mutant = problem.execute(
                    ScriptExecutor, {MUTANT_SWITCH: (number := pending.pop(0))}
                )
                goals[number] = observably_differ(problem.script, original, mutant)
            yield from problem.scripts_for(
                goals, original.is_test, original.stub_counts, _MOST_WORK
            )


def scripts_distinguishing(
    schema: Unit,
    harness: Harness,
    shapes: Iterable[CScript],
    mutants: Sequence[int],
    deadline: Deadline,
) -> dict[int, CScript | NoValues]:
    """For each mutant, a test in which it gives other results, outputs or calls of stubs.

    `schema` is from `read_schema`, and `harness` is the original's. The test for a changed
    comparison or limit has boundary values where they decide. `IMPOSSIBLE` means that there is
    none of these shapes within the bounds, which proves no equivalence.
    """
    (search := _MutantSearch(schema, harness, mutants, deadline)).explore(shapes)
    otherwise = NoValues.UNKNOWN if search.gave_up else NoValues.IMPOSSIBLE
    return {number: search.met.get(number, otherwise) for number in mutants}
