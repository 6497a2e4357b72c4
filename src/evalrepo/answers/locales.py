"""How a locale writes numbers and dates. Babel has the data, and is loaded only beyond English."""

import re
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from evalrepo.answers.language.vocabulary import MONTHS
from evalrepo.answers.values import SCALE_WORDS

if TYPE_CHECKING:
    from babel import Locale
_MONTHS = {"sept": 9} | {
    name[:length]: number for number, name in enumerate(MONTHS, 1) for length in (3, None)
}
_PERCENT = ("%", "％", "percent", "per cent", "pct", "percentage point", "percentage points", "pp")

# Ten, a hundred and a thousand stand alone or before a scale, as in 5千万. Babel has only the scales.
_PLACES = {"ja": "十百千", "zh": "十百千", "ko": "십백천"}


@dataclass(frozen=True, eq=False)
class Notation:
    """How a locale writes numbers and dates. English words hold in every locale.

    Words are in lower case, with no closing full stop.
    """

    decimal: str
    months: dict[str, int]
    scales: dict[str, int]
    percent: tuple[str, ...]
    day_first: bool | None  # None: plain `en` is written on both sides of the Atlantic
    language: str = "en"


def check_locale(name: str) -> None:
    """Raise ValueError unless answers can be read in that locale."""
    notation(name)


@cache
def notation(name: str) -> Notation:
    if name == "en":
        return Notation(".", _MONTHS, SCALE_WORDS, _PERCENT, None)
    from babel import Locale, UnknownLocaleError
    from babel.numbers import get_decimal_symbol
    from babel.units import format_unit

    try:
        locale = Locale.parse(name.replace("-", "_"))
    except (UnknownLocaleError, ValueError):
        raise ValueError(f"unknown locale {name!r}") from None
    percent = (_word(format_unit(count, "concentr-percent", "long", locale=locale)) for count in (1, 2, 5))
    short_date = locale.date_formats["short"].pattern
    return Notation(
        decimal="," if get_decimal_symbol(locale) == "," else ".",
        months=_MONTHS | _months(locale),
        scales=SCALE_WORDS | _scales(locale),
        percent=(*_PERCENT, *filter(None, percent)),
        day_first=short_date.find("d") < short_date.find("M"),
        language=locale.language,
    )


def _months(locale: "Locale") -> dict[str, int]:
    return {
        name.lower().removeprefix("de ").removeprefix("d’").rstrip("."): number
        for context in ("format", "stand-alone")
        for width in ("wide", "abbreviated")
        for number, name in locale.months[context][width].items()
        if not name[0].isdigit()
    }


def _scales(locale: "Locale") -> dict[str, int]:
    """The power of ten for each scale word: `00 Mio.` for 10000000 says that `mio` is six."""
    scales = {
        word: len(magnitude) - form.pattern.count("0")
        for length in ("short", "long")
        for forms in locale.compact_decimal_formats[length].values()
        for magnitude, form in forms.items()
        if form.pattern.startswith("0") and ";" not in form.pattern and (word := _word(form.pattern))
    }
    return scales | {
        place + word: places + more
        for word, places in (scales | {"": 0}).items()
        for more, place in enumerate(_PLACES.get(locale.language, ""), 1)
    }


def _word(pattern: str) -> str:
    return " ".join(re.sub(r"[\d'\u200e\u200f]", "", pattern).lower().split()).rstrip(".")
