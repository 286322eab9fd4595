import operator
import random

from casewright.core.formulas import ALWAYS, NEVER, atom
from casewright.logic.vector_table import VectorTable


def test_a_formula_of_any_depth_holds_where_plain_evaluation_says():
    chance, vectors = random.Random(1), range(8)
    leaves = [(atom(i), [bool(v >> i & 1) for v in vectors]) for i in range(3)]
    leaves += [(~formula, [not value for value in values]) for formula, values in leaves]
    for depth in [*range(1, 40), 20_000]:
        constants = [(ALWAYS, [True] * 8), (NEVER, [False] * 8)] * (depth < 40)
        formula, values = leaves[0]
        for other, others in chance.choices(leaves + constants, k=depth):
            join = chance.choice([operator.and_, operator.or_, operator.xor])
            formula, values = join(formula, other), [*map(join, values, others)]
        assert VectorTable(vectors, 3).where(formula) == sum(1 << v for v in vectors if values[v])
        assert VectorTable([], 3).where(formula) == 0
