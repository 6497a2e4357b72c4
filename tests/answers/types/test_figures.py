import pytest

from evalrepo.answers import ladder, types
from evalrepo.answers.table import Table
from evalrepo.evaluations.expect import Expect

SALES = ("What were revenue and orders in March 2026?", {"revenue": "48200", "orders": "612"})
REGION = ("What were EMEA's revenue and orders?", SALES[1])
GROSS = ("What were gross and net revenue?", {"gross_revenue": "9100", "net_revenue": "8300"})
WAIT = ("What were the mean and median wait in days?", {"mean wait": "3", "median wait": "2"})
BASKET = ("How many orders were there, and what is the AOV?", {"orders": "99", "aov": "16.89"})
RESULT = ("What were profit and margin?", {"profit": "-500", "margin": "-2%"})
BUYER = ("Who was the top customer, and what did they spend?", {"customer": "Acme Ltd", "spend": "5400"})
DATES = ("When were the first and last orders?", {"first order": "2024-01-05", "last order": "2026-03-02"})
CLINIC = ("Referrals and recoveries?", {"recoveries": "31", "referrals": "90"})
GUESTS = ("How many were invited, and how many attended?", {"invited": "10", "attended": "8"})
BALANCE = ("How many savers, and what average balance?", {"savers": "4", "average_balance": "200"})
BY_MONTH = "| Month | Revenue | Orders |\n|-|-|-|\n"


def read(asking, answer, table=None, quote=(), **keys):
    question, values = asking
    trusted = types.parse(Expect(values=values, **keys).given(question=question))
    return ladder.climb(ladder.Reply(answer, table=table, quote=quote), trusted)


@pytest.mark.parametrize(
    ("asking", "answer"),
    [
        (
            SALES,
            "- **Total revenue:** $48,200\n- **Number of orders:** 612\n- **Revenue per customer:** $120",
        ),
        (SALES, "Revenue: $48,200 | Orders: 612"),
        (SALES, "### Revenue\n**$48,200**\n\n### Orders\n**612**\n\nAverage order value was $78.76."),
        (SALES, BY_MONTH + "| 2026-02 | $41,000 | 540 |\n| 2026-03 | $48,200 | 612 |"),
        (SALES, BY_MONTH + "| Web | $20,000 | 300 |\n| Shops | $28,200 | 312 |\n| Total | $48,200 | 612 |"),
        (SALES, "| Metric | Plan | Actual |\n|-|-|-|\n| Revenue ($k) | 60 | 48.2 |\n| Orders | 700 | 612 |"),
        (SALES, '```json\n{"month": "2026-03", "totalRevenue": 48200.0, "orderCount": 612}\n```'),
        (SALES, "Sales came to about $48.2K. Customers placed 612 orders."),
        (SALES, "We had 612 orders totaling $48,200 in March."),
        (SALES, "Revenue and orders were $48,200 and 612, respectively."),
        (SALES, "Revenue rose 5% to $48,200, while orders fell from 740 to 612."),
        (SALES, "612 orders, $48,200 revenue (February: 540 orders, $41,000 revenue)."),
        (SALES, "North had revenue of $20,000. Total revenue was $48,200 on 612 orders."),
        (SALES, "Revenue was $48,200 on 500 orders. Sorry, there were 612 orders."),
        (
            REGION,
            "| Region | Revenue | Orders |\n|-|-|-|\n| APAC | $20,000 | 300 |\n| EMEA | $48,200 | 612 |",
        ),
        (SALES, "48,200 and 612"),
        (CLINIC, "We saw thirty-one recoveries and 90 referrals."),
        (SALES, "There were 612 orders in March, which fetched $48,200."),
        (SALES, "Orders: 612\nOrder lines: 900\nRevenue: $48,200"),
        (SALES, "We had 612 orders against $48,200 of revenue."),
        (CLINIC, "Of late, 31 got better, while we made 90 referrals."),
        (CLINIC, "- Got better: 31\n- Referrals: 90"),
        (CLINIC, "We passed 90 on. Happily, 31 got better."),
        (GROSS, "Gross came to $9,100; after $800 of refunds, net was $8,300."),
        (WAIT, "| Average | p50 |\n|-|-|\n| 3 days | 2 days |"),
        (BASKET, "Our average order value is $16.89 across 99 orders."),
        (RESULT, "We made a loss of $500, a margin of -2%."),
        (BUYER, "- Customer: Acme Ltd\n- Total spent: $5,400"),
        (DATES, "The first order was placed on January 5, 2024, and the last on 2 March 2026."),
        (SALES, "We racked up 612 orders worth $48,200."),
        (SALES, "Six hundred and twelve orders brought in forty-eight thousand two hundred dollars."),
        (SALES, "Across 9,000 rows of orders, I count 612 orders and $48,200 in revenue [1]."),
        (SALES, "We had 612 orders and $48,200 in revenue 🎉 Tell me if you would like more."),
        (GUESTS, "8 of the 10 invited guests attended."),
        (GUESTS, "The talk was attended by 8 of the 10 guests invited."),
        (BALANCE, "Savers: 4\nTotal balance: $800\nAverage = 800 / 4 = $200"),
        (CLINIC, "We made 90 referrals and saw 31 recoveries. So 34% of the referrals went well."),
        (("Signups and logins?", {"logins": "9", "signups": "4"}), "There were 9 logins and 4 sign-ups."),
        (("Pupils and fees?", {"pupils": "40", "fees": "800"}), "40 pupils paid $800, or $20 each."),
    ],
)
def test_figures_under_their_own_names_pass(asking, answer):
    assert read(asking, answer).passes


