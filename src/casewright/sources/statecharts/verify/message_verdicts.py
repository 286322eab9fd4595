"""Whether the machines send the messages of a sequence diagram in no run, some or all."""

from collections.abc import Iterator
from typing import Literal

from casewright.core.expressions import Var
from casewright.model.statecharts.diagrams import CALLS, Interaction
from casewright.model.statecharts.verdicts import MessageVerdict
from casewright.solve import bdd
from casewright.sources.statecharts.verify.ctl import (
    CtlAtom,
    eg,
    not_,
)
from casewright.sources.statecharts.verify.predicates import message_name
from casewright.sources.statecharts.verify.step_rules import sent_flag
from casewright.sources.statecharts.verify.verifier import Verifier

SendingVerdict = Literal["never sent", "possible", "always sent", "unknown"]


def message_verdicts(verifier: Verifier, interaction: Interaction) -> Iterator[MessageVerdict]:
    """For each message from or to a machine: whether no run, some run or every run sends it."""
    for message in interaction.messages:
        ends = (message.sender, message.receiver)
        event = verifier.system.event_names.of_message(message.text)
        known = verifier.predicates.messages
        name = event if event in known else message_name(message, known) or event
        involved = any(verifier.system.machine_named(end, interaction.aliases) for end in ends)
        if name and involved and (message.sort in CALLS or name in verifier.predicates.messages):
            verdict = _sending_verdict(verifier, name)
            yield MessageVerdict(interaction.name, message.text, verdict, message.place)


def _sending_verdict(verifier: Verifier, message: str) -> SendingVerdict:
    if message not in verifier.predicates.messages:
        return "never sent"
    verdict = _sending_verdict_as_assumed(verifier, message)
    differs = verifier.wider and _sending_verdict(verifier.wider, message) != verdict
    return "unknown" if differs else verdict


def _sending_verdict_as_assumed(verifier: Verifier, message: str) -> SendingVerdict:
    try:
        model, sent = verifier.model(message), CtlAtom(Var(sent_flag(message)))
        verifier.require_ranges(model)
        if not model.is_reached(model.where(sent)):
            return "never sent"
        avoided = model.initial & model.where(eg(not_(sent)))
    except bdd.RESOURCE_ERRORS:
        return "unknown"
    return "possible" if avoided.satisfiable() else "always sent"
