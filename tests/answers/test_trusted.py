import pytest

from evalrepo.answers.table import Table
from evalrepo.answers.types import parse, parse_typed
from evalrepo.answers.values import Given, UnreadableValue


def typed(text, type=None, unit=None, scale=None):
    return parse_typed(text, type, unit, scale)


@pytest.mark.parametrize(
    ("text", "keys", "expected"),
    [
        ("900", {}, ("900", "number", None)),
        ("$1,250.50", {}, ("1250.50", "currency", "$")),
        ("-$5", {"unit": "CAD"}, ("-5", "currency", "CAD")),
        ("10%", {}, ("10", "percent", None)),
        ("10%", {"type": "ratio"}, ("0.10", "ratio", None)),
        ("1.2M", {}, ("1200000", "number", None)),
        ("(4,625)", {}, ("-4625", "number", None)),
        ("1e6", {}, ("1000000", "number", None)),
        ("EUR 12", {}, ("12", "currency", "EUR")),
        ("12 €", {}, ("12", "currency", "EUR")),
        ("2026-02-28", {}, ("2026-02-28", "date", None)),
        ("EMEA", {}, ("EMEA", "text", None)),
        *[(text, {"type": "text"}, (text, "text", None)) for text in ("NO", "00731", "1.10", "12:30")],
    ],
)
def test_typed_values(text, keys, expected):
    trusted = typed(text, **keys)
    assert (trusted.shown, trusted.type, trusted.unit) == expected


@pytest.mark.parametrize(
    ("text", "keys", "words"),
    [
        ("12,5", {}, "'12.5'"),
        ("1.234,50", {}, "'1234.50'"),
        ("01/02/2026", {}, "year-month-day"),
        ("2026-02-30", {}, "real day"),
        *[(text, {}, "type: text") for text in ("4l2", "12 orders", "1,23", "00731", "(5")],
        ("1e999999999", {}, "digits"),
        (" ", {}, "empty"),
        ("EMEA", {"type": "count"}, "not a number"),
        ("1.5", {"type": "count"}, "whole number"),
        ("$5", {"unit": "EUR"}, "does not go with"),
        ("5%", {"type": "currency"}, "does not go with"),
        ("5%", {"scale": "millions"}, "does not go with"),
        ("2026-01-31", {"type": "number"}, "is not a number"),
        ("5M", {"scale": "millions"}, "scale of its own"),
    ],
)
def test_doubtful_values_are_refused(text, keys, words):
    with pytest.raises(UnreadableValue) as raised:
        typed(text, **keys)
    assert words in f"{raised.value} {raised.value.fix}"


@pytest.mark.parametrize(
    ("cell", "kind", "type", "unit", "expected"),
    [
        ("1234567890123456.78", "decimal", None, "USD", ("1234567890123456.78", "currency", False)),
        ("0.5", "float", "ratio", None, ("0.5", "ratio", True)),
        ("2026-03-01T00:00:00", "timestamp", None, None, ("2026-03-01", "date", False)),
        ("2026-03-01 09:30:00", "text", "date", None, ("2026-03-01", "date", False)),
        ("94107", "text", None, None, ("94107", "text", False)),
        ("412", "text", "count", None, ("412", "count", False)),
    ],
)
def test_cells(cell, kind, type, unit, expected):
    trusted = parse(Given(Table(("",), ((cell,),), (kind,)), type, unit))
    assert (trusted.shown, trusted.type, trusted.from_float) == expected


@pytest.mark.parametrize(
    ("cell", "kind", "type"),
    [
        ("NaN", "float", None),
        ("-Infinity", "float", None),
        ("2026-03-01T09:30:00", "timestamp", None),
        ("5", "integer", "date"),
        ("true", "boolean", "number"),
    ],
)
def test_cells_that_are_no_value(cell, kind, type):
    with pytest.raises(UnreadableValue):
        parse(Given(Table(("",), ((cell,),), (kind,)), type))
