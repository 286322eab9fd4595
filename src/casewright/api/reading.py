"""What is wrong with some sources, as far as it shows without a search."""

from casewright.api.kinds import source_kind
from casewright.api.run import Run
from casewright.model.result import Result
from casewright.runtime.arguments import File


def diagnose(*sources: File) -> Result:
    """Quick enough to run as one types."""
    if source_kind(sources) == "diagrams":
        from casewright.api import diagrams

        return diagrams.diagnose(sources)
    return Run(sources, {}).finish(Result(command="check"))
