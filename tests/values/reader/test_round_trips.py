from datetime import date
from decimal import Decimal

from babel.dates import format_date
from babel.numbers import format_decimal
from hypothesis import given, settings
from hypothesis import strategies as st

from evalrepo.values.reader import read_answer
from evalrepo.values.types import Asked

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)
amounts = st.builds(
    lambda whole, places: Decimal(whole).scaleb(-places), st.integers(0, 10**15), st.integers(0, 3)
)
locales = st.sampled_from(["en_US", "en_IN", "de", "fr", "es", "it", "pt_BR", "nl", "sv", "pl", "ja"])
FRAMES = ["{}", "The balance was {}.", "In May 2025 it stood at **{}** [2].", "| Balance |\n|---|\n| {} |"]
FORMS = {
    "{}": 1, "${}": 1, "{} EUR": 1, "USD {}": 1, "{}%": 1, "-{}": -1, "−£{}": -1, "$({})": -1, "minus {}": -1,
    "{}k": 10**3, "${}M": 10**6, "{} billion dollars": 10**9, "-€{}bn": -(10**9),
}  # fmt: skip


def read(text, type="number", locale="en"):
    return read_answer(text, Asked("What was the balance?", type, locale=locale))


@seeded
@given(amounts, st.sampled_from(["f", ",f"]), st.sampled_from(list(FORMS)), st.sampled_from(FRAMES))
def test_any_number_is_read_back(amount, digits, form, frame):
    assert read(frame.format(form.format(format(amount, digits)))).value.amount == amount * FORMS[form]


@seeded
@given(amounts, st.sampled_from([1, -1]), locales)
def test_any_number_is_read_back_in_its_locale(amount, sign, locale):
    written = format_decimal(amount * sign, locale=locale)
    assert read(f"Saldo: {written}.", locale=locale).value.amount == amount * sign


@seeded
@given(st.dates(date(1970, 1, 1), date(2060, 1, 1)), st.sampled_from(["short", "medium", "long"]), locales)
def test_any_date_is_read_back_in_its_locale(day, length, locale):
    assert read(format_date(day, length, locale), "date", locale).value == day


@seeded
@given(st.lists(st.sampled_from([*"019.,-$%()|*`\\{}[]\n =:eKİſ²٣", "May ", "no ", "one ", "|-|\n", "or "])))
def test_any_text_gets_a_reading_whose_span_is_inside_it(pieces):
    text = "".join(pieces)
    for type in ("number", "date", "text"):
        reading = read(text, type)
        assert (reading.outcome == "value") == (reading.span is not None)
        assert reading.span is None or 0 <= reading.span[0] < reading.span[1] <= len(text)
