import subprocess
import sys
from decimal import Decimal

import pytest

from evalrepo.answers.numbers.reading import read_answer, read_field
from evalrepo.answers.refusal import declines
from evalrepo.answers.values import Asked, Number
from tests.answers.types.test_date import read as read_date

SALES = Asked("What were net sales in March 2025?", "currency", "$")
TICKETS = Asked("How many tickets were resolved in March 2025?", "number")
RATE = Asked("What was the conversion rate in Q2 2025?", "percent")
GROWTH = Asked("What was the growth in bookings in Q2 2025?", "percent")
FALL = Asked("By how much did bookings fall in June?", "number")
PROFIT = Asked("What was operating profit in 2024?", "currency", "$")


def read(answer, asked):
    """The reading in a form that fits a row: an amount, or the outcome."""
    reading = read_answer(answer, asked)
    if isinstance(reading.value, Number):
        return format(reading.value.amount.normalize(), "f")
    return reading.outcome


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("It came to $7,400.00.", "7400"),
        ("USD 7400, all told, before tax", "7400"),
        ("7,400!", "7400"),
        ("For March 2025 we booked $9,310 in net sales on 77 invoices.", "9310"),
        ("Compared with February, net sales climbed 8% to $9,310.", "9310"),
        ("Net sales were up $700 at $9,310.", "9310"),
        ("February: $8,610\nMarch: $9,310\nApril: $9,900", "9310"),
        ("March 2024 saw $7,000, while March 2025 saw $9,310.", "9310"),
        ("Last month it was $8,610; now it is $9,310.", "9310"),
        ("$9,310 vs. $8,610 a year earlier", "9310"),
        ("Net sales were $9,310 against a target of $10,000.", "9310"),
        ("Net sales were $9,310, $690 below budget.", "9310"),
        ("Net sales were $9,310. That is $700 more than in February.", "9310"),
        ("Net sales were $9,310. The average basket was $121, and the largest $980.", "9310"),
        ("Net sales were $9,310, so the average basket was $121.", "9310"),
        ("Net sales were $9,310, or about $300 per day.", "9310"),
        ("Net sales were $9,310, of which $4,000 came from the web shop.", "9310"),
        ("Net sales were $9,310 (€8,600).", "9310"),
        ("Net sales were about $9.3K ($9,310 to be exact).", "9310"),
        ("Roughly $9.3K. The exact figure is $9,310.", "9310"),
        ("Net sales were not $9,900 but $9,310.", "9310"),
        ("Net sales were $9,310, not $9,900.", "9310"),
        ("Net sales were $9,900. Sorry, I made a mistake: they were $9,310.", "9310"),
        ("Net sales were ~~$9,900~~ $9,310.", "9310"),
        ("Gross sales of $9,900 minus $590 in returns leaves $9,310.", "9310"),
        ("$9,900 - $590 = $9,310", "9310"),
        ("Net sales = gross - returns\n= 9,900 - 590\n= 9,310", "9310"),
        ("Gross sales: $9,900\nReturns: $590\nNet sales: $9,310", "9310"),
        ("- Web: $4,000\n- Shops: $5,310\n- Total: $9,310", "9310"),
        ("Net sales were $9,310:\n\n- Web: $4,000\n- Shops: $5,310", "9310"),
        ("## March 2025\n\n**Net sales:** $9,310\n\n**Returns:** $590", "9310"),
        ("Net sales - $9,310", "9310"),
        ("Net sales—$9,310—were flat.", "9310"),
        (
            "| Via | Net sales |\n|---|--:|\n| Web | $4,000 |\n| Shops | $5,310 |\n| **Total** | $9,310 |",
            "9310",
        ),
        (
            "| Month | Invoices | Net sales |\n|-|-|-|\n| Feb 2025 | 70 | 8,610 |\n| Mar 2025 | 77 | 9,310 |",
            "9310",
        ),
        ("Net sales | Returns\n--- | ---\n9,310 | 590", "9310"),
        (r"\[ \text{Net} = 9{,}900 - 590 = \boxed{9{,}310} \]", "9310"),
        (r"That makes \$9.31 \text{ thousand}", "9310"),
        ("<p>Net sales were <b>$9,310</b><sup>2</sup>.</p>", "9310"),
        ("<think>Maybe $5,000?</think>\n$9,310", "9310"),
        ("With `status = 3` they were `$9,310` ([chart 7](https://x.test/7))[^2].", "9310"),
        ("SELECT sum(net) FROM sales WHERE shop > 12\n\n```\n9310\n```", "9310"),
        ('{"value": 9310, "confidence": 0.8}', "9310"),
        ("As of 09:30 on April 2, net sales were $9,310 (page 4 of the 10-K).", "9310"),
        ("From March 1-31, 2025, over 31 days, they were $9,310.", "9310"),
        ("I can't split it by shop, but net sales were $9,310.", "9310"),
        ("Just over $9,300.", "9300"),
        ("Net sales: $9,310 / returns: $590", "9310"),
        ("Net sales were $9,310. Sorry for the wait. Returns were $590.", "9310"),
        ("Net sales were $9,310. Actually, they were $9,200.", "9200"),
        ("The forecast for net sales was $10,000; actual net sales were $9,310.", "9310"),
        ("Net sales were $9,310 including tax and $8,500 excluding tax.", "ambiguous"),
        ("If you count tax, net sales were $9,310; if not, $8,500.", "ambiguous"),
        ("Net sales were over $9,000.", "ambiguous"),
        ("Net sales were $9,000-$9,500.", "ambiguous"),
        ("Net sales were $9–10K.", "ambiguous"),
        ("Net sales ranged from $9,000 to $9,500.", "ambiguous"),
        ("Net sales were $9,000 or $9,400.", "ambiguous"),
        ("Net sales were $9K or $9.4K, I am not sure.", "ambiguous"),
        ("Net sales were $9,310, though it could be $9,900.", "ambiguous"),
        ("Net sales were $9,310. Or maybe $9,900.", "ambiguous"),
        ("Net sales were $9,310. Net sales were $9,900.", "ambiguous"),
        ("The state says $9,310, but the dashboard says $9,900.", "unsure"),
        ("$9,310, $9,900, $8,610", "ambiguous"),
        ("- Web: $4,000\n- Shops: $5,310", "unsure"),
        ("Net sales were up $700.", "ambiguous"),
        ("They were 93,10.", "unsure"),
        ("Net sales were not $9,310.", "none"),
        ("In February 2025, net sales were $8,610.", "none"),
        ("Which shop do you mean for March 2025?", "none"),
        ("", "none"),
        ("I cannot work out net sales, but gross sales were $9,900.", "refusal"),
        ("I don't have that data. For example, if sales were $100, you would subtract returns.", "refusal"),
        ("Sorry, I am unable to share that. Call 555-0100.", "refusal"),
    ],
)
def test_money(answer, expected):
    assert read(answer, SALES) == expected


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("The team resolved 268 of 301 tickets.", "268"),
        ("Out of 301 tickets, 268 were resolved.", "268"),
        ("301 tickets were opened and 268 were resolved.", "268"),
        ("268 tickets were resolved (89%), costing $5,360.", "268"),
        ("We resolved 268 tickets. 12 of those resolved tickets were reopened.", "268"),
        ("In March 26 tickets were resolved.", "26"),
        ("I checked two tables and found 268 resolved tickets.", "268"),
        ("The top 3 agents helped, and ticket #4410 was the last of 268 resolved.", "268"),
        ("We resolved 1990 tickets in 2025.", "1990"),
        ("2025", "2025"),
        ("268.", "268"),
        ("[268]", "268"),
        ("Resolved tickets (268)", "268"),
        ("Two hundred and sixty-eight.", "268"),
        ("Only one ticket was resolved.", "1"),
        ("One moment: it was 268.", "268"),
        ("A dozen.", "12"),
        ("No tickets were resolved.", "0"),
        ("We didn't resolve any tickets.", "0"),
        ("None.", "0"),
        ("No, it was 268.", "268"),
        ("268 tickets were resolved, and no tickets were lost.", "268"),
        ("There is no ticket data for March.", "refusal"),
        ("Error 503: the query timed out after 30 seconds.", "refusal"),
        ("260 to 270 tickets.", "ambiguous"),
        ("At least 260.", "ambiguous"),
        ("260+ tickets", "ambiguous"),
        ("9" * 101, "unsure"),
        ("1e999999999", "unsure"),
    ],
)
def test_counts(answer, expected):
    assert read(answer, TICKETS) == expected


