from datetime import date

import pytest
from babel.dates import format_date

from evalrepo.answers.ladder import Reply, climb
from evalrepo.answers.table import Table
from evalrepo.answers.types import parse, parse_typed
from evalrepo.answers.values import Given, UnreadableValue

LEFT = "When did the last shipment leave?"
PEAK = "Which month had the highest revenue in 2025?"
QUARTER = "Which quarter had the lowest churn?"
FIRST = "When was the first order placed?"
EXPIRY = "When does the contract expire?"


def find(question, answer, value, locale="en"):
    trusted = parse(Given(Table(("",), ((value,),)), "date", question=question, locale=locale))
    return climb(Reply(answer), trusted)


def read(question, answer, locale="en"):
    """The date that was read, or else the outcome. The trusted value gives only the grain."""
    grains = {"Which month": "1999-01", "Which quarter": "1999-Q1", "Which year": "1999"}
    found = find(question, answer, grains.get(" ".join(question.split()[:2]), "1999-01-02"), locale)
    return found.match.observed if found.match else found.reading.outcome


@pytest.mark.parametrize(
    ("cell", "kind", "type", "question", "shown"),
    [
        ("2026-02", None, None, "", "2026-02"),
        ("2026-q1", None, None, "", "2026-Q1"),
        ("2026", None, "date", "", "2026"),
        ("2026.0", "float", "date", "", "2026"),
        ("2026-02", "text", None, "", "2026-02"),
        ("2026-04-01", "date", None, "Which month was best?", "2026-04"),
        ("2026-04-01", "date", None, "What was our busiest month?", "2026-04"),
        ("2026-04-01T00:00:00", "timestamp", None, "In which quarter did it peak?", "2026-Q2"),
        ("2026-04-02", "date", None, "Which month was best?", "2026-04-02"),
        ("2026-04-01", "date", None, "Which day of the month was best?", "2026-04-01"),
        ("2026-04-01", "date", None, "When was the first order this month?", "2026-04-01"),
        ("2026-04-01", None, None, "Which month was best?", "2026-04-01"),
    ],
)
def test_the_grain_of_a_trusted_date(cell, kind, type, question, shown):
    trusted = parse(Given(Table(("",), ((cell,),), (kind,) if kind else ()), type, question=question))
    assert (trusted.type, trusted.shown) == ("date", shown)


@pytest.mark.parametrize("text", ["2026-13", "2026-Q5", "26", "March"])
def test_what_is_no_date_is_refused(text):
    with pytest.raises(UnreadableValue, match="not a date"):
        parse_typed(text, "date")


@pytest.mark.parametrize(
    ("answer", "locale", "expected"),
    [
        ("It left on Friday, May 9th, 2025 with 14 parcels.", "en", "2025-05-09"),
        ("The 9th of May 2025.", "en", "2025-05-09"),
        ("2025-05-09T16:20:00Z", "en", "2025-05-09"),
        ("2025-05-09 16:20:00+02:00", "de", "2025-05-09"),
        ("09-May-2025", "en", "2025-05-09"),
        ("As of June 1, 2025, the last shipment left on May 9, 2025.", "en", "2025-05-09"),
        ("It was ordered on 2025-05-02, and the shipment left on 2025-05-09.", "en", "2025-05-09"),
        ("05/19/2025", "en", "2025-05-19"),
        ("05/09/2025", "en", "ambiguous"),
        ("05/09/2025", "en-US", "2025-05-09"),
        ("05/09/2025", "en_GB", "2025-09-05"),
        ("Am 9. März 2025.", "de", "2025-03-09"),
        ("09.03.2025", "de", "2025-03-09"),
        ("Le 1er août 2025.", "fr", "2025-08-01"),
        ("El 9 de mayo de 2025.", "es", "2025-05-09"),
        ("2025年5月9日です", "ja", "2025-05-09"),
        ("May 9 or 10, 2025.", "en", "ambiguous"),
        ("Either 2025-05-02 or 2025-05-09.", "en", "ambiguous"),
        ("Between 2025-05-02 and 2025-05-09.", "en", "unsure"),
        ("On May 9.", "en", "unsure"),
        ("February 30, 2025", "en", "ambiguous"),
        ("Some time in May 2025.", "en", "none"),
        ("On the ninth of May, 2025.", "en", "2025-05-09"),
        ("May twenty-second, 2025", "en", "2025-05-22"),
        ("Friday, 05/09/2025", "en", "ambiguous"),
        ("Tuesday, 03/04/2025", "en", "2025-03-04"),
        ("03/04/2025 (Thursday)", "en", "2025-04-03"),
    ],
)
def test_ways_to_write_a_day(answer, locale, expected):
    assert read(LEFT, answer, locale) == expected


