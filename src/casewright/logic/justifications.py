"""Reads the file in which the user gives reasons for leaving obligations uncovered."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from casewright.core.diagnostics import InputError, Log, Place, refusal, suggestion
from casewright.core.values import listed
from casewright.logic.criteria import CRITERIA, names_of, obligation_id
from casewright.model.rule_groups import RuleGroup
from casewright.model.suites import Status, Suite
from casewright.runtime.files import decode, read_bytes

FORMAT = 1
_KEYS = ("subject", "criterion", "obligation", "predicate", "reason")
_invalid = partial(refusal, "justification")
_ENTRY = re.compile(r"\s*\[\[\s*justification\s*\]\]")


@dataclass(frozen=True, slots=True)
class Justification:
    """The user's reason for leaving one obligation uncovered."""

    subject: str
    criterion: str
    obligation: str
    predicate: str
    """The predicate as it stood when the reason was written."""
    reason: str
    place: Place


def read_justifications(
    file: str | os.PathLike[str] | None, encoding: str | None, own_criteria: Sequence[str], log: Log
) -> list[Justification]:
    """The file's entries, if any, for logic's criteria or `own_criteria`. Errors are logged."""
    with log.catching():
        return _read(Path(file), encoding, own_criteria, log) if file else []
    return []


def _read(
    path: Path, encoding: str | None, own_criteria: Sequence[str], log: Log
) -> list[Justification]:
    import tomllib

    place = Place(str(path))
    text = decode(read_bytes(path, log), place, encoding, log)
    try:
        document = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        line = re.search(r"line (\d+)", str(error))
        where = replace(place, line=int(line[1]) if line else None)
        raise _invalid(f"the file is not valid TOML: {error}", where) from None
    entries = document.pop("justification", [])
    if document != {"format": FORMAT} or not isinstance(entries, list):
        message = f"the file must have `format = {FORMAT}`, and then only [[justification]] entries"
        raise _invalid(message, place, "a later format needs a later casewright")
    starts = (number for number, line in enumerate(text.split("\n"), 1) if _ENTRY.match(line))
    valid = []
    for entry in entries:
        with log.catching():
            where = replace(place, line=next(starts, None))
            valid.append(_justification(entry, own_criteria, where))
    return valid


def _justification(entry: object, own_criteria: Sequence[str], place: Place) -> Justification:
    given = entry if isinstance(entry, dict) else {}
    texts = {key: str(value).strip() for key, value in given.items() if type(value) in (str, int)}
    if unknown := [key for key in given if key not in _KEYS]:
        raise _invalid(f"'{unknown[0]}' is not a key", place, suggestion(unknown[0], _KEYS))
    if absent := [f"'{key}'" for key in _KEYS if not texts.get(key)]:
        raise _invalid(f"the entry needs text for {listed(absent)}", place)
    if (criterion := texts["criterion"].lower()) not in (*CRITERIA, *own_criteria):
        raise _invalid(f"'{criterion}' is not a criterion", place, suggestion(criterion, CRITERIA))
    return Justification(**texts | {"criterion": criterion}, place=place)


def applicable(
    entries: Iterable[Justification],
    criterion: str,
    text_for: Callable[[Justification], str | None],
    log: Log,
    meaning: Callable[[str], object] = str.split,
) -> list[Justification]:
    """The entries for the criterion whose predicates still mean the same. Stale ones are logged."""
    fresh = []
    for entry in entries:
        if (text := text_for(entry)) is None:
            message = f"nothing that could be read has the id '{entry.subject}'"
            log.warn("stale", message, entry.place)
        elif not _mean_the_same(entry.predicate, text, meaning):
            changed = f"the predicate of {entry.subject} has changed"
            hint = f"if the reason still holds, set its predicate to: {text}"
            log.warn("stale", f"{changed}, so the entry no longer applies", entry.place, hint)
        elif entry.criterion in names_of(criterion):
            id = obligation_id(entry.obligation, entry.criterion, criterion)
            fresh.append(replace(entry, obligation=id))
    return fresh


def predicate_for(entry: Justification, group: RuleGroup) -> str:
    """The predicate to which an entry about a group refers: that of its obligation's rule.

    An obligation on the inputs as a whole has no rule, and so cannot go stale.
    """
    rules = (rule for rule in group.every_rule if entry.obligation.startswith(f"{rule.subject}."))
    rule = max(rules, key=lambda rule: len(rule.subject), default=None)
    return rule.text if rule else entry.predicate


def _mean_the_same(first: str, second: str, meaning: Callable[[str], object]) -> bool:
    try:
        return meaning(first) == meaning(second)
    except InputError:
        return False


def reasons_by_obligation(entries: Iterable[Justification], subject: str) -> dict[str, str]:
    return {entry.obligation: entry.reason for entry in entries if entry.subject == subject}


def reasons_in_group(entries: Iterable[Justification], group: RuleGroup) -> dict[str, str]:
    """The reasons for a group's obligations. A rule's `c1` is the group's `RULE.c1`."""
    prefixes = {group.name: ""} | {rule.subject: f"{rule.subject}." for rule in group.every_rule}
    return {
        prefixes[entry.subject] + entry.obligation: entry.reason
        for entry in entries
        if entry.subject in prefixes
    }


def warn_of_unused(entries: Iterable[Justification], suites: Sequence[Suite], log: Log) -> None:
    """Warns of each entry whose obligation does not exist, or needs no justification."""
    by_subject = {suite.subject: {o.id: o.status for o in suite.obligations} for suite in suites}
    for obligation in (obligation for suite in suites for obligation in suite.obligations):
        if rule := obligation.rule:
            own_id = obligation.id.removeprefix(f"{rule}.")
            by_subject.setdefault(rule, {})[own_id] = obligation.status
    for entry in (entry for entry in entries if entry.subject in by_subject):
        statuses = by_subject[entry.subject]
        if entry.obligation not in statuses:
            message = f"{entry.subject} has no obligation '{entry.obligation}'"
            log.warn("stale", message, entry.place, suggestion(entry.obligation, statuses))
        elif (status := statuses[entry.obligation]) != Status.JUSTIFIED:
            message = f"{entry.subject} {entry.obligation} is {status}, and needs no justification"
            log.warn("unused", message, entry.place)
