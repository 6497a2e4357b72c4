from decimal import Decimal

import pytest

from evalrepo.answers.reader import read_answer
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
