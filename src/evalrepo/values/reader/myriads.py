"""Chinese, Japanese and Korean write one number in several parts, each with its scale: `3億5000万`."""

import re
from decimal import Decimal

from evalrepo.values.exact import EXACT, shift
from evalrepo.values.locales import Notation
from evalrepo.values.reader.mention import Mention
from evalrepo.values.types import Number

# Ten, a hundred and a thousand also start words and units: 千葉 is a place, and 25千克 is 25 kg.
NO_SCALE = "千[克瓦卡焦帕伏赫升葉]|千米(?!ドル)|千字[节節]|十分|百貨|[百千]分[点點比之]|천안|백화점"
# After a space they may start any word, unless a scale, a currency or a counter follows.
_DOUBTFUL_SCALE = re.compile(
    r"(?<=\s)[十百千십백천](?![万萬億亿円元美港欧歐人名台件株个個次户戶社枚吨ァ-ヶ만억원명개건대주톤]|米ドル|달러)[^\W\d]"
)
_KOREAN_GAP = re.compile(r"(?<=[십백천만억조])[^\S\n]{1,2}(?=\d)(?!\d++(?:[년월일]|분기|\s?회계))")
_MYRIAD = 10_000


def is_doubtful_scale(text: str, at: int) -> bool:
    return bool(_DOUBTFUL_SCALE.match(text, at))


def continues(text: str, at: int, notation: Notation) -> bool:
    """Whether digits follow a scale with no gap."""
    return text[at : at + 1].isdecimal() and not text[at - 1].isascii() and text[at - 1] in notation.scales


def is_one_number(text: str, left: Mention, right: Mention, notation: Notation) -> bool:
    if left.end == right.start:
        return continues(text, right.start, notation)
    if notation.language != "ko" or (isinstance(right.value, Number) and right.value.percent):
        return False
    gap = _KOREAN_GAP.match(text, left.end)
    return gap is not None and gap.end() == right.start


def compound(left: Mention, right: Mention, notation: Notation) -> Number | None:
    """Parts that do not fit together have no certain reading."""
    high, low = left.value, right.value
    if not isinstance(high, Number) or not isinstance(low, Number):
        return None
    last_place = shift(Decimal(1), int(high.amount.as_tuple().exponent))
    if not high.scaled or low.percent or not 0 < low.amount < last_place:
        return None
    # Speech drops the last scale: 1억 2천 may be 120 million, and 1万5 15,000. In Chinese, even before a currency.
    shortened = low.amount < _MYRIAD < last_place or low.amount < 10 < last_place
    if shortened and (notation.language == "zh" or not low.currency):
        return None
    amount = EXACT.add(high.amount, low.amount.copy_sign(high.amount))
    return Number(amount, False, high.currency or low.currency, True)