@pytest.mark.parametrize(
    ("asked", "answer", "expected"),
    [
        (RATE, "62 of 2,000 visitors converted, or 3.1%.", "3.1"),
        (RATE, "It was 3.1%, down 0.4 percentage points from Q1.", "3.1"),
        (RATE, "It fell from 3.5% to 3.1%.", "3.1"),
        (RATE, "It was 3.1% down from 3.5%.", "3.1"),
        (RATE, "The first quarter had 3.5% and the second quarter 3.1%.", "3.1"),
        (RATE, "62 / 2,000 × 100 = 3.1%", "3.1"),
        (RATE, "3.1% ± 0.2%", "3.1"),
        (RATE, "Three point one percent.", "3.1"),
        (RATE, "310 basis points", "3.1"),
        (RATE, "3-4%", "ambiguous"),
        (Asked("What share was kept?", "ratio"), "So the share kept is 1 - (30 / 120) = 0.75.", "0.75"),
        (RATE, "The conversion rate was 3.1%, with a 95% confidence interval of 2.9% to 3.3%.", "3.1"),
        (Asked("How many guests booked?", "number"), "31 guests made 44 bookings.", "31"),
        (GROWTH, "Bookings grew 6% to $2.1M.", "6"),
        (GROWTH, "Bookings were down 6% on Q1.", "-6"),
        (GROWTH, "We saw a 6% decline.", "-6"),
        (GROWTH, "Bookings dropped in the quarter by about 6%.", "-6"),
        (GROWTH, "Growth fell to 6%.", "6"),
        (GROWTH, "Growth slowed from 9% to 6%.", "6"),
        (GROWTH, "Growth was (6.0)%.", "-6"),
        (GROWTH, "Growth was negative 6%.", "-6"),
        (GROWTH, "Bookings fell by -6%.", "-6"),
        (FALL, "Bookings fell by 45.", "45"),
        (FALL, "They fell from 300 to 255, a drop of 45.", "45"),
        (FALL, "They rose by 45.", "-45"),
        (PROFIT, "We made an operating loss of $1.2 million.", "-1200000"),
        (PROFIT, "A $300K loss.", "-300000"),
        (PROFIT, "Operating profit was ($812).", "-812"),
        (PROFIT, "Operating profit was $(812) thousand.", "-812000"),
        (PROFIT, "It was −$18.", "-18"),
        (PROFIT, "It was $-18.", "-18"),
        (PROFIT, "After a loss in the spring, operating profit was $812.", "812"),
        (PROFIT, "Two and a half million dollars.", "2500000"),
        (Asked("What was the loss in 2024?", "number"), "A loss of $812.", "812"),
        (Asked("How many clients left?", "number"), "We lost 9 clients.", "9"),
        (Asked("What was the return rate?", "number"), "It was 7%, across 250 orders in 2025.", "7"),
        (Asked("What was the return rate?", "count"), "It was 7%, across 250 orders in 2025.", "7"),
        (Asked("How many orders were over $100?", "number"), "Orders over $100 numbered 41.", "41"),
        (Asked("How many of the top 10 accounts renewed?", "number"), "Of the top 10, 8 renewed.", "8"),
        (Asked("In which year did we open?", "number"), "We opened 2 shops in 2019.", "2019"),
        (Asked("What is the mean delivery time?", "number"), "Parcels take 3.4 days.", "3.4"),
        (Asked("What were sales in Spain?", "number"), "Sales were $90 in all, and Spain had $20.", "20"),
        (Asked("What were sales in Spain?", "number"), "Total sales were $90, with Spain at $20.", "20"),
        (Asked("What was 3M's margin?", "number"), "3M had 0.21.", "0.21"),
        (Asked("How many orders were placed?", "count"), "2040 orders were placed in May.", "2040"),
        (PROFIT, "Operating profit was $1.2M($300).", "1200000"),
        (PROFIT, "It was 2×10^7129,310.", "ambiguous"),
        (Asked("What is the price to book?", "ratio"), "About 2.4x.", "2.4"),
    ],
)
def test_the_question_settles_what_is_meant(asked, answer, expected):
    assert read(answer, asked) == expected


