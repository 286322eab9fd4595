def scan(text):
    words = nums = depth = 0
    quoted = inword = False
    for ch in text:
        if ch == '"':
            quoted = not quoted
        elif quoted:
            continue
        elif "a" <= ch <= "z" or ch == "_" or (inword and "0" <= ch <= "9"):
            if not inword:
                words += 1
            inword = True
        else:
            inword = False
            if ch >= "0" and ch <= "9":
                nums += 1
            elif ch == "(" or ch == "[":
                depth += 1
            elif (ch == ")" or ch == "]") and depth > 0:
                depth -= 1
    return words + nums + depth


def main():
    return scan('foo_1(bar[12], "a (b)") + x9 * 345 ' * 400000)


print(main())
