"""What the functions of the C library do to the process that runs a unit."""

import re

EXITS = ("exit", "_exit", "_Exit", "quick_exit")
"""A test has a stub for each that it expects, and ends there."""
_REPLACED = re.compile(
    r"""(?x) (m|c|re)alloc | free | strn?dup | abort | __assert_fail | atexit | memcmp | strstr
    | strn?(case)?cmp | time | clock(_gettime)? | get(env|timeofday) | rand(om)? | (u|nano)?sleep"""
)
"""The server has its own version of these."""
_PURE = re.compile(
    r"""(?x) mem(cpy|move|set|r?chr) | bzero | bcopy | st[rp]n?(cpy|cat) | strn?len | strr?chr
    | strc?spn | strpbrk | strto(u?ll?|[dfu]|ld|[iu]max) | ato(f|i|ll?) | l{0,2}(abs|div)
    | isw?(alnum|alpha|ascii|blank|cntrl|x?digit|graph|lower|print|punct|space|upper)
    | tow?(lower|upper) | __ctype_\w+ | __errno_location | localeconv | qsort | bsearch
    | (hton|ntoh)[ls] | ffsl{0,2} | v?sn?printf | v?sscanf | strerror | difftime | strtok_r
    | ( a?(sin|cos|tan)h? | atan2 | exp(2|m1)? | log(2|10|1p|b)? | pow | sqrt | cbrt | hypot
      | fabs | floor | ceil | trunc | l{0,2}(round|rint) | nearbyint | fm(od|in|ax|a) | remainder
      | fdim | frexp | ldexp | modf | scalbn | copysign | nextafter | nan | erfc?
      | [lt]gamma | ilogb | _*(isnan|isinf|finite|signbit|fpclassify) )[fl]?
    | _*(sig)?(set|long)jmp | alloca | __(builtin|sync|atomic)_\w+"""
)
_OUTPUT = re.compile(r"v?f?printf|f?put[sc]|putchar|fwrite|fflush|perror|srand(om)?")


def is_pure(name: str) -> bool:
    """Whether a function touches only what it is given, so that nothing need stand before it."""
    return bool(_PURE.fullmatch(name))


def is_restorable(name: str) -> bool:
    """Whether the same process can go on to another run after a call of this function."""
    return any(pattern.fullmatch(name) for pattern in (_REPLACED, _PURE, _OUTPUT))
