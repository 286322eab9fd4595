"""Where the cells and the loops of a Karnaugh map go."""

import itertools
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from markupsafe import Markup

from casewright.model.explanations import KarnaughMap

CELL = 44
LEFT, TOP = 64, 44
_INSETS = (4, 7, 10, 13)


class Loop(NamedTuple):
    term: int
    x: int
    y: int
    width: int
    height: int


class MapLayout(NamedTuple):
    cell: int
    left: int
    top: int
    loops: list[Loop]


def map_layout(map: KarnaughMap) -> MapLayout:
    """The size of a map's cells and margins, and a loop around the cells of each term.

    A term whose cells are not all side by side is drawn in pieces of one colour. A piece that goes
    on at the opposite edge runs off the grid, which clips it open.
    """
    split, loops = len(map.rows[0]), []
    for term, implicant in enumerate(map.implicants):
        inset = _INSETS[term % len(_INSETS)]
        down = _stretches(map.rows, implicant.pattern[:split], inset)
        across = _stretches(map.columns, implicant.pattern[split:], inset)
        for (y, height), (x, width) in itertools.product(down, across):
            loops.append(Loop(term, LEFT + x, TOP + y, width, height))
    return MapLayout(CELL, LEFT, TOP, loops)


def map_grid(map: KarnaughMap) -> Markup:
    """The SVG of a map's cells, and of the codes beside them. None of it is the user's text."""
    lines = [
        "".join(
            f'<text class="code" x="{LEFT + CELL * (across + 0.5)}" y="{TOP - 11}">{column}</text>'
            for across, column in enumerate(map.columns)
        )
    ]
    for down, row in enumerate(map.rows):
        y = TOP + CELL * down
        lines.append(f'<text class="code" x="{LEFT - 20}" y="{y + CELL / 2}">{row}</text>')
        for across, column in enumerate(map.columns):
            cell = map.cells[row + column]
            lines.append(_cell(LEFT + CELL * across, y, cell.outcome, cell.feasible))
    return Markup("\n".join(lines))


@cache
def _cell(x: int, y: int, outcome: bool, feasible: bool | None) -> str:
    classes = "cell" + " impossible" * (feasible is False) + " true" * outcome
    box = f'<rect x="{x}" y="{y}" width="{CELL}" height="{CELL}"/>'
    label = f"{outcome:d}" + "?" * (feasible is None)
    return (
        f'<g class="{classes}">{box}<text x="{x + CELL / 2}" y="{y + CELL / 2}">{label}</text></g>'
    )


def _stretches(codes: Sequence[str], pattern: str, inset: int) -> Iterator[tuple[int, int]]:
    """The start and length of each run of codes that fit `pattern`."""
    fits = [all(p in ("-", c) for p, c in zip(pattern, code, strict=True)) for code in codes]
    wraps = fits[0] and fits[-1] and not all(fits)
    for inside, group in itertools.groupby(range(len(codes)), key=fits.__getitem__):
        if inside:
            run = list(group)
            start = -CELL if wraps and run[0] == 0 else run[0] * CELL + inset
            end = (run[-1] + 1) * CELL + (CELL if wraps and run[-1] == len(codes) - 1 else -inset)
            yield start, end - start
