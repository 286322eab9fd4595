def triangle(a, b, c):
    if a <= 0 or b <= 0 or c <= 0:
        return 0
    if a + b <= c or a + c <= b or b + c <= a:
        return 0
    if a == b and b == c:
        return 3
    if a == b or b == c or a == c:
        return 2
    return 1


def main():
    n = 0
    for _ in range(80):
        for a in range(-1, 45):
            for b in range(-1, 45):
                for c in range(-1, 45):
                    n += triangle(a, b, c)
    return n


print(main())
