"""Runs scripts on compiled, measured code."""

from casewright.sources.c.synthesis.running.compilation import Unrunnable
from casewright.sources.c.synthesis.running.runner import Runner

__all__ = ["Runner", "Unrunnable"]