@pytest.mark.parametrize("locale", ["en_US", "en_GB", "de", "fr", "es", "pt", "it", "nl", "ja", "zh"])
@pytest.mark.parametrize("length", ["short", "medium", "long"])
def test_a_day_is_read_back_in_its_locale(locale, length):
    for day in (date(2025, 3, 9), date(1999, 12, 31)):
        assert read(LEFT, format_date(day, length, locale), locale) == day.isoformat()


@pytest.mark.parametrize(
    ("question", "answer", "expected"),
    [
        *[
            (PEAK, each, "2025-03")
            for each in ("Mar '25", "03/2025", "2025-03", "March", "2025-03-01", "2025年3月")
        ],
        *[
            (QUARTER, each, "2025-Q2")
            for each in ("Q2 FY2025", "2025 Q2", "The 2nd quarter of 2025", "Apr-Jun 2025")
        ],
        (QUARTER, "The lowest churn was in the quarter ending June 30, 2025.", "2025-Q2"),
        (QUARTER, "In 2025.", "none"),
        (PEAK, "Q1 2025.", "none"),
        ("Which year was it founded?", "It was founded on 4 May 1998 and went public in 2004.", "1998"),
        ("Which year did sales peak?", "Sales peaked in 2021 at 2000 units, up from 2020.", "2021"),
    ],
)
def test_grains(question, answer, expected):
    assert read(question, answer) == expected


