"""Hides from clang the keywords that only a vendor's compiler knows. Every offset is kept."""

import re
from collections.abc import Sequence

_PLAIN = """
    __far __near __huge __tiny __far24 _far _near _huge __based __eeprom __flash __flash1 __flash2
    __flash3 __flash4 __flash5 __memx __farflash __hugeflash __generic __io __ext_io __saddr
    __data __idata __pdata __xdata __code __data16 __data20 __data24 __data32 __rom __ram
    __eds__ __psv__ __prog__ __pack_upper_byte __persistent __no_init __root __ramfunc __weak
    __packed __monitor __task __noreturn __intrinsic __nested __irq __fiq __arm __thumb __interwork
    __stackless __absolute __big_endian __little_endian __ro_placement __callt __cregister
    __critical __reentrant __naked __banked __nonbanked __wparam __shadowregs __smallc __trap
    __z88dk_fastcall __z88dk_callee __value_in_regs __pure __softfp __evenaccess __bank0 __bank1
"""
_WITH_ARGUMENTS = """
    __interrupt __at __using __sdcccall __preserves_regs __section __bank __swi __svc __align
    __declspec
"""
_TYPES = {
    "__bit": "_Bool",
    "__sbit": "_Bool",
    "__sfr": "char",
    "__sfr16": "short",
    "__sfr32": "long",
    "__int24": "long",
    "__uint24": "unsigned",
    "__int20": " ",
    "__int40_t": "long long",
    "_Float32": "float",
    "_Float32x": "double",
    "_Float64": "double",
    "_Float64x": "double",
    "_Float128": "double",
    "__float80": "double",
    "_Decimal32": "float",
    "_Decimal64": "double",
    "_Decimal128": "double",
}
"""A type that clang has in its place. If the size matters, the real compiler finds that out."""
MACROS = ("-D_Shared=volatile", "-D_Volatl(type)=volatile __typeof__(type)")
"""What clang needs for the text. Each name is as long as `_Atomic`, for which it stands."""
_LITERAL_OR_DIRECTIVE = r"""^[ \t]*\#.*|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
_PARENTHESES = r"\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"
_ADDRESS = rf"""(?:{_PARENTHESES}|\d\w*|"[^"\n]*")"""
_MOVED_BACK = re.compile(r"(?m)(^|[;{}:)])([ \t]*)(\0(?:[\0\s]|^#.*)*+)([A-Za-z_]\w*)")


def without_vendor_keywords(text: str, more: Sequence[str] = ()) -> str:
    """The text as clang can parse it. In `more`, a keyword that takes arguments is `NAME()`."""
    plain = [*_PLAIN.split(), *(name for name in more if not name.endswith("()"))]
    called = [*_WITH_ARGUMENTS.split(), *(name[:-2] for name in more if name.endswith("()"))]
    pattern = (
        rf"(?m)(?P<kept>{_LITERAL_OR_DIRECTIVE})"
        r"|(?P<assembly>\b__asm\b(?!\s*(?:\(|volatile|goto|inline|__))(?s:.*?)\b__endasm\b)"
        r"|(?P<atomic>\b_Atomic\b)(?P<of_type>(?=\s*\())?"
        rf"|\b(?P<type>{'|'.join(_TYPES)})\b"
        rf"|\b(?:{'|'.join(map(re.escape, called))})\b(?:\s*{_ADDRESS})?"
        rf"|\b(?:{'|'.join(map(re.escape, plain))})\b"
        rf"|@[ \t]*(?:{_ADDRESS}|\w+)"
    )
    # A statement must still start where it did, or its probe would part a keyword from it.
    marked = re.sub(pattern, _replacement, text)
    return _MOVED_BACK.sub(r"\1\2\4\3", marked).replace("\0", " ")


def _replacement(match: re.Match[str]) -> str:
    """What stands for a match, with a NUL for each character that is hidden."""
    if match["kept"]:
        return match[0]
    if match["type"]:
        return _TYPES[match[0]].ljust(len(match[0]))
    if match["atomic"]:  # Clang refuses such a type to the built-ins of GCC's <stdatomic.h>.
        return "_Shared" if match["of_type"] is None else "_Volatl"
    if match["assembly"]:
        return '__asm(""'.ljust(len(match[0]) - 1) + ")"
    return re.sub(".", "\0", match[0])
