from decimal import Decimal

import pytest

from evalrepo.answers.numbers.reading import read_answer
from evalrepo.answers.values import Asked

CHURN = Asked("What was the churn rate in May?", "percent")
ORDERS = Asked("How many orders were completed in May?", "count")
CHANGE = Asked("By how much did revenue change?", "percent")


@pytest.mark.parametrize(
    ("asked", "text", "amount"),
    [
        (CHURN, "The churn rate in May was 3.1%, up 0.4 percentage points from April.", "3.1"),
        (CHURN, "Churn improved 0.4 pp to 3.1%.", "3.1"),
        (CHURN, "31 of 1,000 customers churned (3.1%).", "3.1"),
        (Asked("What was the loss ratio?", "percent"), "The loss ratio was 61%, down 2% on April.", "61"),
        (CHANGE, "Revenue ▼ 7%", "-7"),
        (CHANGE, "Revenue ↑7%", "7"),
        (ORDERS, "## 1. Result\n96\n\n## 2. Method\nI counted them.", "96"),
        (Asked("What would a 5% fee earn?", "number"), "It would earn $800, at a rate of 0.05.", "800"),
        (ORDERS, "96 of the 120 went through. The other 24 orders are open.", "96"),
        (ORDERS, "## Result\n96\n\n## Method\nI checked 130 orders by hand.", "96"),
        (ORDERS, "We closed 96 deals, up from April's 80.", "96"),
        (ORDERS, "Orders were budgeted at 80, but we did 96.", "96"),
        (Asked("How many tins fit in a crate?", "count"), "One crate holds 48 of them.", "48"),
        (
            Asked("In which year did the mill first make paper bags?", "number"),
            "The mill made paper bags from scratch in 1911. Its first shop opened in 1920.",
            "1911",
        ),
        (ORDERS, "The query returned 1 row: 96.", "96"),
        (ORDERS, "There were 96 orders, want a breakdown?", "96"),
        (ORDERS, "The first query failed. 96 orders were completed in May.", "96"),
        (
            Asked("What was EMEA's revenue in Q1?", "currency"),
            "EMEA contributed $2M of the $5M in Q1 revenue.",
            "2e6",
        ),
        (
            Asked("What was revenue in EMEA in Q1?", "currency"),
            "EMEA contributed $2M of the $5M in Q1 revenue.",
            "2e6",
        ),
    ],
)
def test_reads_the_value_committed_to(asked, text, amount):
    assert read_answer(text, asked).value.amount == Decimal(amount)


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("The query failed and returned 0 rows.", "refusal"),
        ("Rate limit exceeded. Try again in 45s.", "refusal"),
        ("Do you mean the 96 orders shipped or those paid?", "none"),
        ("Should I count the 96 open orders, or leave them out?", "none"),
    ],
)
def test_a_failure_or_a_question_commits_to_nothing(text, outcome):
    assert read_answer(text, ORDERS).outcome == outcome


FUEL = Asked("What did the Leeds depot spend on fuel?", "currency")
DINERS = Asked("How many diners came on Friday?", "count")


@pytest.mark.parametrize(
    ("asked", "text", "amount"),
    [
        (FUEL, "The fleet used $9,000. Our Leeds site burned through **$700** of diesel.", "700"),
        (FUEL, "Leeds filled up for $700, well below the usual $950.", "700"),
        (FUEL, "Diesel set us back $700. Tyres came to another $200.", "700"),
        (FUEL, "Diesel set us back $700 ⛽ Last winter it was $950.", "700"),
        (FUEL, "Diesel is at $700, and should reach $900 by June.", "700"),
        (DINERS, "We seated 90 people: 30 on the terrace and 60 indoors.", "90"),
        (CHURN, "The service was cancelled by 3.1% of members.", "3.1"),
        (CHURN, '{"lost": 31, "churn_pct": 3.1}', "3.1"),
        (Asked("What is the average basket?", "number"), "count 80\nmean 21.5\nstd 4.2", "21.5"),
        (Asked("How many crates left in May?", "count"), "620 crates, or 20 crates a day.", "620"),
        (Asked("How much gas was used, in cubic metres?", "number"), "We burned 410 m³.", "410"),
    ],
)
def test_the_lead_or_the_bold_figure_may_paraphrase_the_question(asked, text, amount):
    assert read_answer(text, asked).value.amount == Decimal(amount)


