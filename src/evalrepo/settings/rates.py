"""Tolerances and pass rates, as people write them."""

import re
from decimal import Decimal
from typing import Annotated, Any, Final, Literal

from pydantic import PlainSerializer, PlainValidator, WithJsonSchema
from pydantic_core import PydanticCustomError

from evalrepo.answers.exact import brief
from evalrepo.answers.values import Tolerance
from evalrepo.errors import EvalrepoError
from evalrepo.names import did_you_mean
from evalrepo.yamlfile.model import invalid, unknown_key

BASELINE: Final = "baseline"  # a gate's rate that means no worse than the baseline
LeastRate = Decimal | Literal["baseline"]

_AMOUNT = re.compile(r"\s*((?:[0-9]{1,30}\.?|[0-9]{0,30}\.[0-9]{1,30})(?:[eE][-+]?[0-9]{1,2})?)\s*(%?)\s*")
_SPELLINGS = "Write 3%, 0 for exact, or {absolute: 0.5}."
_PERCENT = {"type": "string", "pattern": r"^\s*([0-9.]+\s*%|0)\s*$"}
_RELATIVE = {"anyOf": [_PERCENT, {"const": 0}]}
_BOTH = {
    "type": "object",
    "properties": {"relative": _RELATIVE, "absolute": {"type": ["number", "string"]}},
    "additionalProperties": False,
}


def _amount(value: Any, what: str, fix: str) -> tuple[Decimal, bool]:
    if isinstance(value, dict | list) or not (match := _AMOUNT.fullmatch(str(value))):
        raise invalid(f"{str(value)[:80]!r} is not {what}", fix)
    return Decimal(match[1]), bool(match[2])


def _relative(value: Any) -> Decimal:
    amount, percent = _amount(value, "a tolerance", _SPELLINGS)
    if amount and not percent:
        meant = brief(amount * 100 if amount < 1 else amount)
        raise invalid(
            f"tolerance {value} is ambiguous",
            f"Write {meant}% for a relative tolerance, or {{absolute: {value}}}.",
        )
    return amount / 100


def _absolute(value: Any) -> Decimal:
    amount, percent = _amount(value, "an absolute tolerance", "Write a number that is not negative.")
    if percent:
        raise invalid(
            f"an absolute tolerance of {value} is ambiguous",
            f"Write {{absolute: {amount}}} for percentage points, or {{relative: {value}}}.",
        )
    return amount


def parse_tolerance(value: Any) -> Tolerance:
    if isinstance(value, Tolerance):
        return value
    if not isinstance(value, dict):
        return Tolerance(relative=_relative(value))
    if not value:
        raise invalid("it is empty", _SPELLINGS)
    for key in value.keys() - {"relative", "absolute"}:
        raise unknown_key(key, did_you_mean(key, ("relative", "absolute"), "keys here"))
    return Tolerance(_relative(value.get("relative", 0)), _absolute(value.get("absolute", 0)))


def write_tolerance(tolerance: Tolerance) -> str | dict[str, str]:
    relative = f"{brief(tolerance.relative * 100)}%" if tolerance.relative else "0"
    if not tolerance.absolute:
        return relative
    return ({"relative": relative} if tolerance.relative else {}) | {"absolute": brief(tolerance.absolute)}


def parse_pass_rate(value: Any) -> Decimal:
    """Read a pass rate in percent. A bare 0.95 or 1 is refused: meant as a fraction, it would let all pass."""
    amount, percent = _amount(value, "a pass rate", "Write it as 95 or 95%.")
    if amount > 100:
        raise invalid(f"a pass rate of {value} is over 100%")
    if not percent and 0 < amount <= 1:
        raise invalid(f"a pass rate of {value} is ambiguous", f"Write {brief(amount * 100)}% or {value}%.")
    return amount


def parse_gate_rate(value: Any) -> LeastRate:
    """Read a gate's pass rate: one in percent, or `baseline`."""
    if value == BASELINE:
        return BASELINE
    _amount(value, "a pass rate", "Write it as 95, 95% or baseline.")
    return parse_pass_rate(value)


def pass_rate_option(name: str, value: object) -> LeastRate | None:
    """Read a pass rate that was given to a command or a function, whose option `name` the error names."""
    try:
        return None if value is None else parse_gate_rate(value)
    except PydanticCustomError as error:
        raise EvalrepoError(f"{name}: {error.message()}", fix=(error.context or {}).get("fix")) from None


def parse_percent(value: Any) -> Decimal:
    amount, percent = _amount(value, "a percentage", "Write it as 20%.")
    if not percent:
        raise invalid(f"{value} is ambiguous", f"Write it with a percent sign, as {value}%.")
    return amount


WrittenTolerance = Annotated[
    Tolerance,
    PlainValidator(parse_tolerance),
    PlainSerializer(write_tolerance),
    WithJsonSchema({"anyOf": [_RELATIVE, _BOTH]}),
]
Percent = Annotated[
    Decimal,
    PlainValidator(parse_percent),
    PlainSerializer(lambda rate: f"{brief(rate)}%"),
    WithJsonSchema(_PERCENT),
]
_PASS_RATES = [_PERCENT, {"type": "number", "minimum": 0, "maximum": 100}]
GateRate = Annotated[
    LeastRate,
    PlainValidator(parse_gate_rate),
    PlainSerializer(lambda rate: rate if rate == BASELINE else f"{brief(rate)}%"),
    WithJsonSchema({"anyOf": [*_PASS_RATES, {"const": BASELINE}]}),
]
PassRate = Annotated[
    Decimal,
    PlainValidator(parse_pass_rate),
    PlainSerializer(lambda rate: f"{brief(rate)}%"),
    WithJsonSchema({"anyOf": _PASS_RATES}),
]
