"""The notations that have no one exact reading, with their messages. The manual lists them."""

from typing import Literal, NamedTuple

from casewright.core.diagnostics import InputError, Place, refusal


class Notation(NamedTuple):
    """How one notation that is not modelled exactly is treated, and what the user is told."""

    fate: Literal["undecided", "warned of", "refused"]
    message: str
    instead: str
    """What to draw in its place."""


NOTATIONS = {
    "entry point": Notation(
        "undecided",
        "it is not known whether these effects come before the entry action or after it",
        "move the effects into the inner states",
    ),
    "exit point": Notation(
        "undecided",
        "it is not known whether these effects come before the exit action or after it",
        "move the effects to the transition that leaves the point",
    ),
    "terminate": Notation(
        "undecided",
        "terminating without the exit actions or the other regions is not modelled",
        "draw a transition to a final state at the top",
    ),
    "missing submachine": Notation(
        "undecided",
        "this submachine is not given, so what it does is not known",
        "give its file too, or draw its states",
    ),
    "missing include": Notation(
        "undecided",
        "this included file cannot be read, and may hold more of the machine",
        "include a copy that can be read, or remove the line",
    ),
    "flat fork": Notation(
        "undecided",
        "this fork may mean one branch or all, since they have conditions and no join, "
        "or share their first states",
        "draw a choice, or a composite state with a region for each branch",
    ),
    "fork guard": Notation(
        "undecided",
        "a false guard after a fork may skip its branch, or hold up all of them",
        "move it to the transition into the fork",
    ),
    "branch exit": Notation(
        "undecided",
        "no join gathers all the branches of this fork, "
        "so if one is left the others may stop or go on",
        "draw a composite state with a region for each branch",
    ),
    "partial join": Notation(
        "undecided",
        "it is not clear which of its transitions this join waits for",
        "draw one transition into it from each region",
    ),
    "description": Notation(
        "undecided",
        "this line may describe its state, or assign a variable",
        "start it with entry / or do /, or make it a note",
    ),
    "semicolon": Notation(
        "warned of",
        "Mermaid ends the label at ';', and so draws less than is read",
        "write #59; for the semicolon",
    ),
    "unknown state": Notation(
        "refused",
        "no state has this name, though its machine is given or another is spelt much like it",
        "correct the name, or declare an input for it",
    ),
    "any event": Notation(
        "refused",
        "a trigger on every event, `all`, is not modelled",
        "name the events that it stands for",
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


def unsupported(notation: str, element: str, place: Place) -> InputError:
    """The error for an element that is drawn in a notation that is refused."""
    entry = NOTATIONS[notation]
    return refusal("unsupported", f"{element}: {entry.message}", place, entry.instead)
