"""What the text of a table's cell means: a number, a category, or nothing."""

import math
import re
import unicodedata

#: Cells that hold nothing, in any column.
_BLANK = {"", "?", "#n/a", "<na>", "\\n"}
#: These often stand for nothing, but also for North America, sodium or a province of Thailand.
_WORDS_FOR_NOTHING = {"na", "n/a", "nan", "null"}
NO_NUMBER = {"none", "nil", "-", "--", "\u2013", "\u2014", ".", "n.a.", "missing"}
NO_NUMBER |= _BLANK | _WORDS_FOR_NOTHING
_ERRORS = re.compile(r"#(div/0!|value!|ref!|num!|name\?|null!)")
_DRESSING = re.compile(r"^'|^=\"|\"$|\s*[$€£¥₹]\s*|^(?:usd|eur|gbp|chf) | (?:usd|eur|gbp|chf)$")
_SPELLINGS = {
    mark: re.compile(
        rf"(?:[1-9]\d{{0,2}}(?:(?:[{other} '\u2019\u202f\u2009]\d{{3}})+|(?:,\d\d)+,\d{{3}})|\d*)"
        rf"(?:[{mark}]\d*)?(?:e[-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


def is_no_number(cell: str) -> bool:
    return cell.lower() in NO_NUMBER or bool(_ERRORS.fullmatch(cell.lower()))


def parse(cell: str, mark: str) -> float | None:
    """NaN for a missing value, and None for a cell that is no number with this decimal mark."""
    if is_no_number(cell):
        return math.nan
    text = _DRESSING.sub("", cell.lower().replace("\u2212", "-"))
    text = re.sub(r"^\((.*?)\s*%\)$", r"(\1)%", text)
    exponent, text = ("e-2", text[:-1].rstrip()) if text.endswith("%") else ("", text)
    sign = "-" if text[:1] == "-" or text[-1:] == "-" or text[:1] + text[-1:] == "()" else ""
    text = re.sub(r"^[-+](.*)$|^\((.*)\)$|^(.*)-$", r"\1\2\3", text)
    if not _SPELLINGS[mark].fullmatch(text):
        return None
    try:
        value = float(sign + re.sub(rf"[^\de+\-{mark}]", "", text).replace(",", ".") + exponent)
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def is_number(cell: str) -> bool:
    """With either decimal mark. A missing value is none."""
    return not is_no_number(cell) and any(parse(cell, mark) is not None for mark in ".,")


def clean(cell: str) -> str:
    if cell.isascii():
        return cell.strip()
    return unicodedata.normalize("NFC", cell).replace("\xa0", " ").strip("\ufeff\u200b").strip()


def key_of(name: str) -> str:
    """What makes names one column's. Letter case, and spaces or underscores, do not matter."""
    return re.sub(r"[\s_]+", " ", clean(name).casefold())


def label_key(cell: str) -> str | None:
    """What makes cells one category, or None if it is blank.

    Yes and YES are one, but in codes as short as Aa and aa the case is the meaning.
    """
    text = unicodedata.normalize("NFKC", cell).rstrip(".\0") or cell
    folded = text.casefold()
    return None if folded in _BLANK else folded if len(text) > 2 or folded == "no" else text


def may_be_missing(cell: str) -> bool:
    """Whether it is blank, or a word such as NA, which is missing unless it is a known category."""
    key = label_key(cell)
    return key is None or key.casefold() in _WORDS_FOR_NOTHING


def without_unit(cell: str, unit: str | None) -> str:
    """The number of a cell such as 166 g, if that is its unit. Any other cell stays as it is."""
    number = cell.removesuffix(unit or "").rstrip()
    return number if number[-1:].isdigit() else cell
