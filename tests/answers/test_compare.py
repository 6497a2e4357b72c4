from datetime import date
from decimal import Decimal

import pytest

from evalrepo.answers.types import answer_type, parse_typed
from evalrepo.answers.values import Asked, Match, Number, Trusted


def number(amount, **marks):
    return Number(Decimal(amount), **marks)


def trusted(amount, type="number", from_float=False, **keys):
    return Trusted(Decimal(amount), str(amount), Asked("", type, **keys), from_float=from_float)


def compare(observed, trusted):
    return answer_type(trusted.type).compare(observed, trusted)


@pytest.mark.parametrize(
    ("observed", "expected", "failure"),
    [
        (number(7400, currency="$"), trusted(7400), None),
        (number(18), trusted(-18), "wrong_value"),
        (number("0.25"), trusted(25, "percent"), "wrong_value"),
        (number(25), trusted(25, "percent"), None),
        (number(25, percent=True), trusted("0.25", "ratio"), None),
        (number(25, percent=True), trusted(25), None),
        (number(25, percent=True), trusted(25, "count"), "wrong_unit"),
        (number(5, currency="CAD"), trusted(5, "currency", unit="$"), None),
        (number(5, currency="CAD"), trusted(5, "currency", unit="USD"), "wrong_unit"),
        (number(12), trusted(12, scale="millions"), None),
        (number(12_000_000), trusted(12, scale="millions"), None),
        (number(12_000, scaled=True), trusted(12_000, scale="millions"), "wrong_value"),
        (number("3.3"), trusted("3.3000000000000003", from_float=True), None),
        (number("3.3"), trusted("3.3000000000000003"), "wrong_value"),
        (number("1234567890123456.79"), trusted("1234567890123456.78"), "wrong_value"),
        (date(2026, 1, 2), parse_typed("2026-01-01"), "wrong_value"),
        (("new  YORK.",), parse_typed("New York"), None),
        (("York",), parse_typed("New York"), "wrong_value"),
    ],
)
def test_verdicts(observed, expected, failure):
    assert compare(observed, expected).failure == failure


def test_differences_are_in_the_trusted_units():
    match = compare(number(398_000_000), trusted(412, scale="millions"))
    assert match == Match("wrong_value", "398", "-14", "-3.4")
