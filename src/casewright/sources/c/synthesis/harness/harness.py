"""The first scripts of each function of a unit."""

from random import Random

from casewright.model.c_scripts import CScript
from casewright.sources.c.program.instructions import Procedure, Program
from casewright.sources.c.synthesis.harness.builder import Builder
from casewright.sources.c.synthesis.harness.drafts import Draft, Pointer, StubDraft, parts_of
from casewright.sources.c.synthesis.harness.interface import Interface
from casewright.sources.c.synthesis.harness.script_reading import draft_of
from casewright.sources.c.synthesis.harness.script_writing import script_of
from casewright.sources.c.synthesis.harness.value_flow import Use

_NEAREST_ENTRIES = 3
_PLAIN_REPLIES = 4


class Harness:
    def __init__(self, program: Program) -> None:
        self.interface = Interface(program)

    def entries(self, function: str) -> list[str]:
        """The functions with external linkage from which one is reached, the nearest first.

        There are none for a static function that nothing calls.
        """
        procedure = self.interface.program.procedures[function]
        return [each.name for each in self.interface.entries(procedure)]

    def first_scripts(self, function: str, length: int = 8) -> list[CScript]:
        """A plain call of each of its nearest entries, whose numbers are left to be chosen.

        No pointer is null or shared, buffers have this length, each variable that the call can
        read is set, and each stub has a few replies.
        """
        procedures = self.interface.program.procedures
        nearest = self.entries(function)[:_NEAREST_ENTRIES]
        return [self._plain(procedures[name], length) for name in nearest]

    def _plain(self, entry: Procedure, length: int) -> CScript:
        builder = Builder(self.interface, draft := Draft(), entry, Random(0), plain_length=length)
        builder.add_call(entry, 0)
        for stub in parts_of(draft):
            if isinstance(stub, StubDraft) and not stub.forwards_to:
                stub.replies = [builder.stubs.reply(stub) for _ in range(_PLAIN_REPLIES)]
                if (
                    isinstance(last := stub.otherwise.result, Pointer)
                    and Use.TESTED in last.usage.uses
                ):
                    last.target = None  # So that a loop that reads until null ends.
        return self.script(draft)

    def draft(self, script: CScript) -> Draft:
        return draft_of(script, self.interface)

    def script(self, draft: Draft) -> CScript:
        return script_of(draft, self.interface)
