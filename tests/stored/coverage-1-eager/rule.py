import sys


def rule(a, b):
    if any([a, b]):
        return 1
    return 0


def main(a):
    if a:
        if a > 1:
            sys.exit(1)
        if a < -2:
            sys.exit(2)
        if a < -3:
            sys.exit(3)
        if a < -4:
            sys.exit(4)
        if a < -5:
            sys.exit(5)
        if a < -6:
            sys.exit(6)
        if a < -7:
            sys.exit(7)
    if a > 9:
        return 1
    return 0


rule(1, 0), rule(0, 0), main(1)