@pytest.mark.parametrize(
    ("answer", "locale", "expected"),
    [
        ("It left on Friday, May 9th, 2025 with 14 parcels.", "en", "2025-05-09"),
        ("The 9th of May 2025.", "en", "2025-05-09"),
        ("2025-05-09T16:20:00Z", "en", "2025-05-09"),
        ("09-May-2025", "en", "2025-05-09"),
        ("As of June 1, 2025, the last shipment left on May 9, 2025.", "en", "2025-05-09"),
        ("It was ordered on 2025-05-02, and the shipment left on 2025-05-09.", "en", "2025-05-09"),
        ("05/19/2025", "en", "2025-05-19"),
        ("05/09/2025", "en", None),
        ("05/09/2025", "en-US", "2025-05-09"),
        ("05/09/2025", "en_GB", "2025-09-05"),
        ("Am 9. März 2025.", "de", "2025-03-09"),
        ("09.03.2025", "de", "2025-03-09"),
        ("Le 1er août 2025.", "fr", "2025-08-01"),
        ("El 9 de mayo de 2025.", "es", "2025-05-09"),
        ("2025年5月9日です", "ja", "2025-05-09"),
        ("May 9 or 10, 2025.", "en", None),
        ("Between 2025-05-02 and 2025-05-09.", "en", None),
        ("On May 9.", "en", None),
        ("February 30, 2025", "en", None),
        ("Some time in May 2025.", "en", "none"),
    ],
)
def test_dates(answer, locale, expected):
    found = read_date("When did the last shipment leave?", answer, locale)
    assert found == expected if expected else found in ("unsure", "ambiguous")


