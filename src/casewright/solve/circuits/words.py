"""The circuits of bit-vector arithmetic. A word lists its bits from the lowest."""

from collections.abc import Mapping, Sequence

from casewright.solve.circuits.gates import FALSE, TRUE, Circuit

Word = Sequence[int]


def constant(value: int, width: int) -> Word:
    return [TRUE if value >> bit & 1 else FALSE for bit in range(width)]


def inverted(word: Word) -> Word:
    return [-bit for bit in word]


def chosen(circuit: Circuit, test: int, then: Word, otherwise: Word) -> Word:
    return [a if a == b else circuit.ite(test, a, b) for a, b in zip(then, otherwise, strict=True)]


def selected(circuit: Circuit, index: Word, table: Mapping[int, Word], default: Word) -> Word:
    """The entry of a table, as a tree of choices. That of a CRC's table is only `xor` gates."""
    if not table or not index:
        return table.get(0, default)
    *rest, top = index
    weight = 1 << len(rest)
    low = {key: word for key, word in table.items() if key < weight and top != TRUE}
    high = {key - weight: word for key, word in table.items() if key >= weight and top != FALSE}
    return chosen(circuit, top, *(selected(circuit, rest, half, default) for half in (high, low)))


def sum_with_carry(circuit: Circuit, a: Word, b: Word, carry: int) -> tuple[Word, int]:
    bits = []
    for x, y in zip(a, b, strict=True):
        differ = circuit.xor(x, y)
        bits.append(circuit.xor(differ, carry))
        carry = circuit.ite(differ, carry, y if abs(y) == TRUE else x)
    return bits, carry


def plus(circuit: Circuit, a: Word, b: Word) -> Word:
    return sum_with_carry(circuit, a, b, FALSE)[0]


def minus(circuit: Circuit, a: Word, b: Word) -> Word:
    return sum_with_carry(circuit, a, inverted(b), TRUE)[0]


def incremented(circuit: Circuit, word: Word, by: int) -> Word:
    return sum_with_carry(circuit, word, constant(0, len(word)), by)[0]


def negated_if(circuit: Circuit, test: int, word: Word) -> Word:
    return incremented(circuit, [circuit.xor(test, bit) for bit in word], test)


def _significant(word: Word) -> Word:
    """A signed word without the copies of its sign."""
    width = len(word)
    while width > 1 and word[width - 1] == word[width - 2]:
        width -= 1
    return word[:width]


def times(circuit: Circuit, a: Word, b: Word) -> Word:
    b, a = sorted((a, b), key=lambda word: sum(bit != FALSE for bit in _significant(word)))
    product, factor = [FALSE] * len(a), _significant(b)
    for shift, bit in enumerate(factor):
        if bit != FALSE:
            combine = minus if shift == len(factor) - 1 else plus  # The sign weighs less than 0.
            row = [circuit.and_(bit, each) for each in a[: len(a) - shift]]
            product[shift:] = combine(circuit, product[shift:], row)
    return product


def divided(circuit: Circuit, a: Word, b: Word) -> tuple[Word, Word]:
    """The signed quotient towards zero, and the remainder. `b` is not zero."""
    dividend, divisor = (negated_if(circuit, w[-1], _significant(w)) for w in (a, b))
    quotient, remainder = list[int](), constant(0, len(divisor))
    for bit in reversed(dividend):
        shifted = [bit, *remainder[:-1]]
        difference, fits = sum_with_carry(circuit, shifted, inverted(divisor), TRUE)
        remainder = chosen(circuit, fits, difference, shifted)
        quotient.insert(0, fits)
    whole, rest = ([*w, *[FALSE] * (len(a) - len(w))] for w in (quotient, remainder))
    return negated_if(circuit, circuit.xor(a[-1], b[-1]), whole), negated_if(circuit, a[-1], rest)


def square_root(circuit: Circuit, word: Word) -> tuple[Word, Word]:
    """The root of an unsigned word, rounded down, and the remainder."""
    root: Word = []
    rest: Word = []
    for position in reversed(range(0, len(word), 2)):
        rest = [*[*word, FALSE][position : position + 2], *rest, FALSE][: len(root) + 3]
        trial = [TRUE, FALSE, *root, FALSE]
        difference, fits = sum_with_carry(circuit, rest, inverted(trial), TRUE)
        root, rest = [fits, *root], chosen(circuit, fits, difference, rest)
    return root, rest


def less(circuit: Circuit, a: Word, b: Word) -> int:
    """Whether one signed word is less than another."""
    width, result = max(len(_significant(a)), len(_significant(b))), FALSE
    for position, (x, y) in enumerate(zip(a[:width], b, strict=False), 1):
        if position == width:
            x, y = y, x
        result = circuit.ite(circuit.xor(x, y), -x if abs(x) == TRUE else y, result)
    return result


def shifted_left(circuit: Circuit, word: Word, count: Word) -> Word:
    return _shifted_down(circuit, word[::-1], count, FALSE)[::-1]


def shifted_right(circuit: Circuit, word: Word, count: Word) -> Word:
    return _shifted_down(circuit, word, count, word[-1])


def _shifted_down(circuit: Circuit, word: Word, count: Word, filler: int) -> Word:
    for position, bit in enumerate(count):
        if bit != FALSE:
            distance = min(1 << position, len(word))
            word = chosen(circuit, bit, [*word[distance:], *[filler] * distance], word)
    return word
