"""Runs scripts on compiled, measured code."""

from casewright.sources.c.synthesis.running.compilation import Unrunnable
from casewright.sources.c.synthesis.running.confirmation import confirm
from casewright.sources.c.synthesis.running.glue import MUTANT_SWITCH
from casewright.sources.c.synthesis.running.runner import Runner
from casewright.sources.c.synthesis.running.variant import Variant

__all__ = ["MUTANT_SWITCH", "Runner", "Unrunnable", "Variant", "confirm"]
