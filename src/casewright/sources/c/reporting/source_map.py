"""Where each part of a preprocessed function stands in its source.

Compilers differ on the line that they give to the tokens of a macro's use, and to those after it.
All keep them within the run of lines that its parentheses hold together, so each such run is
aligned on its own.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import filterfalse, takewhile
from typing import NamedTuple

from casewright.model.coverage import Extent
from casewright.sources.c.reporting.alignment import Aligner, Piece
from casewright.sources.c.reporting.physical_lines import physical_lines
from casewright.sources.c.reporting.source_text import SourceText
from casewright.sources.c.reporting.tokens import Tokens, decoded
from casewright.sources.c.syntax.tree import Function, Span


class Located(NamedTuple):
    """What the source has in the place of some preprocessed code."""

    extent: Extent
    written: str
    expansion: str | None
    """The code itself, if it is only a part of what `written` expands to."""

    @property
    def text(self) -> str:
        return self.expansion or self.written


class SourceMap:
    def __init__(self, source: SourceText, function: Function, tokens: Tokens) -> None:
        self._source, self._tokens = source, tokens
        self._lines, self._included = physical_lines(function, tokens, source)
        runs = _active_runs(source, self._lines)
        self._positions = [position for run in runs for position in run]
        """The position in the source of each token that the aligner is given."""
        written = [source.tokens.texts[position] for position in self._positions]
        self._aligner = Aligner(written, tokens.texts, source.definitions)
        self._arguments = cache(self._aligner.arguments)
        self._pieces = [piece for piece in self._align(runs) if piece.output]

    def _align(self, runs: Sequence[Sequence[int]]) -> Iterator[Piece]:
        start, run = 0, range(0)
        for positions in runs:
            run = range(run.stop, run.stop + len(positions))
            stop = bisect_right(self._lines, self._source.token_lines[positions[-1]], start)
            while start < stop and start in self._included:
                start += 1
            output = range(start, stop)
            if pieces := self._aligned(run, output):
                yield from pieces
            start = stop

    def _aligned(self, run: range, output: range) -> list[Piece] | None:
        """The pieces of a run. The first and last may share their lines with other definitions."""
        if not output:
            return None
        is_first, is_last = not output.start, output.stop == len(self._lines)
        if not is_first and not is_last:
            return self._aligner.align(run, output)
        texts, positions = self._source.tokens.texts, self._positions
        starts, stops = [run.start], [run.stop]
        if is_first:
            starts += (n + 1 for n in run[:-1] if texts[positions[n]] in (";", "}"))
        if is_last:
            stops += (n + 1 for n in run[:-1] if texts[positions[n]] in (";", "}"))
        parts = (range(start, stop) for start in starts[:20] for stop in stops[:20] if start < stop)
        found = filter(None, (self._aligner.align(part, output) for part in parts))
        return min(found, key=_unmatched, default=None)

    def lines(self, span: Span) -> range:
        if not (found := self._find(self._tokens.within(span), self._pieces)):
            return self.extent(span).lines
        lines, (written, _) = self._source.token_lines, found
        return range(lines[written.start], lines[written.stop - 1] + 1)

    def extent(self, span: Span) -> Extent:
        tokens = self._tokens.within(span)
        if found := self._find(tokens, self._pieces):
            return self._source.extent(found[0])
        first = min(tokens.start, len(self._lines) - 1)
        start = self._source.whole_line(self._lines[first])
        end = self._source.whole_line(self._lines[max(first, tokens.stop - 1)])
        return Extent(*start[:2], *end[2:])

    def spelling(self, span: Span) -> str:
        """The preprocessed code itself, on one line."""
        return decoded(self._tokens.spelling(self._tokens.within(span), tight=True))

    def macro_uses(self) -> Iterator[tuple[list[str], Span]]:
        """The tokens of each use of a macro, and where its expansion is."""
        texts, tokens = self._source.tokens.texts, self._tokens
        for piece in (piece for piece in self._pieces if piece.is_macro):
            expansion = Span(tokens.starts[piece.output.start], tokens.end(piece.output.stop - 1))
            yield [texts[self._positions[n]] for n in piece.written], expansion

    def with_whole_macros(self, span: Span) -> Span:
        """A span, with the rest of each expansion of which it is a part that is not written out."""
        tokens, found = (
            self._tokens.within(span),
            self._find(self._tokens.within(span), self._pieces),
        )
        first, last = _holding(self._pieces, tokens.start), _holding(self._pieces, tokens.stop - 1)
        if not found or found[1] or not first or not last:
            return span
        start = self._tokens.starts[first.output.start] if first.is_macro else span.start
        return Span(start, self._tokens.end(last.output.stop - 1) if last.is_macro else span.end)

    def locate(self, span: Span) -> Located:
        tokens = self._tokens.within(span)
        if not (found := self._find(tokens, self._pieces)):
            extent, code = self.extent(span), self.spelling(span)
            if tokens.start in self._included:
                return Located(extent, self._source.lines[extent.line - 1].strip(), code)
            return Located(extent, code, None)
        written, is_whole = found
        expansion = None if is_whole else self.spelling(span)
        return Located(self._source.extent(written), self._quote(written), expansion)

    def _quote(self, written: range) -> str:
        """The text of some tokens of the source, without those that `#if` left out."""
        first, stop = (bisect_left(self._positions, n) for n in (written.start, written.stop))
        if stop - first == len(written):
            return self._source.quote(written)
        runs: list[range] = []
        for position in self._positions[first:stop]:
            start = runs.pop().start if runs and runs[-1].stop == position else position
            runs.append(range(start, position + 1))
        return " ".join(map(self._source.quote, runs))

    def _find(self, tokens: range, pieces: Sequence[Piece]) -> tuple[range, bool] | None:
        """The source's tokens in the place of these, and whether they expand to nothing more."""
        first, last = _holding(pieces, tokens.start), _holding(pieces, tokens.stop - 1)
        if not tokens or not first or not last:
            return None
        if first is last and first.is_macro:
            for copy in self._arguments(first):
                if found := self._find(tokens, [piece for piece in copy if piece.output]):
                    return found
        start, stop, around = first.written.start, last.written.stop, list[str]()
        if first.is_macro:
            around += self._tokens.texts[first.output.start : tokens.start]
        else:
            start += tokens.start - first.output.start
        if last.is_macro:
            around += self._tokens.texts[tokens.stop : last.output.stop]
        else:
            stop -= last.output.stop - tokens.stop
        written = range(self._positions[start], self._positions[stop - 1] + 1)
        return written, all(token in ("(", ")") for token in around)


