"""Proves that no input and no sequence of calls gives a vector, a condition or a statement."""

from casewright.sources.c.proofs.prover import Prover
from casewright.sources.c.proofs.wording import Quote

__all__ = ["Prover", "Quote"]
