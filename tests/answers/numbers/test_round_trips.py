import re
from datetime import date
from decimal import Decimal

from babel.dates import format_date
from babel.numbers import format_compact_decimal, format_currency, format_decimal, format_percent
from hypothesis import example, given, settings
from hypothesis import strategies as st

from evalrepo.answers.numbers.reading import read_answer
from evalrepo.answers.values import CODES, SCALE_WORDS, SIGNS, Asked, Number
from tests.answers.types.test_date import read as read_date

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)
amounts = st.builds(
    lambda whole, places: Decimal(whole).scaleb(-places), st.integers(0, 10**15), st.integers(0, 3)
)
locales = st.sampled_from(["en_US", "en_IN", "de", "fr", "es", "it", "pt_BR", "nl", "sv", "pl", "ja"])
FRAMES = ["{}", "The balance was {}.", "In May 2025 it stood at **{}** [2].", "| Balance |\n|---|\n| {} |"]
FORMS = {
    "{}": 1, "${}": 1, "{} EUR": 1, "USD {}": 1, "{}%": 1, "-{}": -1, "−£{}": -1, "$({})": -1, "minus {}": -1,
    "{}k": 10**3, "${}M": 10**6, "{} billion dollars": 10**9, "-€{}bn": -(10**9),
    "({})": -1, "(${})": -1, "$-{}": -1, "+{}": 1, "negative {}": -1, "a loss of ${}": -1, "{} percent": 1,
    "{} pp": 1, "{} bps": Decimal("0.01"), "{} cents": Decimal("0.01"), "{}x": 1, "{}:1": 1, "{} euros": 1,
    "{}e3": 10**3, "{} × 10^4": 10**4, r"\boxed{{{}}}": 1, r"\${}": 1, r"{}\%": 1,
}  # fmt: skip


def read(text, type="number", locale="en"):
    return read_answer(text, Asked("What was the balance?", type, locale=locale))


@seeded
@given(amounts, st.sampled_from(["f", ",f"]), st.sampled_from(list(FORMS)), st.sampled_from(FRAMES))
@example(Decimal(1900), "f", "({})", "{}")
def test_any_number_is_read_back(amount, digits, form, frame):
    written = format(amount, digits)
    value = read(frame.format(form.format(written))).value
    may_be_a_year = re.fullmatch(r"(19|20)\d\d", written)  # then no value is right too, but never another
    assert value.amount == amount * FORMS[form] if value else may_be_a_year


@seeded
@given(amounts, st.sampled_from([1, -1]), locales)
def test_any_number_is_read_back_in_its_locale(amount, sign, locale):
    written = format_decimal(amount * sign, locale=locale)
    assert read(f"Saldo: {written}.", locale=locale).value.amount == amount * sign


@seeded
@given(amounts, st.sampled_from(sorted([*SIGNS, *CODES])), st.sampled_from(list(SCALE_WORDS)))
def test_any_currency_and_scale_is_read_back(amount, mark, scale):
    number = Number(amount * 10 ** SCALE_WORDS[scale], currency=SIGNS.get(mark, mark), scaled=True)
    assert read(f"It was {mark} {amount:,f} {scale}.").value == number
    if len(scale) > 1:
        assert read(f"| Balance ({mark} {scale}) |\n|---|\n| {amount:,f} |").value == number


@seeded
@given(amounts, st.sampled_from([" ", "\u00a0", "\u202f", "\u2009", "'", "’", "{,}", "\\,"]))
def test_any_separator_of_thousands_is_read_back(amount, gap):
    assert read("It was " + f"{amount:,f}".replace(",", gap)).value.amount == amount


@seeded
@given(st.integers(1, 999), st.integers(0, 9), locales)
def test_money_percent_and_short_forms_are_read_back_in_their_locale(whole, places, locale):
    amount = whole * 10**places
    for written in (
        format_currency(amount, "EUR", locale=locale),
        format_percent(Decimal(amount) / 100, locale=locale),
        format_compact_decimal(amount, format_type="long", fraction_digits=3, locale=locale),
    ):
        assert read(f"Saldo: {written}", locale=locale).value.amount == amount


def spell(number):
    small = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
    small = [*small.split(), "sixteen", "seventeen", "eighteen", "nineteen"]
    tens = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
    for size, word in ((10**9, "billion"), (10**6, "million"), (1000, "thousand"), (100, "hundred")):
        if number >= size:
            return f"{spell(number // size)} {word}" + (f" {spell(number % size)}" if number % size else "")
    if number < 20:
        return small[number]
    return tens[number // 10 - 2] + (f"-{small[number % 10]}" if number % 10 else "")


@seeded
@given(st.integers(0, 10**12 - 1))
def test_any_number_in_words_is_read_back(number):
    assert read(f"The balance was {spell(number)}.").value.amount == number


@seeded
@given(
    amounts | st.integers(1990, 2030).map(Decimal),
    st.sampled_from(list(FORMS)),
    st.sampled_from(["number", "count", "currency", "percent", "ratio"]),
    st.sampled_from(["What was it in 2025?", "Which year was best?", "How far did it fall?"]),
)
def test_a_bare_number_reads_as_it_does_in_prose(amount, form, type, question):
    text, asked = form.format(f"{amount:f}"), Asked(question, type)
    assert read_answer(text, asked) == read_answer(text + "\n", asked)


@seeded
@given(st.dates(date(1970, 1, 1), date(2060, 1, 1)), st.sampled_from(["short", "medium", "long"]), locales)
def test_any_date_is_read_back_in_its_locale(day, length, locale):
    assert read_date("When did it leave?", format_date(day, length, locale), locale) == day.isoformat()


@seeded
@given(st.lists(st.sampled_from([*"019.,-$%()|*`\\{}[]\n =:eKİſ²٣", "May ", "no ", "one ", "|-|\n", "or "])))
def test_any_text_gets_a_reading_whose_span_is_inside_it(pieces):
    text = "".join(pieces)
    for type in ("number", "percent", "count"):
        reading = read(text, type)
        assert (reading.outcome == "value") == (reading.span is not None)
        assert reading.span is None or 0 <= reading.span[0] < reading.span[1] <= len(text)
