"""How much of a script is left to the solver, and how far its runs are followed."""

from typing import NamedTuple


class Bounds(NamedTuple):
    turns: int
    """The turns of a loop that depend on the inputs. Half as many calls of a function may nest."""
    length_bits: int = 0
    """A length, and that of a string, can have any value of so many bits. With 0 each stays."""
    free_calls: int | None = None
    """The number of last calls whose inputs can change, unless all can."""
    optional_calls: range = range(0)
    """The positions of the calls that can be left out."""
    may_be_null: bool = True
    """Whether a pointer that the code tests can become null."""
    is_concolic: bool = False
    """Whether a run is followed only until it has left the statements of the script's own run."""


DEEPENING = (Bounds(turns=6, length_bits=4), Bounds(18, length_bits=5), Bounds(70, length_bits=6))
NARROW = Bounds(turns=2, free_calls=1, may_be_null=False)
"""For code on which the first of `DEEPENING` is too much."""
CONCOLIC = Bounds(turns=6, length_bits=4, is_concolic=True)
"""The same, for goals that need no run's end (Godefroid, Klarlund and Sen, "DART", 2005)."""
QUICK_QUERY = 10_000
"""The work for a query that only makes a search shorter or a script better."""
