"""The words that parsing, reading and comparing share."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Literal

ValueType = Literal["number", "count", "currency", "percent", "ratio", "date", "text", "table"]
Scale = Literal["thousands", "millions", "billions"]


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
    """All that the reader may know. It has no room for the expected value, on purpose."""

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
    """How an observed value stands to a trusted one. Numbers are decimal strings in the trusted units."""

    failure: Literal["wrong_value", "wrong_unit"] | None
    observed: str
    difference: str | None = None  # observed less trusted; days for a date
    relative_difference: str | None = None  # in percent of the trusted value, to three digits
