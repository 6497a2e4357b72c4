"""The value reader takes its value from the place that it names, whatever the line ends, in linear time."""

import re
import time
import unicodedata
from decimal import Decimal

from evalrepo.answers.reader import cues, read_answer, read_field
from evalrepo.answers.reader.numbers import SPELLED
from evalrepo.answers.types.number import compare
from evalrepo.answers.values import Asked, Number, Trusted
from fuzz.choices import one_in, pick, text_of

_QUESTIONS = [
    ("What were net sales in March 2025?", "currency", "$"),
    ("What were net sales?", "number", None, "millions"),
    ("How many orders did customers place?", "count"),
    ("By how much did the rate fall in Q2?", "percent"),
    ("What is the ratio of sales to orders?", "ratio"),
    ("In which year did sales peak?", "number"),
    ("Which order in Spain took longest, in days?", "number"),
]
_LOCALES = ["en", "en", "en", "en_GB", "de", "fr", "es", "ja", "hi", "ar", "tr"]
_VALUES = (
    "0 1 7 12 250 2025 000 9,310 1.5 .5 1,2 e5 e-99 ×10^ 2025-03-09 5/9/25 ٣ ７ ² ① one twenty hundred million "
    "half dozen point no none $ € USD Rs % k M bn bps cents 億 万 円 Mio. May März Q2 th"
)
_MARKUP = (
    r"** * _ ` ``` ~~ \boxed{ \frac{ \, \$ $$ <b> </b> <br> <think> </think> <sup> [1] ]( www. &nbsp; ($M)"
)
_PIECES = [
    *_VALUES.split() * 3,
    *_MARKUP.split(),
    *".,-−+()[]{}|:;=≈?!/\\'\"#<>İſK\t\xa0",
    *[" ", " ", " ", "\n", ". ", ", "] * 5,
    *["\n\n", "\n- ", "\n1. ", "\n```\n", "\n|---|---|\n", "| a | b |", "Net sales were ", "I cannot find "],
    *[" orders ", " total ", " or ", " and ", " but ", "SELECT ", "\n> ", "\n## ", "\n    • ", "](x)"],
]
_CUES = [f" {cue} " for cue in sorted({*cues.BEFORE, *cues.AFTER})]
_IN_WORDS = re.compile(SPELLED, re.IGNORECASE)
_LONG = 10_000


def check(source):
    asked = Asked(*pick(source, _QUESTIONS), locale=pick(source, _LOCALES))
    parts = [
        text_of(source, _PIECES, 8) + (pick(source, _CUES) if one_in(source, 3) else "") for _ in range(3)
    ]
    text = "".join(parts)
    reading = read_answer(text, asked)
    _check_reading(reading, text, asked)
    _check_reading(read_field(text, asked, is_number=one_in(source, 2)), text, asked)
    if "\r" not in text:
        # A line end after a fence would open a block of code.
        for other in (text.replace("\n", "\r\n"), text if re.search("```|~~~", text) else text + "\n"):
            again = read_answer(other, asked)
            assert (again.outcome, again.value) == (reading.outcome, reading.value), (other, asked, again)
    if parts[1] and one_in(source, 50):
        _check_growth(*parts, asked)


def _check_reading(reading, text, asked):
    case = text, asked, reading
    assert (reading.outcome == "value") == (reading.span is not None) == (reading.value is not None), case
    assert (reading.outcome in ("ambiguous", "unsure")) == bool(reading.rivals), case
    if reading.span is None:
        return
    start, end = reading.span
    assert 0 <= start < end <= len(text), case
    if isinstance(reading.value, Number):
        # Each digit of the value, scale and zeros apart, is written in the span, in that order.
        written = [unicodedata.decimal(each) for each in text[start:end] if each.isdecimal()]
        unread = iter(written)
        digits = filter(None, reading.value.amount.as_tuple().digits)
        assert not written or _IN_WORDS.search(text[start:end]) or all(digit in unread for digit in digits), (
            case
        )
        # A value is never half of a run of digits.
        assert not any(
            text[edge - 1 : edge + 1].isdecimal() for edge in reading.span if 0 < edge < len(text)
        ), case
        match = compare(reading.value, Trusted(Decimal(3), "3", asked))
        assert Decimal(match.observed).is_finite(), case


def _check_growth(opening, piece, closing, asked):
    def seconds(length):
        start = time.process_time()
        read_answer(opening + piece * (length // len(piece)) + closing, asked)
        return time.process_time() - start

    if (short := seconds(_LONG)) > 0.1:
        assert seconds(4 * _LONG) < 10 * short, (opening, piece, closing, asked)
