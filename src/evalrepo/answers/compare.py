"""Hold one observed value against the trusted one, within a tolerance."""

import unicodedata
from dataclasses import dataclass
from datetime import date
from decimal import Context, Decimal

from evalrepo.answers.exact import EXACT, brief, plain, shift
from evalrepo.answers.values import SCALE_PLACES, Match, Number, Trusted, Value, same_currency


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


FLOAT_NOISE = Decimal("1e-12")
_THREE_DIGITS = Context(prec=3)


def compare(observed: Value, trusted: Trusted, tolerance: Tolerance) -> Match:
    """Compare a value with the trusted one. Only numbers get the tolerance: dates and text must be equal."""
    expected = trusted.value
    if isinstance(observed, Number) and isinstance(expected, Decimal):
        return _compare_numbers(observed, expected, trusted, tolerance)
    if isinstance(observed, date) and isinstance(expected, date):
        days = (observed - expected).days
        return Match("wrong_value" if days else None, observed.isoformat(), str(days))
    shown = plain(observed.amount) if isinstance(observed, Number) else str(observed)
    same = isinstance(expected, str) and folded(shown) == folded(expected)
    return Match(None if same else "wrong_value", shown)


def _compare_numbers(observed: Number, expected: Decimal, trusted: Trusted, tolerance: Tolerance) -> Match:
    amount = min(
        in_trusted_units(observed, trusted),
        key=lambda each: (not tolerance.allows(each, expected), _orders_apart(each, expected)),
    )
    if wrong_unit(observed, trusted):
        return Match("wrong_unit", plain(amount))
    difference = EXACT.subtract(amount, expected)
    noise = EXACT.multiply(FLOAT_NOISE, expected.copy_abs()) if trusted.from_float else Decimal(0)
    if difference.copy_abs() < noise:
        difference = Decimal(0)
    # The noise also moves the tolerance's edge, which has to stay inside.
    nearest = EXACT.subtract(amount, noise.copy_sign(difference))
    allowed = not difference or tolerance.allows(nearest, expected)
    relative = _THREE_DIGITS.divide(shift(difference, 2), expected.copy_abs()) if expected else None
    return Match(
        None if allowed else "wrong_value",
        plain(amount),
        brief(difference),
        None if relative is None else brief(relative),
    )


def in_trusted_units(observed: Number, trusted: Trusted) -> list[Decimal]:
    """The amounts that a number may mean. Under a scale, a bare one is in that scale or written in full."""
    if observed.percent:
        return [shift(observed.amount, -2) if trusted.type == "ratio" else observed.amount]
    if trusted.scale is None:
        return [observed.amount]
    in_scale = shift(observed.amount, -SCALE_PLACES[trusted.scale]).normalize(EXACT)
    return [in_scale] if observed.scaled else [observed.amount, in_scale]


def _orders_apart(one: Decimal, other: Decimal) -> int:
    return abs(one.adjusted() - other.adjusted())


def wrong_unit(observed: Number, trusted: Trusted) -> bool:
    """Whether the number's percent sign or currency contradicts the trusted value."""
    if observed.percent:
        return trusted.type in ("count", "currency") or bool(trusted.unit or trusted.scale)
    if observed.currency is None:
        return False
    if trusted.type in ("percent", "ratio", "count"):
        return True
    return trusted.unit is not None and not same_currency(observed.currency, trusted.unit)


def folded(text: str) -> str:
    """Normalise text for comparing: case, spacing, accents' encoding and a closing full stop."""
    return " ".join(unicodedata.normalize("NFC", text.casefold()).split()).removesuffix(".")
