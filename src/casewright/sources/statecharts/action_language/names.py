"""What the name of a variable in a label says of it: a call, a test of a state, or prose."""

import re

VARIABLE = r"[^\W\d][\w.]*"
_PLAIN = re.compile(rf"{VARIABLE}(\[[0-9]+\][\w.]*)*")
_STATE_TEST = re.compile(r"""IN_STATE\(["'`]?(.*?)["'`]?\)""")
_READING = re.compile(r"(?s)(.+)#([0-9]+)")
_CALL = re.compile(rf"(?s){VARIABLE}\(.*\)[\w.]*")


def state_tested(name: str) -> str | None:
    """The name of the state, if the variable `name` stands for `in(State)`."""
    return match[1] if (match := _STATE_TEST.fullmatch(name)) else None


def is_unknown(name: str) -> bool:
    """Whether a variable stands for a call or for prose."""
    return not _PLAIN.fullmatch(name)


def is_call(name: str) -> bool:
    return _CALL.fullmatch(first_reading(name)) is not None


def is_read_anew(name: str) -> bool:
    """Whether the variable is an unknown that an action can change within a step."""
    return is_unknown(name) and not name.startswith(("in(", "IN_STATE("))


def reading(name: str, number: int) -> str:
    """The name of a numbered reading of a call, such as `adc()#2`."""
    return f"{name}#{number}"


def first_reading(name: str) -> str:
    """The name of the call, without the number of its reading."""
    return match[1] if (match := _READING.fullmatch(name)) else name


def words_in(text: str) -> list[str]:
    """The names that stand in a text outside its strings."""
    return re.findall(rf"(?<![^\W\d])(?<!\.){VARIABLE}", re.sub(r""""[^"]*"|'[^']*'""", "", text))
