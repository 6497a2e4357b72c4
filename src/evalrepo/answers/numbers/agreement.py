"""Whether two numbers in one answer say the same."""

from decimal import Decimal

from evalrepo.answers.exact import EXACT, shift
from evalrepo.answers.values import Number, same_currency


def alike(one: Number | None, other: Number | None) -> bool:
    """Whether both could answer the same question: dollars and a percent could not."""
    if not isinstance(one, Number) or not isinstance(other, Number):
        return True
    if one.currency and other.currency:
        return same_currency(one.currency, other.currency)
    return one.percent == other.percent


def agree(one: Number | None, other: Number | None, scale_places: int = 0) -> bool:
    """Whether they are equal, or one is the other rounded, as `$48.2K` is `$48,213`."""
    if not isinstance(one, Number) or not isinstance(other, Number):
        return False
    if one.currency and other.currency and not same_currency(one.currency, other.currency):
        return False
    first, second = one.amount, other.amount
    if one.percent != other.percent:
        first, second = (shift(first, -2), second) if one.percent else (first, shift(second, -2))
    elif scale_places and one.scaled != other.scaled:
        bare, scaled = (second, first) if one.scaled else (first, second)
        if _rounds_to(shift(bare, scale_places), scaled):
            return True
    return _rounds_to(first, second)


def digits(number: Number) -> int:
    """How many digits were written."""
    return len(number.amount.as_tuple().digits)


def _rounds_to(one: Decimal, other: Decimal) -> bool:
    last_place = max(each.adjusted() - len(each.as_tuple().digits) + 1 for each in (one, other))
    return EXACT.subtract(one, other).copy_abs() <= shift(Decimal(5), last_place - 1)
