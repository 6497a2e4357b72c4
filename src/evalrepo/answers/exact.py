"""Decimal arithmetic that loses no digit: the default context would round after 28."""

from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal

from evalrepo import limits

# Room for a product of two numbers at the limit, one very large and one very small.
EXACT = Context(prec=8 * limits.NUMBER_DIGITS, Emax=MAX_EMAX, Emin=MIN_EMIN)


def shift(number: Decimal, places: int) -> Decimal:
    """Multiply by a power of ten."""
    return number.scaleb(places, EXACT)


def plain(number: Decimal) -> str:
    """Format a number with every digit, no exponent and no minus sign on zero."""
    return format(number if number else number.copy_abs(), "f")


def brief(number: Decimal) -> str:
    """Format a number as `plain` does, without the zeros that end a fraction."""
    return plain(number.normalize(EXACT))


def bounded(digits: str) -> Decimal | None:
    """Parse a decimal. None if it is no number, not finite, or past the limit on digits."""
    try:
        number = Decimal(digits)
    except ArithmeticError:
        return None
    limit = limits.NUMBER_DIGITS
    if not number.is_finite() or abs(number.adjusted()) > limit:
        return None
    return None if len(digits) > limit and len(number.as_tuple().digits) > limit else number
