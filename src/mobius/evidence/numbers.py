"""The quantities in a text, however they are written."""

import re
import unicodedata
from decimal import Decimal
from typing import NamedTuple

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
_WORDS = {word: n for n, word in enumerate(_SMALL.split())} | {w: n * 10 for n, w in enumerate(_TENS.split(), 2)}
_LOOSE = {word: n for n, word in enumerate(_ORDINALS.split(), 1)} | {"once": 1, "twice": 2, "single": 1, "both": 2}
_SCALES = {"hundred": 2, "thousand": 3, "k": 3, "million": 6, "billion": 9, "bn": 9, "trillion": 12}
_UNIT_NAMES = """ms,millisecond s,sec,second min,minute h,hr,hour day week month year byte kb,kib,kilobyte
mb,mib,megabyte gb,gib,gigabyte tb,tib,terabyte mcg,μg,microgram mg,milligram g,gram kg,kilogram lb,pound ml,millilitre
l,litre,liter mm cm metre,meter km,kilometre,kilometer mile ft,feet,foot inch,inche %,percent °c,celsius °f,fahrenheit
usd,dollar eur,euro"""
_UNITS = {name: names.split(",")[0] for names in _UNIT_NAMES.split() for name in names.split(",")}

_NUMBER = re.compile(
    r"(?:(?P<digits>(?:(?<![\w)%-])(?<!\d )-)?(?:\d{1,3}(?:[,_]\d{3})+(?!\d)|\d+)(?:\.\d+)*)"
    rf"|\b(?P<word>{'|'.join(_WORDS | _LOOSE)})(?:(?<=ty)[- ](?P<ones>{'|'.join(_SMALL.split()[1:10])}))?\b)"
    rf"(?: ?(?P<scale>{'|'.join(_SCALES)})\b)?(?:[ -]?(?P<unit>{'|'.join(_UNITS)})s?(?!\w))?"
)
_ABOVE = re.compile(r"(?<!no )(?<!not )\b(?:more than|over|above)[ $€£]+\Z")
_BELOW = re.compile(r"(?<!no )(?<!not )\b(?:less than|fewer than|under|below)[ $€£]+\Z")


class Quantity(NamedTuple):
    value: str
    unit: str
    written: str
    after: str
    """The word before it, which often says what is counted."""
    exact: bool
    """False for words such as "one" and "first", which are often no number at all."""
    side: int
    """1 after "more than", -1 after "less than", and otherwise 0."""


def quantities(text: str) -> list[Quantity]:
    text = " ".join(unicodedata.normalize("NFKC", text).lower().replace("−", "-").split())
    return [_quantity(found) for found in _NUMBER.finditer(text)]


def is_met(bound: Quantity, given: list[Quantity]) -> bool:
    """Whether it is a bound, as in "over 5 km", that every figure given in that unit keeps."""
    figures = [other.value for other in given if other.unit == bound.unit and other.exact]
    if not bound.side or not figures or any(value.count(".") > 1 for value in (bound.value, *figures)):
        return False
    return all(Decimal(value).compare(Decimal(bound.value)) == bound.side for value in figures)


def _quantity(found: re.Match[str]) -> Quantity:
    if word := found["word"]:
        value = str((_WORDS | _LOOSE)[word] + _WORDS.get(found["ones"], 0))
    else:
        value = re.sub(r"[,_]|^0+(?=\d)", "", found["digits"])
    if found["scale"] and value.count(".") < 2:
        value = f"{Decimal(value).scaleb(_SCALES[found['scale']]):f}"
    if value.count(".") == 1:  # 3.10 stays: as a version it is not 3.1
        value = re.sub(r"\.0+\Z", "", value)
    before = found.string[max(found.start() - 30, 0) : found.start()]
    side = bool(_ABOVE.search(before)) - bool(_BELOW.search(before))
    exact = word not in _LOOSE and (word != "one" or bool(found["scale"] or found["unit"]))
    return Quantity(value, _UNITS.get(found["unit"], ""), found[0], "".join(before.split()[-1:]), exact, side)