def _holding(pieces: Sequence[Piece], token: int) -> Piece | None:
    index = bisect_right(pieces, token, key=lambda piece: piece.output.start) - 1
    return pieces[index] if index >= 0 and token in pieces[index].output else None


def _unmatched(pieces: Sequence[Piece]) -> tuple[int, int]:
    """Ranks alignments: by the output that is put down to macros, and then by their uses."""
    macros = [piece for piece in pieces if piece.is_macro]
    return sum(len(piece.output) for piece in macros), sum(len(piece.written) for piece in macros)


def _active_runs(source: SourceText, lines: Sequence[int]) -> list[list[int]]:
    """The runs that start on a function's lines, without each group of an `#if` that gave none."""
    groups, skipped = source.conditional_groups, set[int]()
    first, stop = (bisect_left(groups, n, key=lambda g: g.start) for n in (lines[0], lines[-1]))
    for group in groups[first:stop]:
        if bisect_left(lines, group.start) == bisect_left(lines, group.stop):
            skipped.update(source.tokens_on(group))
    tokens = source.tokens_on(range(lines[0], lines[-1] + 1))
    onward = filterfalse(skipped.__contains__, range(tokens.start, len(source.token_lines)))
    return [*takewhile(lambda run: run[0] in tokens, source.runs(onward))]
