"""What the name of a variable in a label says of it: a call, a test of a state, or prose."""

import re

from casewright.sources.statecharts.readers.labels import outside_brackets

VARIABLE = r"[^\W\d][\w.]*"
PLACE = rf"{VARIABLE}(?:\[[^\]]*\][\w.]*)*"
"""What can be assigned: a variable, a member or an element."""
_PLAIN = re.compile(rf"{VARIABLE}(\[[0-9]+\][\w.]*)*")
_STATE_TEST = re.compile(r"""IN_STATE\(["'`]?(.*?)["'`]?\)""")
_READING = re.compile(r"(?s)(.+)#([0-9]+)")
_PATH = re.compile(r"[^\W\d][\w.(\[]*")


def state_tested(name: str) -> str | None:
    """The name of the state, if the variable `name` stands for `in(State)`."""
    return match[1] if (match := _STATE_TEST.fullmatch(name)) else None


def is_unknown(name: str) -> bool:
    """Whether a variable stands for a call or for prose."""
    return not _PLAIN.fullmatch(name)


def is_path(name: str) -> bool:
    """Whether it is a name with any members, subscripts and arguments, and so no prose."""
    outside = "".join(character for _, character in outside_brackets(first_reading(name)))
    return _PATH.fullmatch(outside) is not None


def containers(name: str) -> list[str]:
    """The structures and arrays that a variable is part of: `a` and `a.b` for `a.b[0]`."""
    return [name[: step.start()] for step in re.finditer(r"[.\[]", name)]


def is_read_anew(name: str) -> bool:
    """Whether the variable is an unknown that an action can change within a step."""
    return is_unknown(name) and not name.startswith(("in(", "IN_STATE("))


def reading(name: str, number: int) -> str:
    """The name of a numbered reading of a call, such as `adc()#2`."""
    return f"{name}#{number}"


def first_reading(name: str) -> str:
    """The name of the call, without the number of its reading."""
    return match[1] if (match := _READING.fullmatch(name)) else name


def without_strings(text: str) -> str:
    return re.sub(r""""[^"]*"|'[^']*'""", "", text)


def words_in(text: str) -> list[str]:
    """The names that stand in a text outside its strings."""
    return re.findall(rf"(?<![^\W\d])(?<!\.){VARIABLE}", without_strings(text))
