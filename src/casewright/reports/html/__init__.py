"""The result as one HTML file that needs nothing else, on screen or on paper."""

import json
import re
from collections import Counter
from collections.abc import Set
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup, escape

from casewright.core.diagnostics import Place
from casewright.core.values import counted
from casewright.core.version import VERSION
from casewright.formats.text_escaping import printable
from casewright.model.findings import FINDINGS
from casewright.model.report_options import ReportOptions
from casewright.model.result import Result
from casewright.model.suites import Case, Score, Status, Suite, mutation_score
from casewright.reports import call_tables, coverage_phrases, phrases, sequence_tables
from casewright.reports.html.karnaugh_layout import map_grid, map_layout
from casewright.reports.html.machine_pictures import SIGNS, MachinePictures
from casewright.reports.html.rule_cells import value_text
from casewright.reports.html.rule_tables import HIT_POLICIES, RuleTables
from casewright.reports.html.source_listing import line_ranges, listing
from casewright.reports.outputs import group_in_words
from casewright.reports.script_texts import script_texts

_TITLES = {
    "generate": "Test suites",
    "assess": "Coverage assessment",
    "check": "Logic check",
    "explain": "Logic explained",
    "report": "Coverage report",
}


@cache  # It keeps the compiled templates, which cost more than most reports.
def templates(*others: Path) -> jinja2.Environment:
    """A Jinja environment that escapes everything, for our templates and those in `others`."""
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader([Path(__file__).with_name("templates"), *others]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render(result: Result, options: ReportOptions) -> bytes:
    environment = templates()
    environment.filters |= {
        "prose": _prose,
        "anchor": _anchor,
        "value": value_text,
        "counted": counted,
        "map_grid": map_grid,
        "map_layout": map_layout,
        "mutation_score": mutation_score,
        "listing": listing,
        "line_ranges": line_ranges,
        "pivots": _pivots,
        "input_cells": _input_cells,
        "mark_cells": _mark_cells,
        "group_in_words": group_in_words,
    }
    environment.globals |= {
        "phrases": phrases,
        "sequences": sequence_tables,
        "SIGNS": SIGNS,
        "HIT_POLICIES": HIT_POLICIES,
        "Score": Score,
        "Status": Status,
        "call_tables": call_tables,
        "script_texts": script_texts,
        "words": coverage_phrases,
    }
    mutants = [mutant for suite in result.suites for mutant in suite.mutants or ()]
    obligations = (obligation for suite in result.suites for obligation in suite.obligations)
    facts: dict[str, Any] = {
        "result": result,
        "noun": result.traits.noun,
        "of_predicates": result.traits.bare_predicates,
        "machines": MachinePictures(result),
        "tables": RuleTables(result),
        "maps": options.maps,
        "title": _TITLES[result.command],
        "version": VERSION,
        "meanings": FINDINGS,
        "statuses": Counter(obligation.status for obligation in obligations),
        "faults": mutation_score(mutants) if mutants else None,
    }
    page = "coverage.html" if result.command == "report" else "report.html"
    return printable(environment.get_template(page).render(facts)).encode()


def _prose(text: str) -> Markup:
    """One of our sentences, with what it quotes in backticks set as code."""
    parts = enumerate(map(escape, phrases.split_code(text)))
    return Markup("".join(f"<code>{part}</code>" if index % 2 else part for index, part in parts))


@lru_cache(maxsize=64)  # Each case and obligation repeats the place of its subject.
def _anchor(place: Place) -> Markup:
    """A `data-place` attribute, of which the workbench makes a link to the source."""
    if not (place.file and place.line):
        return Markup()
    parts = {key: getattr(place, key) for key in ("file", "line", "column", "sheet")}
    return Markup(' data-place="%s"') % json.dumps(parts)


def _input_cells(case: Case) -> Markup:
    """A cell for each input. These are most of a report, and a template is slower at them."""
    texts = (case.as_typed.get(name) or value_text(value) for name, value in case.inputs.items())
    return Markup("".join([f"<td>{escape(text)}</td>" for text in texts]))


def _mark_cells(case: Case, pivots: Set[tuple[str, int]]) -> Markup:
    """A cell for the truth value of each condition, which is one of our four letters."""
    cells = []
    for index, mark in enumerate(case.vector):
        style = "pivot" if (case.id, index) in pivots else "skipped" * mark.islower()
        first = " first" * (index == 0)
        cells.append(f'<td class="mark{first}"><span class="{style}">{mark}</span></td>')
    return Markup("".join(cells))


def _pivots(suite: Suite) -> set[tuple[str, int]]:
    """Each case, by id, with the position of each condition whose obligation it meets."""
    return {
        (id, int(match[1]) - 1)
        for obligation in suite.obligations
        if (match := re.match(r"c(\d+)", obligation.id))
        for id in (*obligation.cases, *obligation.suggested)
    }
