"""Keeps the shape of a script, and solves for its numbers.

Each search takes scripts as shapes, which it tries in turn, and a `Deadline`. What it finds is a
guess until it is replayed on compiled code.
"""

from casewright.sources.c.synthesis.solving.coverage_search import scripts_reaching
from casewright.sources.c.synthesis.solving.mutant_search import read_schema, scripts_distinguishing
from casewright.sources.c.synthesis.solving.undefined_behaviour import undefined_scripts
from casewright.sources.c.synthesis.solving.volatile_reads import changing_reads

__all__ = [
    "changing_reads",
    "read_schema",
    "scripts_distinguishing",
    "scripts_reaching",
    "undefined_scripts",
]
