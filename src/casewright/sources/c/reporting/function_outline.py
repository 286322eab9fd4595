"""One form of a function, as the statements, decisions and paths that the shared scoring takes."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from functools import partial

from casewright.coverage.data import FileData
from casewright.coverage.outline import ParsedBlock, ParsedCase, ParsedDecision, ParsedScope
from casewright.coverage.paths import ParsedStatement, PathRegion, StatementKind
from casewright.sources.c.reporting.constants import ConstantFacts
from casewright.sources.c.reporting.forms import Form
from casewright.sources.c.reporting.source_map import Located, SourceMap
from casewright.sources.c.reporting.source_text import SourceText
from casewright.sources.c.syntax.path_regions import FunctionPaths, segment_key, unplaced
from casewright.sources.c.syntax.short_circuit import EvaluationGraph
from casewright.sources.c.syntax.tree import LOOPS, Block, Decision, Function, Span, Statement

Probed = ParsedStatement | ParsedDecision | ParsedCase
_KINDS: dict[str, StatementKind] = {
    "if": "selection",
    "switch": "selection",
    "break": "break",
    "continue": "continue",
}
_FAILURE = r"(?:__assert(?:_fail|_func|_rtn|_no_args|\d*)|_w?assert|__aeabi_assert)\s*\("
"""The call by which the `assert` of a C library fails."""
_FAILURE_FOLLOWS = re.compile(
    rf"[\s)]*(?:;\s*else|\?(?:[\s()]*void[\s()]*0[\s)]*:)?)[\s(]*{_FAILURE}"
)
_FAILURE_IS_OPERAND = re.compile(rf"\|\|[\s(]*{_FAILURE}")
_MARKER = re.compile(r"(?m)^#.*")


class SharedKeys:
    """Gives one key to what is the same in several forms, and gathers what ran under it."""

    def __init__(self) -> None:
        self.recorded = FileData()
        self._forms = defaultdict[str, list[int]](list)
        self._form_counts: dict[str, int] = {}
        self._keys: dict[Hashable, str] = {}
        self._count = 0

    def unique(self) -> str:
        self._count += 1
        return f"{self._count}"

    def shared(self, identity: Hashable, form: int, form_count: int) -> str:
        key = self._keys.setdefault(identity, self.unique())
        self._forms[key].append(form)
        self._form_counts[key] = form_count
        return key

    def label(self, key: str) -> str:
        """Such as `form 2 of 3`, or empty for what every form has."""
        forms, count = self._forms.get(key, []), self._form_counts.get(key, 0)
        if len(forms) == count:
            return ""
        return f"form{'s' * (len(forms) > 1)} {', '.join(map(str, forms))} of {count}"


class FunctionOutline:
    """`number` counts the function's forms from 1."""

    def __init__(
        self, form: Form, number: int, form_count: int, source: SourceText, keys: SharedKeys
    ) -> None:
        self._form, self._number, self._form_count = form, number, form_count
        self._function, self._keys = form.function, keys
        self._map = SourceMap(source, form.function, form.tokens)
        self._facts = ConstantFacts(form, lambda span: self._map.locate(span).text)
        self._occurrences = Counter[Hashable]()
        self._parsed: dict[Statement | Block, ParsedStatement] = {}
        self._path_prefix = f"{keys.unique()}:"
        self.blocks: dict[ParsedStatement, list[ParsedBlock]] = {}
        self.quotes: dict[Decision | Statement, str] = {}
        """The text of each decision and of each label of a `switch`."""
        self.numbers: dict[Probed, int] = {}
        """The number that each statement, decision and case has in a lowered function."""
        self._statement_numbers = {s: n for n, s in enumerate(form.function.body.walk())}
        self.never_taken = self._facts.never_taken
        self.scope = self._scope()

    def locate(self, span: Span) -> Located:
        return self._map.locate(span)

    def uses_macro(self, span: Span) -> bool:
        uses = (expansion for _, expansion in self._map.macro_uses())
        return any(use.start < span.end and span.start < use.end for use in uses)

    def _scope(self) -> ParsedScope:
        function, body = self._function, self._function.body
        lines = self._map.lines(Span(0, len(function.text)))
        header = self._map.lines(Span(0, body.span.start + 1))
        if function.unmeasured:
            header = self._map.lines(Span(0, function.text.find("{") + 1))
        definition = ParsedStatement(None, self._keys.unique(), lines.start, header, "definition")
        every = [*body.walk()]
        statements = self._statements(body.statements)
        self.blocks = {self._part(s): [*self._blocks(s)] for s in every if s.blocks}
        self.blocks[definition] = [ParsedBlock(statements)]
        self.numbers |= {self._part(s): n for s, n in self._statement_numbers.items()}
        numbered = enumerate((s, d) for s in every for d in s.every_decision)
        in_order = sorted(numbered, key=lambda found: found[1][1].span.start)
        decisions = [self._decision(d, n, s) for n, (s, d) in in_order if self._counts(d, s)]
        return ParsedScope(
            node=function,
            name=function.name,
            lines=lines,
            definition=definition,
            statements=statements,
            body=FunctionPaths(function, self._part).body,
            whole_body=partial(_whole_body, function),
            decisions=decisions,
            cases=[case for s in every if s.kind == "switch" for case in self._cases(s)],
            unmeasured=function.unmeasured,
            form=f"form {self._number} of {self._form_count}" * (self._form_count > 1),
            entered=bool(self._form.recorded.statements),
            path_prefix=self._path_prefix,
        )

    def _key(self, span: Span, *traits: Hashable) -> str:
        """The key of some code. Another form shares it if it has the same code in that place."""
        if self._form_count == 1:
            return self._keys.unique()
        code, whole = self._form.code, self._map.with_whole_macros(span)
        place = self._function.name, self._map.extent(span)
        identity = *place, code(span), code(whole), *traits
        self._occurrences[identity] += 1
        ordinal = self._occurrences[identity]
        return self._keys.shared((identity, ordinal), self._number, self._form_count)

    def _statements(self, statements: list[Statement]) -> list[ParsedStatement]:
        return [*map(self._part, statements)]

    def _part(self, part: Statement | Block) -> ParsedStatement:
        """A statement, or the stand-in for a block by which its region is named."""
        if part not in self._parsed:
            parsed = self._statement(part) if isinstance(part, Statement) else self._start(part)
            self._parsed[part] = parsed
            if ran := self._form.recorded.paths.get(self._form.key(segment_key(part))):
                self._keys.recorded.paths[self._path_prefix + parsed.key] = ran
        return self._parsed[part]

    def _start(self, block: Block) -> ParsedStatement:
        lines = self._map.lines(Span(block.span.start, block.span.start + 1))
        return ParsedStatement(block, self._keys.unique(), lines.start, lines, "silent")

    def _statement(self, statement: Statement) -> ParsedStatement:
        span = statement.header
        if statement.kind == "do":  # It runs from its keyword, whether or not its test does.
            span = Span(statement.span.start, statement.blocks[0].span.start)
        kind = _KINDS.get(statement.kind, "plain") if statement.counts else "silent"
        key, lines = self._key(span, statement.kind), self._map.lines(span)
        if self._form.ran(statement):
            self._keys.recorded.statements.add(key)
        ruled_out = self._facts.unreachable.get(statement)
        return ParsedStatement(statement, key, lines.start, lines, kind, ruled_out)

    def _blocks(self, statement: Statement) -> Iterator[ParsedBlock]:
        first, *others = statement.blocks
        if statement.kind == "switch":
            yield from self._arms(first)
        else:
            yield ParsedBlock(self._statements(first.statements), self._brace(first))
        for block in others:
            statements, brace = self._statements(block.statements), self._brace(block)
            keyword = self._map.lines(Span(first.span.end, block.span.start))
            continues = not brace and [s.kind for s in block.statements] == ["if"]
            opening = range(0) if continues else range(keyword.start, (brace or keyword).stop)
            yield ParsedBlock(statements, opening, under_header=False)

    def _brace(self, block: Block) -> range:
        """The line of the brace that opens a block, if it is written there."""
        brace = Span(block.span.start, block.span.start + 1)
        is_written = self._form.tokens.of(brace) == ["{"] and self._map.locate(brace).written == "{"
        return self._map.lines(brace) if is_written else range(0)

    def _arms(self, body: Block) -> Iterator[ParsedBlock]:
        """The statements under each run of labels. A pragma on one of several labels is its own."""
        runs: list[tuple[set[range], list[Statement]]] = [(set(), [])]
        for statement in body.statements:
            if statement.kind not in ("case", "default"):
                runs[-1][1].append(statement)
            elif runs[-1][1]:
                runs.append(({self._part(statement).lines}, []))
            else:
                runs[-1][0].add(self._part(statement).lines)
        for labels, statements in runs:
            opening = labels.pop() if len(labels) == 1 else range(0)
            yield ParsedBlock(self._statements(statements), opening)

    def _cases(self, switch: Statement) -> Iterator[ParsedCase]:
        header, labels, arm_of = self._map.locate(switch.header), switch.cases, {}
        arm = None
        for statement in reversed([*switch.blocks[0].walk()]):
            arm_of[statement] = arm = self._part(statement) if statement.counts else arm
        implicit = [] if any(label.kind == "default" for label in labels) else [switch]
        siblings = tuple(self._form.code(part.header) for part in (switch, *labels))
        for label in (*labels, *implicit):
            located = self._map.locate(label.header)
            text = "no case matches" if label is switch else located.text.rstrip(": ")
            # What selects a default depends on every other label.
            key = self._key(label.header, siblings[0] if label.kind == "case" else siblings)
            if self._form.selected(label):
                self._keys.recorded.statements.add(key)
            self.quotes[label] = text
            case = ParsedCase(
                key=key,
                text=text,
                extent=located.extent,
                switch=self._part(switch),
                switch_text=header.text,
                first=arm_of.get(label),
                implicit=label is switch,
                ruled_out=self._part(switch).ruled_out or self._facts.never_selected.get(label),
            )
            self.numbers[case] = self._statement_numbers[label]
            yield case

    def _counts(self, decision: Decision, statement: Statement) -> bool:
        """Whether it is a decision: a loop's constant test is none, nor is that of an `assert`."""
        text, (start, end) = self._function.text, decision.span
        is_loop_test = decision is statement.test and statement.kind in LOOPS
        if not decision.conditions and (is_loop_test or _follows_while(text, start)):
            return False
        if "assert" not in text:
            return True
        following = _MARKER.sub("", text[end : end + 1000])
        own = _MARKER.sub("", text[start:end])
        return not (_FAILURE_FOLLOWS.match(following) or _FAILURE_IS_OPERAND.search(own))

    def _decision(self, decision: Decision, number: int, statement: Statement) -> ParsedDecision:
        located, parsed = self._map.locate(decision.span), self._part(statement)
        conditions = [*map(self._map.locate, decision.conditions)]
        key = self._key(decision.span, decision.shape)
        for vector, tests in self._form.recorded.vectors.get(f"{number}", {}).items():
            self._keys.recorded.add_vector(key, vector, *tests)
        self.quotes[decision] = located.text
        is_test = decision is statement.test
        is_expanded = located.expansion or any(condition.expansion for condition in conditions)
        outlined = ParsedDecision(
            node=decision,
            key=key,
            text=located.written,
            extent=located.extent,
            conditions=[(condition.text, condition.extent) for condition in conditions],
            shape=decision.shape,
            eager=decision.eager,
            unmeasured=decision.unmeasured,
            statement=parsed,
            is_statement_test=is_test,
            lines=self._map.lines(statement.header) if is_test else located.extent.lines,
            expansion=self._map.spelling(decision.span) if is_expanded else None,
            macros={n: each.written for n, each in enumerate(conditions) if each.expansion},
            constants=self._facts.in_words(decision),
            is_constant=not (decision.eager or EvaluationGraph(decision).successors),
            ruled_out=parsed.ruled_out or self._facts.never_evaluated.get(decision),
        )
        self.numbers[outlined] = number
        return outlined


def _whole_body(function: Function) -> PathRegion:
    return FunctionPaths(function, unplaced, math.inf).body


def _follows_while(text: str, start: int) -> bool:
    """Whether a test is that of a `while`, as one inside a statement expression may be."""
    return text[max(0, start - 20) : start].rstrip("( \n").endswith("while")
