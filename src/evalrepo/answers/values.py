"""The values that parsing, reading and comparing share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Literal

from evalrepo.answers.exact import EXACT, brief, shift
from evalrepo.answers.table import CellKind, Table, TableDifference

ValueType = Literal[
    "number", "count", "currency", "percent", "ratio", "date", "text", "boolean", "list", "table", "values"
]
NUMBER_TYPES: tuple[ValueType, ...] = ("number", "count", "currency", "percent", "ratio")
Scale = Literal["thousands", "millions", "billions"]


@dataclass(frozen=True, slots=True)
class Tolerance:
    """A relative and an absolute bound. Either suffices, and both include their edge."""

    relative: Decimal = Decimal(0)  # a fraction of the trusted value: 3% is 0.03
    absolute: Decimal = Decimal(0)  # in the trusted value's own units

    def allows(self, observed: Decimal, expected: Decimal) -> bool:
        distance = EXACT.subtract(observed, expected).copy_abs()
        return distance <= max(self.absolute, EXACT.multiply(self.relative, expected.copy_abs()))

    def __str__(self) -> str:
        bounds = []
        if self.relative:
            bounds.append(f"{brief(shift(self.relative, 2))}%")
        if self.absolute:
            bounds.append(f"±{brief(self.absolute)}")
        return " or ".join(bounds) or "exact"


EXACTLY = Tolerance()
DEFAULT_TOLERANCE = Tolerance(relative=Decimal("0.03"))  # for a quantity; a label or a count is exact


@dataclass(frozen=True, slots=True)
class Number:
    """A number as somebody wrote it: `$1.2M` has the amount 1200000, and `7%` the amount 7."""

    amount: Decimal
    percent: bool = False
    currency: str | None = None  # a code, or a sign such as `$` that several currencies share
    scaled: bool = False  # it had a scale word, so it cannot also be in the question's scale


class UnreadableValue(ValueError):
    """A trusted answer that cannot be used as it stands. The caller knows where it came from."""

    def __init__(self, message: str, fix: str | None = None) -> None:
        super().__init__(message)
        self.fix = fix


@dataclass(frozen=True, slots=True)
class QueryFacts:
    """What a trusted query tells beyond its rows. Columns are named by their places."""

    counts: frozenset[int] = frozenset()  # those that come from `count`
    grouped: frozenset[int] = frozenset()  # those that it groups by
    sorted_by: tuple[int, ...] | None = None


@dataclass(frozen=True, slots=True)
class Given:
    """A trusted answer before it is parsed: its cells, and what the question's file says about them."""

    rows: Table  # a single value is one cell. Cells that were typed have no kinds
    type: ValueType | None = None
    unit: str | None = None
    scale: Scale | None = None
    tolerance: Tolerance | None = None  # None where nobody wrote one
    question: str = ""
    locale: str = "en"
    several: bool = False  # it was typed as a list
    also: tuple[str, ...] = ()
    among: tuple[str, ...] = ()  # as written, and the other values of the query's column
    ordered: bool = False
    keys: tuple[str, ...] | None = None
    tied: Table | None = None  # further rows that tie with the last one at the query's LIMIT
    ranks: tuple[
        int, ...
    ] = ()  # under a LIMIT, each row's rank, even if the sort's keys are not among the columns
    figures: "Mapping[str, Given]" = field(default_factory=dict)  # under `values`
    suite: bool = False  # Dot's rules apply
    query: Callable[[], QueryFacts] = QueryFacts  # a function, since parsing SQL is slow

    @property
    def kind(self) -> CellKind | None:
        """What the query's first column holds. None for a value that was typed."""
        return self.rows.kinds[0] if self.rows.kinds else None

    @property
    def cell(self) -> str:
        """The only cell. Raises where a query gave anything else."""
        if len(self.rows.rows) != 1 or len(self.rows.columns) != 1:
            fix = "Make it return one, or add `type: table` or `type: list` to compare rows."
            raise UnreadableValue(f"it holds {self.rows.shape}, not one value", fix)
        if (cell := self.rows.rows[0][0]) is None:
            raise UnreadableValue("it is NULL", "Check its filters, or use coalesce(..., 0) to mean zero.")
        return cell


@dataclass(frozen=True, slots=True)
class Asked:
    """All that a reader may know. Nothing in it tells which value is the trusted one."""

    question: str
    type: ValueType
    unit: str | None = None
    scale: Scale | None = None
    locale: str = "en"
    names: tuple[str, ...] = ()  # names that may be mentioned, right and wrong ones alike, sorted
    detail: Any = None  # the type's own, such as a date's grain or a table's headings. It must be hashable


@dataclass(frozen=True, slots=True)
class Trusted:
    """A trusted answer. A number is in its own units: points for a percent, millions under `scale: millions`."""

    value: Any  # of the type's own making
    shown: str  # for reports
    asked: Asked
    tolerance: Tolerance = EXACTLY
    from_float: bool = False
    rules: Any = None  # what else the type's `compare` needs, such as other accepted names

    @property
    def type(self) -> ValueType:
        return self.asked.type

    @property
    def unit(self) -> str | None:
        return self.asked.unit

    @property
    def scale(self) -> Scale | None:
        return self.asked.scale


@dataclass(frozen=True, slots=True)
class Reading:
    """What an answer commits to.

    Only `value` is sure. `none` and `unsure` send the ladder down a rung: the reader found nothing, or cannot
    tell which candidate is meant. `ambiguous` and `refusal` are the answer's own: it offers several, or declines.
    """

    outcome: Literal["value", "none", "unsure", "ambiguous", "refusal"]
    value: Any = None
    span: tuple[int, int] | None = None  # of the words that it was read from
    rivals: tuple[str, ...] = ()  # the words that made it unsure or ambiguous


NOTHING = Reading("none")


@dataclass(frozen=True, slots=True)
class Match:
    """How what was read stands to the trusted answer. Numbers are decimal strings in the trusted units."""

    failure: str | None
    observed: str
    difference: str | None = None  # observed less trusted; days for a date
    relative_difference: str | None = None  # in percent of the trusted value, to three digits
    message: str | None = None
    table: TableDifference | None = None
    partial: bool = False  # it fails only by saying less, as a summary beside the full rows does


def contradiction(one: str, other: str) -> UnreadableValue:
    return UnreadableValue(f"{one} does not go with {other}", "Change or remove one of the two.")


def refuse_units(given: Given, what: str) -> None:
    """Raise if a trusted answer that is no number has a `unit` or a `scale`."""
    for key, value in (("unit", given.unit), ("scale", given.scale)):
        if value:
            raise contradiction(f"the {what} {quoted(given.cell)}", f"`{key}: {value}`")


def quoted(words: str) -> str:
    return repr(words if len(words) <= 40 else words[:40] + "…")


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


def same_currency(one: str, other: str) -> bool:
    """Whether two codes or signs can mean the same money: `$` and CAD can, USD and CAD cannot."""
    return one == other or one in _SHARED.get(other, "").split() or other in _SHARED.get(one, "").split()
