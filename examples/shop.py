"""The calls at the end take every branch, and still leave conditions and paths untested."""


def release(paid, credit, in_stock):
    if (paid or credit) and in_stock:
        return "ship"
    return "hold"


def fee(member, late):
    total = 10
    if member:
        total -= 2
    if late:
        total += 5
    return total


if __name__ == "__main__":
    print(release(True, False, True), release(False, True, False))
    print(fee(True, True), fee(False, False))