@pytest.mark.parametrize(
    ("asked", "text", "decoy"),
    [
        (ORDERS, "We took **120** orders in May. 96 were completed.", 120),
        (ORDERS, "96 orders were completed in May. **12** of the completed orders came from Hull.", 12),
        (ORDERS, "The log has 110 completed orders. After removing duplicates, I count 96.", 110),
        (CHURN, "96.9% of members stayed, while 3.1% left.", Decimal("96.9")),
        (FUEL, "Fuel spend across the depots was **$2,000**. Leeds accounted for $700.", 2000),
        (FUEL, "The dashboard puts Leeds fuel at $750. The ledger has $700.", 750),
        (FUEL, "Fuel and oil together cost Leeds $900. Fuel alone was $700.", 900),
    ],
)
def test_a_lead_or_bold_figure_with_a_better_rival_is_not_read(asked, text, decoy):
    reading = read_answer(text, asked)
    assert reading.value is None or reading.value.amount != decoy


def count(question):
    return Asked(f"How many {question}?", "count")


@pytest.mark.parametrize(
    ("asked", "text", "amount"),
    [
        (count("staff left"), "12 joined, 7 resigned.", 7),
        (count("deals were won"), "We signed 14 and lost 9.", 14),
        (count("invoices are overdue"), "There are 80 unpaid bills, 14 of them late.", 14),
        (count("pupils are boarding"), "60 students are boarding, 8 of them from abroad.", 60),
        (count("vans do we have"), "We run 42 vehicles, 30 of which are vans.", 30),
        (count("crates are empty"), "SELECT count(*) FROM crates WHERE load = 0\nThere are 18.", 18),
        (
            count("runners completed the race"),
            "- Started: 500\n- Finished: 400\n\nFour in five got home.",
            400,
        ),
        (Asked("What is the p90 wait?", "number"), "Nearly all wait 14 at worst. The p99 is 31.", 14),
        (Asked("What is our eNPS?", "number"), "With 40% fans and 10% critics, it comes to 30.", 30),
        (Asked("What do we owe Ann?", "currency"), "$700, which is $900 billed less the $200 deposit.", 700),
        (
            Asked("What was the budget variance?", "currency"),
            "We were $50 under budget: actual cost was $950.",
            -50,
        ),
        (Asked("What was net flow (in minus out)?", "currency"), "A net outflow of $30.", -30),
        (count("bids did we win"), "The team won six of their 20 bids.", 6),
        (count("crates did Hull send"), "```\n  depot  n\n0  York  70\n1  Hull  45\n```", 45),
        (FUEL, "```\n fuel_spend | fills\n------------+------\n     700.50 |    12\n```", Decimal("700.50")),
        (FUEL, "Leeds ran up $700 at the pumps.", 700),
        (Asked("What is the cost per kilo?", "currency"), "Cost: $900\nAnswer: $4/kg", 4),
        (
            Asked("What did the fair make after costs?", "currency"),
            "It cost $20, leaving **$70** for us.",
            70,
        ),
        (Asked("What is the ID of the top invoice?", "number"), "INV #5521, with 14 lines.", 5521),
        (Asked("What is the wait in seconds?", "number"), "95 s (1m 35s).", 95),
        (FUEL, "Fuel cost Leeds $700. That leaves $300 of the allowance.", 700),
    ],
)
def test_synonyms_opposites_and_working_single_out_a_figure(asked, text, amount):
    assert read_answer(text, asked).value.amount == amount


@pytest.mark.parametrize(
    ("question", "text"),
    [
        ("orders were shipped", "120 orders came in, of which 96 went out."),
        ("shipped orders were damaged", "120 orders shipped, 4 of them broken."),
        ("senior members are there", "We have 40 seniors, out of 300 members."),
        ("pending orders are overdue", "120 orders are pending, 4 of them past the date."),
    ],
)
def test_a_whole_is_not_read_where_its_part_may_be_what_was_asked(question, text):
    assert read_answer(text, count(question)).outcome == "unsure"
