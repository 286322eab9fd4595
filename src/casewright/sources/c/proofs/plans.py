"""What one abstract run is to cover."""

from enum import Enum, auto
from typing import NamedTuple

from casewright.sources.c.program.instructions import Procedure


class Context(Enum):
    """What a run takes into account, besides the text of its function."""

    LOCAL = auto()
    """Nothing: it follows no call, unrolls no loop and knows nothing of static data."""
    ANY_CALL = auto()
    """Its callees, its loops, and static data that nothing changes."""
    OUTSIDE_CALL = auto()
    """Those, and what holds when outside code calls it: invariants and preconditions."""


class Plan(NamedTuple):
    root: Procedure
    context: Context
    through: frozenset[Procedure] = frozenset()
    """Functions that are followed though they are large, since they lead to a goal."""
    unrolls_long_loops: bool = False
    is_sample: bool = False
    """Whether it has only the first turns of each loop. It then proves nothing, but what happens
    in it is not worth trying to refute."""
