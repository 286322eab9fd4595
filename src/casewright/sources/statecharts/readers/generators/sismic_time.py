"""Turns the guards with which Sismic tells the time into time triggers.

`after(5)` is true from 5 s after its state was entered. `idle(5)` also starts again with each
internal transition. A call that gets no timer here stays an unknown condition.
"""

import re
from collections import defaultdict

from casewright.model.statecharts.diagrams import Label, Machine, Transition, Vertex

_CALL = re.compile(r"(?<![\w.])(after|idle)\(([0-9]+(?:\.[0-9]+)?)\)")


def read_time_guards(machine: Machine) -> None:
    """Gives each state a timer for each number of seconds that its guards ask about."""
    internal = defaultdict[Vertex, list[Transition]](list)
    for transition in (transition for transition in machine.transitions if transition.internal):
        internal[transition.source].append(transition)
    askers = defaultdict[tuple[Vertex, str], list[Transition]](list)
    for transition in machine.transitions:
        state, (triggers, guard, action) = transition.source, transition.label
        whole = None if triggers else _CALL.fullmatch(guard or "")
        if whole and whole[1] == "idle" and internal[state] == [transition]:
            transition.label = Label((f"every({whole[2]}s)",), None, action)
            continue
        if guard and not internal[state]:
            guard = _CALL.sub(r"after(\2)", guard)
            transition.label = Label(triggers, guard, action)
        for function, seconds in dict.fromkeys(_CALL.findall(guard or "")):
            if function == "after":
                askers[state, seconds].append(transition)
    for (state, seconds), transitions in askers.items():
        only_waits = Label(guard=f"after({seconds})")
        if all(t.label[:2] == only_waits[:2] and not t.internal for t in transitions):
            for transition in transitions:
                transition.label = Label((f"after({seconds}s)",), None, transition.label.action)
        else:
            _add_flag(machine, state, seconds, transitions)


def _add_flag(machine: Machine, state: Vertex, seconds: str, askers: list[Transition]) -> None:
    """Has the guards read a hidden variable, which a timer sets and the state's exit clears."""
    flag = re.sub(r"\W", "_", f"after_{seconds}_in_{state.id}_of_{machine.name}")
    machine.initial_values[flag] = "false"
    machine.hidden.add(flag)
    state.exit.append(f"{flag} = false")
    label = Label((f"after({seconds}s)",), None, f"{flag} = true")
    machine.transitions.append(
        Transition(state, state, label, state.place, internal=True, drawn=False)
    )
    call = re.compile(rf"(?<![\w.])after\({re.escape(seconds)}\)")
    for asker in askers:
        asker.caption = asker.shown
        asker.label = asker.label._replace(guard=call.sub(flag, asker.label.guard or ""))
