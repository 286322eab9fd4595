"""Fills in the templates of the C files."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from casewright.core.values import show_value
from casewright.core.version import VERSION
from casewright.formats.c_text import aligned, comment, template_environment
from casewright.model.statecharts.semantics import StateVariable
from casewright.reports.c_files.interface import Interface
from casewright.reports.c_files.members import StructMember


def filled(template: str, interface: Interface, **facts: object) -> bytes:
    """A file's bytes. In its template, the interface is `c`."""
    environment = template_environment(Path(__file__).with_name("templates"))
    environment.filters["value"] = show_value
    environment.globals |= {"commented": _commented, "declarations": _declarations}
    page = environment.get_template(f"{template}.jinja")
    return page.render(facts, c=interface, version=VERSION).encode()


def _commented(constants: Mapping[str, str]) -> list[str]:
    return aligned([f"{name},", comment(text)] for text, name in constants.items())


def _declarations(members: Iterable[StructMember]) -> list[str]:
    def about(variable: StateVariable) -> str:
        return comment(f"{variable.name}: {variable.type}" if variable.declared else variable.name)

    return aligned([f"{m.c_type} {m.name};", about(m.variable)] for m in members)
