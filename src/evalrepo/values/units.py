"""How currencies and scales are written."""

from evalrepo.values.types import Scale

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
