"""How far an answer may be from the trusted value."""

from dataclasses import dataclass
from decimal import Decimal

from evalrepo.answers.exact import EXACT, brief, shift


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