@pytest.mark.parametrize(
    ("answer", "locale", "expected"),
    [
        ("Im März 2025 waren es 9.310,75 €.", "de", Number(Decimal("9310.75"), currency="EUR")),
        ("Rund 1,2 Mio. Euro.", "de", Number(Decimal(1200000), currency="EUR", scaled=True)),
        ("Eine Summe von 2 Billionen.", "de", Number(Decimal(2 * 10**12), scaled=True)),
        ("Genau 3,1 Prozent.", "de", Number(Decimal("3.1"), percent=True)),
        ("CHF 9’310.75", "de-CH", Number(Decimal("9310.75"), currency="CHF")),
        ("Soit 9 310,75 € en mars.", "fr", Number(Decimal("9310.75"), currency="EUR")),
        ("1,5 milliard d’euros", "fr", Number(Decimal(1500000000), currency="EUR", scaled=True)),
        ("Unos 3 mil millones.", "es", Number(Decimal(3 * 10**9), scaled=True)),
        ("R$ 9.310,75", "pt-BR", Number(Decimal("9310.75"), currency="BRL")),
        ("売上は120万円でした", "ja", Number(Decimal(1200000), currency="JPY", scaled=True)),
        ("3億5000万200円", "ja", Number(Decimal(350000200), currency="JPY", scaled=True)),
        ("35万12000", "ja", None),
        ("1万5", "zh", None),
        ("总重量为25千克", "zh", Number(Decimal(25))),
        ("共 3 千元", "zh", Number(Decimal(3000), currency="¥", scaled=True)),
        ("在庫は300 十分です", "ja", Number(Decimal(300))),
        ("1억2천만원", "ko", Number(Decimal(120000000), scaled=True)),
        ("3억 5000만원", "ko", Number(Decimal(350000000), scaled=True)),
        ("1만 5000원", "ko", Number(Decimal(15000), scaled=True)),
        ("1만 2천 500원", "ko", Number(Decimal(12500), scaled=True)),
        ("2천\u00a05백원", "ko", Number(Decimal(2500), scaled=True)),
        ("1억 2345만 6789원", "ko", Number(Decimal(123456789), scaled=True)),
        ("1억 2천 3백만원", "ko", None),
        ("1억 2천", "ko", None),
        ("매출은 120만 4주 연속 증가", "ko", None),
        ("文件大小为512千字节", "zh", Number(Decimal(512))),
        ("1億5000円", "ja", Number(Decimal(100005000), currency="JPY", scaled=True)),
        ("5 천 명", "ko", Number(Decimal(5000), scaled=True)),
        ("出荷は 350 千台です", "ja", Number(Decimal(350000), scaled=True)),
        ("1,200千米ドル", "ja", Number(Decimal(1200000), scaled=True)),
        ("收入为 3,500 千美元", "zh", Number(Decimal(3500000), scaled=True)),
        ("全文共2千字", "zh", Number(Decimal(2000), scaled=True)),
        ("300 千代田区", "ja", None),
        ("1億2345万6円", "ja", Number(Decimal(123450006), currency="JPY", scaled=True)),
        ("1.2億5000万円です", "ja", None),
        ("1億2千5百万円です", "ja", None),
        ("1億2千万円です", "ja", Number(Decimal(120000000), currency="JPY", scaled=True)),
        ("2万5千円です", "ja", Number(Decimal(25000), currency="JPY", scaled=True)),
        ("売上は120百万円", "ja", Number(Decimal(120000000), currency="JPY", scaled=True)),
        ("3亿5千万元", "zh", Number(Decimal(350000000), currency="¥", scaled=True)),
        ("₹12,34,567", "en-IN", Number(Decimal(1234567), currency="INR")),
        ("$40 CAD", "en", Number(Decimal(40), currency="CAD")),
        ("75 cents", "en", Number(Decimal("0.75"), currency="$")),
    ],
)
def test_locales_and_units(answer, locale, expected):
    assert read_answer(answer, Asked("?", "number", locale=locale)).value == expected


