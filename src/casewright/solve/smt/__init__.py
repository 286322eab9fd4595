"""Solves constraints with Z3: over scalars, and over collections, composites and unions.

A bounded encoding finds values, with ever larger bounds. An unbounded one proves that there are
none. Whatever is found is replayed by plain evaluation before it counts.
"""

from casewright.solve.smt.answers import Inconclusive, Sat, Unsat
from casewright.solve.smt.integer_first import IntegerFirstProblem
from casewright.solve.smt.structured import StructuredProblem

__all__ = ["Inconclusive", "IntegerFirstProblem", "Sat", "StructuredProblem", "Unsat"]
