"""Rewrites the usual ways to write a range, such as `0-250` and `[0, 250]`, as `0..250`."""

import re
from dataclasses import replace

from casewright.core.diagnostics import SourceText, refusal
from casewright.core.syntax.tokens import fold_lookalikes

_NUMBER = (
    r"[-+]?\s*(?:0[xX][0-9a-fA-F]+|(?:[0-9][0-9_]*(?:{}[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
)
_ENDS = r"(?P<low>{0})\s*(?:{1})\s*(?P<high>{0})"
# In `0,5 - 1,5` the commas are decimal, but that in `1,000` could be either.
_WITH_COMMAS = _NUMBER.format(r"(?:\.|,(?![0-9]{3}\b))")
_BETWEEN = r"-|to|through|~|〜|…|\.{2,3}"
_BRACKETED = r"(?P<open>[\[(])\s*{}\s*(?P<close>[\])])"
_FORMS = [
    re.compile(
        rf"(?i)(?P<type>\s*(?:(?!from\b)[a-z]\w*\b\s*)?){form}(?P<step>\s+step\b.*|\s*)", re.DOTALL
    )
    for form in (
        _BRACKETED.format(_ENDS.format(_NUMBER.format(r"\."), ",")),
        _BRACKETED.format(_ENDS.format(_WITH_COMMAS, f";|{_BETWEEN}")),
        r"(?:from\s+)?" + _ENDS.format(_WITH_COMMAS, _BETWEEN),
        rf"(?:±|\+/-)\s*(?P<high>{_WITH_COMMAS})",
    )
]
_PLAIN = re.compile(r"[^\[(,]*(?<!\.)\.\.(?!\.)[^,]*")
_LONGEST = 200


def _match(text: str) -> re.Match[str] | None:
    text = fold_lookalikes(text) if len(text.strip()) <= _LONGEST else ""
    return next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)


def is_range(text: str) -> bool:
    """Whether `text` is a range and nothing else."""
    return (match := _match(text)) is not None and not match["type"].strip()


def with_plain_range(source: SourceText) -> SourceText:
    """The text of a type with its range written `low..high`. Any other text is left as it is."""
    if not (match := _match(source.text)) or _PLAIN.fullmatch(source.text):
        return source
    parts = match.groupdict()
    ends = parts.get("low", f"-{parts['high']}"), parts["high"]
    low, high = (end.replace(",", ".") for end in ends)
    # Round brackets leave an end out, unless they only enclose a range, as in `int (0-250)`.
    brackets = parts.get("open", "[") + parts.get("close", "]")
    between = match.string[match.end("low") : match.start("high")] if "low" in parts else ""
    if brackets in ("[)", "(]") or (brackets == "()" and between.strip() in (",", ";")):
        hint = f"write {low}..{high}, and leave a value out with an assumption"
        raise refusal("declaration", "a range cannot have an open end", source.place, hint)
    return replace(source, text=f"{parts['type']} {low}..{high}{parts['step']}".removeprefix(" "))