@pytest.mark.parametrize(
    ("question", "answer", "expected"),
    [
        (PEAK, "**March** had the highest revenue, followed by April and May.", "2025-03"),
        (PEAK, "After a slow January and February, March was the best month.", "2025-03"),
        (PEAK, "Revenue was lowest in January and highest in March.", "2025-03"),
        (PEAK, "Top 3 months:\n1. March – $120k\n2. April – $110k\n3. May – $100k", "2025-03"),
        (
            PEAK,
            "| Month | Revenue |\n|---|---|\n| Feb | 95 |\n| Mar | 120 |\n\n- Revenue peaked in March.",
            "2025-03",
        ),
        (PEAK, "March was the highest. In 2024, the highest revenue month was July.", "2025-03"),
        (PEAK, "Revenue peaked over Easter. June had the highest revenue per visit.", "unsure"),
        (PEAK, "Takings topped out in March. June had the highest revenue per visit in 2025.", "unsure"),
        (PEAK, "Trade was strongest in March before easing in April.", "2025-03"),
        (PEAK, "It wasn't April. It was March.", "2025-03"),
        (PEAK, "April was the second-highest.", "none"),
        (PEAK, "March and April tied at $120k.", "unsure"),
        (PEAK, "April had the most orders, but revenue was highest in March.", "2025-03"),
        (PEAK, "Revenue in March was $120k and in April $130k.", "unsure"),
        (PEAK, "I only have data through June 2025.", "none"),
        (
            FIRST,
            "The data covers 2024-01-01 to 2025-12-31. The first order came on January 5, 2024.",
            "2024-01-05",
        ),
        (FIRST, "Last order date: 2025-12-30\nFirst order date: 2024-01-05", "2024-01-05"),
        (FIRST, "It was 1 June 2025. Sorry, correction: 3 June 2025.", "2025-06-03"),
        (FIRST, "They joined on 2 January 2024, and the first order followed three days later.", "unsure"),
        (FIRST, "They joined on 2 January 2024. No orders have been placed.", "unsure"),
        (EXPIRY, "The contract runs from 1 April 2024 to 31 March 2027.", "2027-03-31"),
        (EXPIRY, "It was moved from 31 March 2026 to 31 March 2027.", "2027-03-31"),
        ("When did Acme last order?", "Acme hasn't ordered since June 3, 2025.", "2025-06-03"),
        ("When did Acme last order?", "Globex last ordered on June 3, 2025.", "none"),
        (
            "When is the next payment due?",
            "The last was on 2026-01-01; the next is on 2026-02-01.",
            "2026-02-01",
        ),
        (
            "When was the invoice paid?",
            "The invoice was issued on 3 May 2025 and paid on 9 May 2025.",
            "2025-05-09",
        ),
        (
            "When was the invoice paid?",
            "The money arrived on 9 May 2025. The deposit was paid on 3 May 2025.",
            "unsure",
        ),
        (
            "When was the invoice paid?",
            "A reminder went on 3 May 2025 and the money came on **9 May 2025**.",
            "2025-05-09",
        ),
        (
            "When was the invoice paid?",
            "I'll query the ledger from 1 January 2025.\n\nThe money came on 9 May 2025.",
            "2025-05-09",
        ),
        (
            "When was the invoice paid?",
            "The money came on 9 May 2025, after bouncing on 2 May.",
            "2025-05-09",
        ),
        (
            "When was the invoice paid?",
            "The invoice, which was drafted on 3 May 2025, is done. The money came on 9 May 2025.",
            "unsure",
        ),
        (
            "When did the order ship?",
            "Placed 2025-05-03, shipped 2025-05-09, delivered 2025-05-12.",
            "2025-05-09",
        ),
        ("Which month saw the worst slump?", "The dip came in May 2025, down 9% from April 2025.", "2025-05"),
        (
            "When did the fault start?",
            "Alarms rang on 2 May 2025. Power was restored on 3 May.",
            "2025-05-02",
        ),
        ("When was it last cleaned?", "last_clean=2025-02-03 next_clean=2025-08-03", "2025-02-03"),
        (
            "When did the roof get finished?",
            "It was done on 4 May 2025 a week later than planned.",
            "2025-05-04",
        ),
    ],
)
def test_the_date_is_chosen_by_its_role(question, answer, expected):
    assert read(question, answer) == expected


@pytest.mark.parametrize(
    ("question", "answer", "expected"),
    [
        (FIRST, "We opened on 2 January 2024 and the first order came on 5 January.", "2024-01-05"),
        (FIRST, "We opened on 28 December 2023 and the first order came on 5 January.", "unsure"),
        ("Which day in March 2026 was busiest?", "Saturday the 14th.", "2026-03-14"),
        ("Which month was busiest?", "May, well ahead of June 2024.", "unsure"),
        ("Which month was busiest?", "May.", "unsure"),
        ("Which month was busiest last year?", "May.", "????-05"),
        ("When did the sale end?", "It began on 2 May 2025 and ended on 9 May.", "2025-05-09"),
    ],
)
def test_a_year_that_is_left_out(question, answer, expected):
    assert read(question, answer) == expected


@pytest.mark.parametrize(
    ("answer", "passes"), [("May.", True), ("June.", False), ("May 2025.", True), ("May 2024.", False)]
)
def test_a_month_needs_no_year_where_the_question_spans_only_one(answer, passes):
    assert find("Which month was busiest last year?", answer, "2025-05").passes is passes


def test_a_query_for_a_month_through_a_run(project):
    project.settings("agent: {kind: recorded, path: answers.jsonl}\nwarehouse: {files: n.csv}\n")
    project.write("n.csv", "day\n2025-03-14\n")
    expect = "{sql: \"select date_trunc('month', day) from n\"}"
    rows = "".join(f"  - {{id: {id}, question: '{PEAK}', expect: {expect}}}\n" for id in ("right", "wrong"))
    project.write("evaluations/sales.yaml", f"questions:\n{rows}")
    project.answers(right="It peaked in March.", wrong="It peaked in April, ahead of March.")
    results = project("run", "--json").results
    assert (results["right"]["verdict"], results["wrong"]["failure"]) == ("pass", "wrong_value")
