"""The notations that are approximated or refused, with their messages. The manual lists them."""

from typing import Literal, NamedTuple


class Notation(NamedTuple):
    """How one notation that is not modelled exactly is treated, and what the user is told."""

    fate: Literal["approximated", "refused"]
    message: str
    instead: str
    """What to draw in its place."""


def _approximated(message: str, instead: str) -> Notation:
    return Notation("approximated", message, instead)


NOTATIONS = {
    "entry point": _approximated(
        "an entry point is read as a junction", "draw a transition straight to the inner state"
    ),
    "exit point": _approximated(
        "an exit point is read as a junction", "draw a transition straight from the inner state"
    ),
    "terminate": _approximated(
        "a terminate pseudostate is read as a final state of the whole machine",
        "draw a transition to a final state at the top",
    ),
    "do activity": _approximated(
        "a do activity that assigns or sends is read as one more entry action",
        "make it an entry action",
    ),
    "state invariant": _approximated("a state invariant is not checked", "state it in a guard"),
    "missing submachine": _approximated(
        "a submachine that is not given is read as a simple state",
        "give its file too, or draw its states",
    ),
    "flat fork": _approximated(
        "a fork or join whose transitions do not each have a region is read as a junction, "
        "so one branch is taken",
        "draw a composite state with a region for each branch",
    ),
    "triggered choice": _approximated(
        "a choice whose exits have triggers is read as a state", "draw a state"
    ),
    "semicolon": _approximated(
        "Mermaid ends the label at ';', and so draws less than is read",
        "write #59; for the semicolon",
    ),
    "invoke": _approximated(
        "an invoked service does not run, and its events may come at any time",
        "draw the service as another machine",
    ),
    "delayed send": _approximated(
        "a delayed event may come at any time, or never", "use a trigger such as after(5s)"
    ),
    "event pattern": _approximated(
        "an event pattern is read as the name of one event", "draw a transition for each event"
    ),
    "conditional action": _approximated(
        "a conditional action is an output, and what it assigns becomes an input",
        "draw a choice with guards",
    ),
    "unread assignment": _approximated(
        "this action is read as an output, so the value that it assigns is not modelled",
        "write it with + - * / and %, or declare what it sets as an input",
    ),
    "unknown state": _approximated(
        "a test of a state that is not drawn is read as an unknown condition",
        "correct the name, or give the file of its machine too",
    ),
    "fork label": _approximated(
        "a guard after a fork holds up the whole fork, and a trigger there is left out",
        "move it to the transition into the fork",
    ),
    "own send": _approximated(
        "an event that a machine sends itself shares one queue with those that it raises",
        "raise it",
    ),
    "parallel history": _approximated(
        "a history restores only its own region, and those beside it start afresh",
        "draw a history in each region",
    ),
    "parallel done": _approximated(
        "the end of a parallel state is read as a condition that lasts, not as an event",
        "use an event that its last region raises",
    ),
    "bare completion": _approximated(
        "beside other exits, a bare transition is an outside event and waits for no final state",
        "label it [true] to make it wait",
    ),
    "description": _approximated(
        "this line is read as a description, so it assigns nothing",
        "start it with entry /, exit / or a trigger and /",
    ),
    "division": _approximated(
        "division is exact here, and does not round as that of integers in C",
        "assign the quotient to a variable first",
    ),
    "remainder": _approximated(
        "% never gives a negative number here, as it can in C and JavaScript",
        "add the divisor before taking the remainder",
    ),
    "unread bits": _approximated(
        "these bit operations are read as an unknown condition, which may have either value",
        "test one variable with & and a number",
    ),
    "create": _approximated(
        "a create message is read as asynchronous", "draw an asynchronous message"
    ),
    "destroy": _approximated(
        "a destroy message is read as asynchronous", "draw an asynchronous message"
    ),
    "stop": _approximated("the end of a lifeline is not modelled", "draw a last message to it"),
    "other fragment": _approximated(
        "a fragment of this kind is read as its steps in order", "use alt, opt, loop or par"
    ),
    "recursive submachine": Notation(
        "refused", "a machine cannot contain itself", "draw the inner states"
    ),
    "pseudostate loop": Notation(
        "refused", "a loop with no state on it might never end", "draw a state on the loop"
    ),
    "escaping start": Notation(
        "refused",
        "an initial or history transition cannot leave its region",
        "draw it from a state; or if two states have one name, rename one",
    ),
    "region crossing": Notation(
        "refused",
        "a transition cannot join two regions of the top",
        "draw a composite state around the regions",
    ),
}
