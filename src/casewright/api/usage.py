"""Refuses the commands and options that a source has no use for."""

from dataclasses import fields

from casewright.core.diagnostics import UsageError, suggestion
from casewright.core.values import listed
from casewright.logic.criteria import CRITERIA, names_of
from casewright.runtime.arguments import Options, Texts, as_text_list, one_of
from casewright.sources.base.descriptor import SourceDescriptor
from casewright.sources.base.request import Request
from casewright.sources.registry import all_sources

_FLAGS = {
    "against": "assess --against",
    "columns": "--column",
    "defines": "-D",
    "fairness": "--no-fairness",
    "include_dirs": "-I",
    "keywords": "--keyword",
    "predicates": "-e",
    "root": "root",
    "smv": "a .smv file",
    "variables": "--var",
}
"""How messages name the keywords whose options are not spelt like them."""


def takes(source: SourceDescriptor, keyword: str) -> bool:
    """Whether `source` takes `keyword`. Every source takes those that no descriptor lists."""
    return keyword in source.options or not _titles_taking(keyword)


def _titles_taking(keyword: str) -> list[str]:
    return [source.title for source in all_sources() if keyword in source.options]


def check_keyword(source: SourceDescriptor, keyword: str, value: object) -> None:
    """Raises `UsageError` if `value` asks for something, and `source` does not take `keyword`."""
    special = {"fairness": (True,), "syntax": ("standard", source.syntax or "standard")}
    unset = special.get(keyword, (None, False, "", (), [], {}))
    if not takes(source, keyword) and value not in unset:
        flag = _FLAGS.get(keyword, f"--{keyword.replace('_', '-')}")
        takers = _titles_taking(keyword)
        raise UsageError(f"{flag} is for {listed(takers)}, and not for {source.title}")


def known_criteria(given: Texts) -> list[str]:
    """The names in lower case, once each. Raises `UsageError` for one that no source has."""
    known = [*CRITERIA, *(name for source in all_sources() for name in source.own_criteria)]
    names = (name.strip() for text in as_text_list(given) for name in names_of(text))
    return [*dict.fromkeys(one_of(name, known, "criterion") for name in names)]


def criterion_for(source: SourceDescriptor, given: Texts | None) -> str:
    """The criteria joined by `+`, or the default. Raises `UsageError` unless the source has all."""
    names = known_criteria(given or ()) or [source.default_criterion]
    for name in (name for name in names if name not in (*CRITERIA, *source.own_criteria)):
        takers = listed([other.title for other in all_sources() if name in other.own_criteria])
        raise UsageError(f"the criterion {name} is for {takers}, and not for {source.title}")
    if len(names) > 1 and not source.combines_criteria:
        takers = listed([other.title for other in all_sources() if other.combines_criteria])
        message = f"several criteria are for {takers}; for {source.title}, give one with -c"
        raise UsageError(message)
    return "+".join(names)


def check_request(request: Request) -> None:
    """Raises `UsageError` unless the source offers the command, and takes its keywords."""
    command, source = request.command, request.source
    for keyword in request.options.keys() - Options.__annotations__.keys():
        hint = suggestion(keyword, Options.__annotations__)
        raise TypeError(f"unexpected keyword '{keyword}'; {hint}")
    if command not in source.commands:
        takers = [str(other) for other in all_sources() if command in other.commands]
        raise UsageError(source.alternatives.get(command, f"{command} takes {listed(takers)}"))
    named = {field.name: getattr(request, field.name) for field in fields(request)}
    for keyword, value in {**request.options, **named}.items():
        check_keyword(source, keyword, value)
