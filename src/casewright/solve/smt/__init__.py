"""Solves constraints over collections, composites, unions and partial operators.

Slots find values, with ever more room. An unbounded encoding proves that there are none. Whatever
is found is replayed by plain evaluation before it counts.
"""

from casewright.solve.smt.answers import Found, Impossible, Unsettled
from casewright.solve.smt.problem import Problem
from casewright.solve.smt.whole import WholeFirstProblem

__all__ = ["Found", "Impossible", "Problem", "Unsettled", "WholeFirstProblem"]
