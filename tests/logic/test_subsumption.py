"""What docs/choosing.md says of subsumption holds for the brute-force definitions."""

import ast
import functools
import operator
import random
import re

import pytest

from support import ROOT, brute_force, trees

PAGE = (ROOT / "docs" / "choosing.md").read_text(encoding="utf-8")
PREDICATES = 120
FEWEST_TRIALS = 15


def table(heading):
    """The cells of the table whose first column has this heading."""
    [body] = re.findall(rf"(?m)^\| {heading} \|.*\n.*\n((?:\|.*\n)+)", PAGE)
    return [line.replace("`", "").strip("| ").split(" | ") for line in body.splitlines()]


CLAIMS = [(one, two, when) for one, many, when in table("Criterion") for two in many.split(", ")]


@functools.cache
def suites_with_each_row(rows):
    """For each row, the suites that hold it. Bit n stands for the rows that the bits of n name."""
    if not rows:
        return ()
    half = 1 << (rows - 1)
    earlier = (suite | suite << half for suite in suites_with_each_row(rows - 1))
    return (*earlier, ((1 << half) - 1) << half)


class Subject:
    """A predicate and all its suites. A set of suites is an integer, with a bit for each."""

    def __init__(self, tree):
        self.tree, self.reference = tree, brute_force.Reference(tree)
        for name in ("p", "run", "dnf", "obligations"):
            setattr(self.reference, name, functools.cache(getattr(self.reference, name)))
        self.rows = self.reference.rows
        self.holding = dict(zip(self.rows, suites_with_each_row(len(self.rows)), strict=True))

    def adequate(self, criterion):
        suites = (1 << 2 ** len(self.rows)) - 1
        for ways in filter(None, self.reference.obligations(criterion)):
            taking = (functools.reduce(operator.and_, map(self.holding.get, way)) for way in ways)
            suites &= functools.reduce(operator.or_, taking)
        return suites

    def escapes(self, stronger, weaker):
        return self.adequate(stronger) & ~self.adequate(weaker)

    def is_(self, when, criterion):
        independent = len(self.rows) == 2**self.reference.width
        return {
            "always": True,
            "feasible": all(self.reference.obligations(criterion)),
            "independent": independent,
            "singular": independent and len(trees.leaves(self.tree)) == self.reference.width,
        }[when]


@pytest.fixture(scope="module")
def subjects():
    chance = random.Random("subsumption")
    kinds = [trees.FLAGS, trees.COUPLED] * (PREDICATES // 2)
    made = [Subject(trees.small_tree(chance, atoms)) for atoms in kinds]
    return [tree for tree in made if all(tree.reference.obligations("pc"))]


@pytest.mark.parametrize(("stronger", "weaker", "when"), CLAIMS)
def test_every_adequate_suite_meets_the_weaker_criterion(subjects, stronger, weaker, when):
    trials = 0
    for subject in subjects:
        try:
            if subject.is_(when, stronger):
                assert not bool(subject.escapes(stronger, weaker)), trees.text(subject.tree)
                trials += 1
        except brute_force.AmbiguousDnf:
            continue
    assert trials >= FEWEST_TRIALS


def tree_of(node):
    match node:
        case ast.Name(name):
            return name
        case ast.UnaryOp(ast.Not(), operand):
            return "not", tree_of(operand)
        case ast.BinOp(left, ast.BitXor(), right):
            return "xor", tree_of(left), tree_of(right)
        case ast.BoolOp(connective, [left, right]):
            return type(connective).__name__.lower(), tree_of(left), tree_of(right)
    raise AssertionError(ast.unparse(node))


@pytest.mark.parametrize(
    ("first", "second", "predicate", "cases"), [row[:4] for row in table("Adequate for")]
)
def test_counterexample_meets_only_the_first_criterion(first, second, predicate, cases):
    subject = Subject(tree_of(ast.parse(predicate.replace("xor", "^"), mode="eval").body))
    rows = {tuple(letter == "T" for letter in case) for case in cases.split()}

    def is_adequate(criterion):
        feasible = filter(None, subject.reference.obligations(criterion))
        return all(brute_force.met(obligation, rows) for obligation in feasible)

    assert is_adequate(first)
    assert not is_adequate(second)
    # The search that passes the true claims can refute this one.
    suite = sum(1 << subject.rows.index(row) for row in rows)
    assert (subject.escapes(first, second) >> suite) & 1