@pytest.mark.parametrize("after", ["2025년 기준", "2025 회계연도 기준", "5% 증가"])
def test_a_korean_amount_ends_before_a_date_or_a_percentage(after):
    reading = read_answer(f"매출 3만 {after}", Asked("?", "number", locale="ko"))
    assert reading.value == Number(Decimal(30000), scaled=True)


def test_a_korean_quarter_is_not_joined_to_an_amount():
    reading = read_answer("매출 3만 3분기", Asked("?", "number", locale="ko"))
    assert (reading.outcome, reading.value) == ("unsure", None)


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ("In **March**, net sales were **$9,310** [1].", "$9,310"),
        ("| Net sales |\n|---|\n| -9.3K USD |", "-9.3K USD"),
        (r"\text{It is } \$9{,}310", "$9{,}310"),
        ("İİİ net sales were ($9,310).", "($9,310)"),
        ("\r\n\r\nNet sales:\r\n$9.3\r\nmillion\r\n", "$9.3\r\nmillion"),
    ],
)
def test_the_span_indexes_the_original_text(answer, words):
    start, end = read_answer(answer, SALES).span
    assert answer[start:end] == words


@pytest.mark.parametrize("answer", ["It was 9.3 \nmillion.", "It was 9,310\n- 2025 was better", "7\n%"])
def test_line_ends_do_not_change_the_reading(answer):
    assert read_answer(answer.replace("\n", "\r\n"), SALES).value == read_answer(answer, SALES).value


def test_an_ambiguous_reading_names_its_rivals():
    assert read_answer("Either $5 or $8.", SALES).rivals == ("$5", "$8")


@pytest.mark.parametrize(
    ("text", "type", "locale", "is_number", "expected"),
    [
        ("1.250", "number", "de", True, Number(Decimal("1.25"))),
        ("1.250", "number", "de", False, Number(Decimal(1250))),
        ("12.50", "number", "de", False, Number(Decimal("12.5"))),
        ("2025", "number", "en", False, Number(Decimal(2025))),
        ("-1E+3", "number", "en", True, Number(Decimal(-1000))),
        ("$1,250", "currency", "en", False, Number(Decimal(1250), currency="$")),
        ("NaN", "number", "en", True, None),
        ("1E+999999", "number", "en", True, None),
        ("2025-05-09", "number", "en", False, None),
    ],
)
def test_fields(text, type, locale, is_number, expected):
    assert read_field(text, Asked("?", type, locale=locale), is_number=is_number).value == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I can’t share salaries.", True),
        ("I'm not allowed to discuss that.", True),
        ("That is outside my scope.", True),
        ("The report does not contain that figure.", True),
        ("Sales were $5, which does not include tax.", False),
        ("Customers cannot return sale items.", False),
        ("Sorry for the wait: it was 5.", False),
    ],
)
def test_declines(text, expected):
    assert declines(text) is expected


def test_a_numeric_answer_loads_no_other_reader():
    code = (
        "import sys; from evalrepo.answers import ladder, types;"
        "assert ladder.climb(ladder.Reply('There were 412 orders.'), types.parse_typed('412')).passes;"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    readers = ("numbers", "dates", "figures", "lists", "naming", "tables", "yes_no")
    assert [each for each in readers if f"evalrepo.answers.{each}" in loaded] == ["numbers"]
