"""Refuses the commands and options that a source has no use for."""

from dataclasses import fields

from casewright.core.diagnostics import UsageError, suggestion
from casewright.core.values import listed
from casewright.runtime.arguments import Options
from casewright.sources.base.descriptor import SourceDescriptor
from casewright.sources.base.request import Request
from casewright.sources.registry import all_sources

_FLAGS = {
    "against": "assess --against",
    "columns": "--column",
    "fairness": "--no-fairness",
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
