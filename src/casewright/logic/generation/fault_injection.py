"""Fault injection: which cases detect which mutants of a predicate."""

import itertools
import operator
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from casewright.core import limits
from casewright.core.diagnostics import InputError
from casewright.core.evaluate import evaluate
from casewright.core.formulas import set_bits, union
from casewright.logic.boolean_structure import Structure
from casewright.logic.criteria import names_of
from casewright.logic.criteria.dnf import Dnf, dnf_faults
from casewright.logic.faults.mutation import (
    Fault,
    is_large_set,
    mixed_mutants,
    off_by_one,
    single_faults,
)
from casewright.logic.feasibility.machine_failures import MachineFailures
from casewright.logic.feasibility.search_space import Infeasible, SearchSpace
from casewright.logic.generation.boundary_values import inputs_of
from casewright.logic.goals import Point
from casewright.logic.theory_solvers.both_arithmetics import machine_atom
from casewright.model.decisions import Decision
from casewright.model.suites import Case, Mutant
from casewright.runtime.deadline import Deadline
from casewright.runtime.work import spend

_FAULT, _ATOM = 25, 2
"""The microseconds to make and record a mutant, and to evaluate an atom on a case."""


def mutable_structure(decision: Decision) -> Structure:
    """A structure with an atom for every comparison that a mutant can have."""
    plain = Structure(decision)
    extra_atoms = [mutant for clause in plain.clauses for mutant in off_by_one(clause, plain)]
    return Structure(decision, orders=True, extra_atoms=extra_atoms)


def inject_faults(
    decision: Decision, cases: Sequence[Case], criterion: str, deadline: Deadline
) -> tuple[tuple[Mutant, ...], list[str]]:
    """Each mutant with its status under `cases`, and notes on those that were too many to make."""
    structure, notes = mutable_structure(decision), list[str]()
    space = SearchSpace(structure, deadline)
    faults = [*single_faults(structure, relations=True, constants=True)]
    faults += _faults_in_dnf(space, notes)
    if any(map(is_large_set, filter(structure.is_numeric, structure.clauses))):
        notes.append(f"No number was changed in a set of more than {limits.MUTATED_MEMBERS}.")
    for name in (name for name in names_of(criterion) if name in ("bor", "bro")):
        faults += _mixed_faults(structure, name, notes)
    tables = [space.tabulate([structure.vector(case.inputs) for case in cases])]
    tables += [space.tabulate(_machine_vectors(structure, cases))] if decision.target else []
    spend(_ATOM * len(tables) * len(cases) * len(structure.atoms))
    failures = MachineFailures(structure, deadline)
    numbers, mutants = Counter[str](), []
    for fault in faults:
        spend(_FAULT)
        numbers[fault.kind] += 1
        id = f"{fault.kind}.{numbers[fault.kind]}"
        differs = structure.detects(fault.formula)
        mutant = Mutant(id=id, kind=fault.kind, text=fault.text, status="undecided")
        if rows := reduce(operator.and_, (table.where(differs) for table in tables)):
            detectors = tuple(cases[row].id for row in set_bits(rows))
            mutant = replace(mutant, status="detected", detected_by=detectors)
        elif isinstance(answer := space.search(Point(differs)), Infeasible):
            if not failures.may_decide(fault.formula):
                mutant = replace(mutant, status="equivalent")
        elif answer:
            inputs = inputs_of(answer[0], space, Point(differs), fault.about)
            mutant = replace(mutant, status="undetected", witness=inputs)
        mutants.append(mutant)
    return tuple(mutants), notes


def _machine_vectors(structure: Structure, cases: Sequence[Case]) -> list[int]:
    """The vector of each case in machine arithmetic, in which it has to detect a mutant too."""
    types, target = structure.decision.types, structure.decision.target
    assert target
    atoms = [machine_atom(atom, types, target) for atom in structure.atoms]
    return [
        union(1 << i for i, atom in enumerate(atoms) if evaluate(atom, case.inputs))
        for case in cases
    ]


def _faults_in_dnf(space: SearchSpace, notes: list[str]) -> list[Fault]:
    try:
        faults = list(itertools.islice(dnf_faults(Dnf(space)), limits.MUTANTS + 1))
    except InputError as error:
        notes.append(f"No DNF faults were injected: {error.diagnostic.message}.")
        return []
    if len(faults) > limits.MUTANTS:
        notes.append(f"No DNF faults were injected: there are more than {limits.MUTANTS:,}.")
        return []
    return faults


def _mixed_faults(structure: Structure, criterion: str, notes: list[str]) -> list[Fault]:
    mutants = mixed_mutants(structure, relations=criterion == "bro")
    first = list(itertools.islice(mutants, limits.MIXED_MUTANTS + 1))
    if len(first) > limits.MIXED_MUTANTS:
        first.pop()
        notes.append(f"Of the mixes, only the {len(first):,} with the fewest faults were injected.")
    show = structure.decision.show
    return [Fault(f"{criterion}-mix", f"`{show(mix)}`", structure.formula(mix)) for mix in first]
