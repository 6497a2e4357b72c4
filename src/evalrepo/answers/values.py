"""The numbers, units and readings that parsing, reading and comparing share."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Literal

ValueType = Literal["number", "count", "currency", "percent", "ratio", "date", "text", "table"]
Scale = Literal["thousands", "millions", "billions"]

SCALE_PLACES: dict[Scale | None, int] = {None: 0, "thousands": 3, "millions": 6, "billions": 9}

# Powers of ten, by the lower-case word or suffix.
SCALE_WORDS = {
    word: places
    for places, words in {
        3: "k thousand thousands",
        5: "lakh lakhs",
        6: "m mm mn mln mio million millions",
        7: "crore crores",
        9: "b bn bln billion billions",
        12: "t tn trn trillion trillions",
    }.items()
    for word in words.split()
}

# A sign that several currencies share stands for itself.
SIGNS = {
    "US$": "USD", "CA$": "CAD", "C$": "CAD", "AU$": "AUD", "A$": "AUD", "NZ$": "NZD", "HK$": "HKD",
    "S$": "SGD", "MX$": "MXN", "NT$": "TWD", "R$": "BRL", "CN¥": "CNY", "JP¥": "JPY", "$": "$", "€": "EUR",
    "£": "GBP", "¥": "¥", "￥": "¥", "₹": "INR", "₩": "KRW", "₽": "RUB", "₺": "TRY", "₪": "ILS", "₫": "VND",
    "₴": "UAH", "₦": "NGN", "₱": "PHP", "฿": "THB", "zł": "PLN", "Kč": "CZK", "Rs": "Rs", "Rs.": "Rs",
}  # fmt: skip
_SHARED = {
    "$": "USD CAD AUD NZD HKD SGD TWD MXN ARS CLP COP UYU BRL JMD TTD BSD BBD BMD FJD NAD XCD DOP",
    "¥": "JPY CNY",
    "Rs": "INR PKR LKR",
    "kr": "SEK NOK DKK ISK",
}
_OTHERS = (
    "EUR GBP CHF INR KRW RUB TRY ILS VND UAH NGN PHP THB PLN CZK HUF RON BGN ZAR AED SAR QAR KWD BHD OMR "
    "EGP MAD KES GHS IDR MYR PKR BDT LKR PEN KZT RSD"
)

# Three capitals beside a number are as often MRR or SKU, so only these count as currencies.
CODES = frozenset(" ".join([*_SHARED.values(), _OTHERS]).split())


@dataclass(frozen=True, slots=True)
class Number:
    """A number as somebody wrote it: `$1.2M` has the amount 1200000, and `7%` the amount 7."""

    amount: Decimal
    percent: bool = False
    currency: str | None = None  # a code, or a sign such as `$` that several currencies share
    scaled: bool = False  # it had a scale word, so it cannot also be in the question's scale


Value = Number | date | str


@dataclass(frozen=True, slots=True)
class Asked:
    """The question as the reader sees it. It has no field for the expected value, on purpose."""

    question: str
    type: ValueType
    unit: str | None = None
    scale: Scale | None = None
    locale: str = "en"


@dataclass(frozen=True, slots=True)
class Reading:
    """What an answer commits to. `refusal` is a kind of none that other evidence may not rescue."""

    outcome: Literal["value", "none", "refusal", "ambiguous"]
    value: Value | None = None
    span: tuple[int, int] | None = None
    rivals: tuple[str, ...] = ()  # the words that made it ambiguous


@dataclass(frozen=True, slots=True)
class Trusted:
    """One trusted value, in its own units: points for a percent, millions under `scale: millions`."""

    value: Decimal | date | str
    type: ValueType
    unit: str | None = None
    scale: Scale | None = None
    from_float: bool = False


@dataclass(frozen=True, slots=True)
class Match:
    """The result of comparing a value with the trusted one. Numbers are decimal strings in the trusted units."""

    failure: Literal["wrong_value", "wrong_unit"] | None
    observed: str
    difference: str | None = None  # observed less trusted; days for a date
    relative_difference: str | None = None  # in percent of the trusted value, to three digits


def same_currency(one: str, other: str) -> bool:
    """Whether two codes or signs can mean the same money: `$` and CAD can, USD and CAD cannot."""
    return one == other or one in _SHARED.get(other, "").split() or other in _SHARED.get(one, "").split()
