"""Reads StateSmith's settings, which are TOML in a comment that starts with `$CONFIG : toml`."""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, Literal

from casewright.core.diagnostics import NOWHERE, Place, SourceText, refusal
from casewright.model.statecharts.diagrams import Machine
from casewright.sources.statecharts.readers.labels import one_line, split_top_level
from casewright.sources.statecharts.readers.lines import Line

_OPENING = re.compile(r"(?i)/'!\s*\$CONFIG\s*:\s*toml\b(.*)")
_COMMENT = re.compile(r"(?s)/\*.*?\*/|(?://|#)[^\n]*")
_FIRST_VALUE = re.compile(r"(\w+)\s*(?::\s*\w+\s*=|[:=])\s*(-?[0-9.]+|true|false|True|False)")
_MODIFIERS = re.compile(r"\b(?:public|private|protected|internal|final|readonly|volatile)\s+")
_CLEARING = re.compile(r"(?m)\b(\w+)\s*=\s*(?:0|false)\s*(?:;|$)")
_ASSIGNED = re.compile(
    r"\b(\w+)(?:\[[^\]]*\])*\s*(?:(?:[-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--)|(?:\+\+|--)\s*(\w+)"
)
_C_TYPES = {
    "csharp": {"byte": "uint8_t", "sbyte": "int8_t", "ushort": "uint16_t", "uint": "uint32_t"}
    | {"short": "int16_t", "int": "int32_t", "long": "int64_t", "ulong": "uint64_t"},
    "java": {"byte": "int8_t", "short": "int16_t", "int": "int32_t", "long": "int64_t"}
    | {"char": "uint16_t", "boolean": "bool"},
}
"""For a language, the type of C that has the values of each of its own."""


@dataclass(slots=True)
class StateSmithSettings:
    """The settings that bear on what a machine does."""

    language: Literal["c", "javascript"] = "c"
    declarations: dict[str, str] = field(default_factory=dict)
    """The declaration in C of each variable."""
    first_values: dict[str, str] = field(default_factory=dict)
    trigger_map: list[tuple[str, str]] = field(default_factory=list)
    """Each shorthand, and the events or patterns that it stands for."""
    listed_events: list[str] = field(default_factory=list)
    place: Place = NOWHERE

    def declare_variables(self, machine: Machine) -> None:
        """Gives a machine the variables that it uses.

        The program around it can set any of them. One that the machine at most clears is an input.
        """
        labels = [transition.label for transition in machine.transitions]
        texts = [text or "" for label in labels for text in (label.guard, label.action)]
        texts += (text for state in machine.vertices for text in (*state.entry, *state.exit))
        code = _CLEARING.sub(r"\1;", whole := "\n".join(texts))
        used, changed, assigned = {*re.findall(r"\w+", code)}, _assigned(code), _assigned(whole)
        machine.language = self.language
        for name, value in self.first_values.items():
            if name in (changed if value in ("0", "false") else assigned):
                machine.initial_values[name] = value
        for name, text in self.declarations.items():
            is_own = name in (changed if _CLEARING.search(text) or "=" not in text else assigned)
            qualifier = "" if is_own or text.startswith("const ") else "volatile "
            if name in used:
                machine.declarations.append(SourceText(qualifier + text, self.place))

    def events_of_triggers(self, spellings: Mapping[str, str]) -> dict[str, list[str]]:
        """The events that each trigger stands for. `spellings` has them all, by lower-case name."""
        shorthands = {name.casefold() for name, _ in self.trigger_map}
        listed = (word for _, text in self.trigger_map for word in split_top_level(text, ","))
        named = [*self.listed_events, *filter(str.isidentifier, listed)]
        spelt = {name.casefold(): name for name in named} | {**spellings}
        events = {key: [name] for key, name in spelt.items()}
        plain = [key for key in spelt if key not in ("enter", "entry", "exit", *shorthands)]
        for name, text in self.trigger_map:
            meant = list[str]()
            for word in split_top_level(text.casefold(), ","):
                if not re.fullmatch(r"[\w*?]+", word):
                    message = f"StateSmith's trigger map is not read: {name} => {text}"
                    raise refusal("unsupported", message, self.place, "list the events, or use *")
                matches = (spelt[key] for key in plain if fnmatchcase(key, word))
                meant += events.get(word) or matches
            events[name.casefold()] = meant
        return events


def read_settings(lines: Sequence[Line]) -> StateSmithSettings:
    """The settings in the comments of a diagram. Raises `InputError` if they are not TOML."""
    settings, texts = StateSmithSettings(), dict[str, str]()
    for settings.place, table in _tables(lines):
        texts |= _flattened(table)
    written = (
        texts.get(f"RenderConfig.{key}") for key in ("VariableDeclarations", "AutoExpandedVars")
    )
    code = _COMMENT.sub("", "\n".join(filter(None, written)))
    target = texts.get("SmRunnerSettings.transpilerId", "").lower()
    if target in ("javascript", "typescript", "python") or (code.strip() and ";" not in code):
        settings.language = "javascript"
        matches = map(_FIRST_VALUE.fullmatch, split_top_level(_MODIFIERS.sub("", code), ",;\n"))
        settings.first_values = {match[1]: match[2].lower() for match in matches if match}
    else:
        for statement in split_top_level(code, ";"):
            settings.declarations |= _c_declarations(statement, target)
    rules = _COMMENT.sub("", texts.get("RenderConfig.TriggerMap", ""))
    settings.trigger_map = re.findall(r"(\w+)\s*=>\s*((?:[^\n,]|,\s*)+)", rules)
    events = _COMMENT.sub("", texts.get("RenderConfig.EventCommaList", ""))
    settings.listed_events = re.findall(r"[^\W\d]\w*", events)
    return settings


def _tables(lines: Sequence[Line]) -> Iterator[tuple[Place, dict[str, Any]]]:
    for index, (place, text) in enumerate(lines):
        if opening := _OPENING.match(text):
            block = "\n".join([opening[1], *(text for _, text in lines[index + 1 :])])
            try:
                yield place, tomllib.loads(block.partition("'/")[0])
            except (tomllib.TOMLDecodeError, RecursionError) as error:
                message = f"StateSmith's settings are not TOML: {error}"
                raise refusal("syntax", message, place, "its lines count from this one") from None


def _flattened(table: Mapping[str, Any]) -> dict[str, str]:
    """The texts that stand directly in each section, by their dotted keys."""
    sections = ((name, section) for name, section in table.items() if isinstance(section, dict))
    return {
        f"{name}.{key}": value
        for name, section in sections
        for key, value in section.items()
        if isinstance(value, str)
    }


def _c_declarations(statement: str, target: str) -> dict[str, str]:
    """A declaration of its own for each name in a statement such as `byte low, high = 9`."""
    first, *others = split_top_level(one_line(_MODIFIERS.sub("", statement)), ",") or [""]
    if not (typed := re.fullmatch(r"([\w ]+) (\w+ ?(?:[\[:=].*)?)", first)):
        return {}
    kind = _C_TYPES.get(target, {}).get(typed[1], typed[1])
    return {re.split(r"\W", text)[0]: f"{kind} {text}" for text in (typed[2], *others)}


def _assigned(code: str) -> set[str]:
    return {before or after for before, after in _ASSIGNED.findall(code)}
