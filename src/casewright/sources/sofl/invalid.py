"""Cases that break one conjunct of the pre-condition each."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from casewright.core.definedness import fails
from casewright.core.evaluate import attempt
from casewright.core.expressions import Compare, Const, Not, conjunction, conjuncts
from casewright.core.values import Inputs
from casewright.logic.boundaries import gap
from casewright.model.processes import Process
from casewright.model.suites import Obligation, Status
from casewright.runtime.deadline import Deadline
from casewright.solve.smt import Found, Impossible
from casewright.sources.sofl.finite_domains import negated
from casewright.sources.sofl.questions import Questions


class Breach(NamedTuple):
    obligation: Obligation
    """Not yet settled."""
    given: tuple[str, ...] = ()
    new: Inputs | None = None
    infeasible: str | None = None
    doubt: str = ""


def breaches(process: Process, rows: Mapping[str, Inputs], deadline: Deadline) -> Iterator[Breach]:
    """The other conjuncts hold, or at least are not false: one may need this one for its value."""
    questions = Questions(
        process, [assumption for assumption in process.decision.assumptions if assumption.shared]
    )
    parts = [*dict.fromkeys(conjuncts(process.pre))]
    for at, part in enumerate(parts):
        text = f"the pre-condition is broken in `{process.show(part)}` alone"
        breach = Breach(Obligation(id=f"pre{at + 1}", text=text, status=Status.UNDECIDED))
        others, own = parts[:at] + parts[at + 1 :], deadline.share(1 / (len(parts) - at))
        facts = [negated(part), *(Not(fails(other)) for other in others)]
        if given := [id for id, row in rows.items() if all(attempt(fact, row) for fact in facts)]:
            yield breach._replace(given=(given[0],))
        elif isinstance(found := questions.ask(own, *facts), Found):
            for wish in others:
                if better := questions.improve(found, facts, wish, own.share(0.3)):
                    found, facts = better, [*facts, wish]
            least = [gap(part)] if isinstance(part, Compare) and part.numeric else []
            for wish in (Compare("<=", distance, Const(1)) for distance in least):
                found = questions.improve(found, facts, wish, own.share(0.5)) or found
            yield breach._replace(new=questions.tidy(found, own, *facts, least=least, varied=1))
        elif isinstance(found, Impossible):
            yield breach._replace(
                infeasible=questions.why_never(conjunction(negated(part), *others), own)
            )
        else:
            yield breach._replace(doubt=str(found))