@pytest.mark.parametrize(
    ("asking", "answer", "wrong"),
    [
        (GROSS, "Net revenue was $9,100 and gross revenue was $8,300.", ["gross_revenue", "net_revenue"]),
        (SALES, "Revenue and orders were 612 and 48,200, respectively.", ["revenue", "orders"]),
        (SALES, "Revenue rose from $48,200 to $51,000, on 612 orders.", ["revenue"]),
        (SALES, "| Revenue ($M) | Orders |\n|-|-|\n| 48,200 | 612 |", ["revenue"]),
        (SALES, BY_MONTH + "| Feb | $48,200 | 612 |\n| Mar | $48,200 | 540 |", ["orders"]),
        (SALES, "There were 540 orders.", ["orders"]),
        (CLINIC, "We made 31 referrals, and 90 got better.", ["recoveries", "referrals"]),
        (DATES, "First order: 2026-03-02\nLast order: 2024-01-05", ["first order", "last order"]),
    ],
)
def test_each_wrong_figure_is_named(asking, answer, wrong):
    match = read(asking, answer).match
    assert (match.failure, [row.expected[0] for row in match.table.differing]) == ("wrong_value", wrong)
    assert all(name in match.message for name in wrong)


@pytest.mark.parametrize(
    ("asking", "answer"),
    [
        (SALES, "48,200, 612 and 9"),
        (SALES, "612 and $48,200"),
        (SALES, "There were 612 orders, worth $48,200 or $52,000."),
        (SALES, "There were 612 orders, including $48,200 by card."),
        (SALES, "There were 612 orders, averaging $48,200."),
        (SALES, "There were 612 orders, and freight was $48,200."),
        (SALES, "There were 612 orders, with $48,200 in refunds."),
        (SALES, "I could not find revenue. There were 612 orders, for $48,200."),
        (SALES, "There were 612 orders. We banked $48,200. We moved $300."),
        (CLINIC, "We made 90 referrals. Of 31 staff, Ann made 12 referrals."),
        (CLINIC, "We made 90 referrals, and 31 left while 7 stayed."),
        (SALES, "Shipping costs were $48,200 and there were 612 orders."),
        (SALES, "Revenue was $48,200 from 612 customers."),
        (SALES, "Revenue was $48,200 and 612 orders were cancelled."),
        (SALES, "Revenue was not $48,200. There were 612 orders."),
        (SALES, "Revenue was either $48,200 or $52,000, on 612 orders."),
        (SALES, "In February, revenue was $48,200 and orders were 612."),
        (SALES, "The revenue target was $48,200 and we had 612 orders."),
        (SALES, "Revenue was $52,000 on 612 orders.\n\n- Revenue: $48,200"),
        (SALES, BY_MONTH + "| Web | $48,200 | 612 |\n| Shops | $28,200 | 312 |"),
        (REGION, "In APAC, revenue was $48,200 and there were 612 orders."),
        (WAIT, "| Mean | Median |\n|-|-|\n| 3 hours | 2 hours |"),
        (WAIT, "The mean wait was 3 hours and the median wait was 2 hours."),
        (BALANCE, "Savers: 4\nTotal balance: $200"),
    ],
)
def test_a_figure_that_cannot_be_placed_is_neither_right_nor_wrong(asking, answer):
    match = read(asking, answer).match
    assert match is None or match.failure == "ambiguous"


def test_a_partly_placed_answer_goes_on_to_the_judge():
    answer = "We made 90 referrals. Happily, 31 got better. Another team saw 4. Then 7 moved away."
    assert read(CLINIC, answer).reading.outcome == "unsure"
    found = read(CLINIC, answer, quote=("90 referrals", "31 got better"))
    assert (found.rung, found.passes) == ("judge", True)


def test_a_quote_cannot_move_a_figure_that_the_rules_placed():
    answer = "Some 90 came. Then 31 got better. Then 7 moved away. We made 12 referrals."
    assert not read(CLINIC, answer, quote=("90", "31")).passes


@pytest.mark.parametrize(
    ("prose", "passes"),
    [("See below.", True), ("There were 612 orders.", True), ("There were 5 orders.", False)],
)
def test_rows_decide_unless_the_prose_gives_another_figure(prose, passes):
    assert read(SALES, prose, Table.of(["order_count", "revenue"], [[612, 48200]])).passes is passes


@pytest.mark.parametrize(
    ("answer", "failure"),
    [
        ("Revenue: $4.1M\nOrders: 30\nMargin: 12%", None),
        ("Revenue: €4.1M\nOrders: 30\nMargin: 12%", "wrong_unit"),
        ("Revenue: $4.1M\nOrders: 31\nMargin: 12%", "wrong_value"),
    ],
)
def test_the_questions_unit_and_scale_apply_to_the_figures_that_can_take_them(answer, failure):
    values = {"revenue": "4.1", "orders": {"value": "30", "type": "count", "tolerance": "0"}, "margin": "12%"}
    assert read(("How did we do?", values), answer, unit="USD", scale="millions").match.failure == failure


@pytest.mark.parametrize(
    "words",
    [
        "Revenue was $48,200 on 612 orders.",
        "Revenue: $48,200\n- Orders: 612",
        "| Revenue | Orders |\n|-|-|\n| 48,200 | 612 |",
    ],
)
def test_the_words_that_gave_the_figures_are_quoted(words):
    found = read(SALES, f"Happy to help.\n\n{words}\n\nAnything else?")
    assert (found.passes, found.words.strip()) == (True, words)
