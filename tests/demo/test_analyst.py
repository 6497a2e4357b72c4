"""The demo agent alone, checked against sums made here from the CSV file."""

import csv
import runpy
import shutil
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import duckdb
import pytest

from demo.analyst import answer
from demo.make_data import write_data

ROOT = Path(__file__).parents[2]
DEMO = ROOT / "demo"
ORDERS = list(csv.DictReader((DEMO / "data/orders.csv").read_text("utf-8").splitlines()))
JANUARY = "What was net revenue in January 2026?"


def ask(question, *later, agent=answer):
    messages = [{"role": "user", "content": question}]
    for words in later:
        messages += [{"role": "assistant", "content": "..."}, {"role": "user", "content": words}]
    return agent({"question": question, "messages": messages})


def briefly(question, agent=answer):
    return ask(question, "One value, please.", agent=agent)["answer"]


def net_revenue(first, last, **where):
    total = sum(
        Decimal(order["gross"]) - Decimal(order["refund"])
        for order in ORDERS
        if order["status"] == "completed"
        and first <= order["ordered_at"][:10] <= last
        and all(order[column] in values for column, values in where.items())
    )
    return f"${total:,.2f}"


@pytest.mark.parametrize(
    ("period", "first", "last"),
    [
        ("in January 2026", "2026-01-01", "2026-01-31"),
        ("for Feb, 2026", "2026-02-01", "2026-02-28"),
        ("in December", "2025-12-01", "2025-12-31"),
        ("in 2026-03", "2026-03-01", "2026-03-31"),
        ("in Q4 2025", "2025-10-01", "2025-12-31"),
        ("in 2026 Q1", "2026-01-01", "2026-03-31"),
        ("in the first quarter of 2026", "2026-01-01", "2026-03-31"),
        ("in 2025", "2025-01-01", "2025-12-31"),
        ("on March 3rd, 2026", "2026-03-03", "2026-03-03"),
        ("on the 3rd of March 2026", "2026-03-03", "2026-03-03"),
        ("from January 5 to 11, 2026", "2026-01-05", "2026-01-11"),
        ("5-11 January 2026", "2026-01-05", "2026-01-11"),
        ("from 5 January to 11 February 2026", "2026-01-05", "2026-02-11"),
        ("between 2026-01-05 and 2026-02-11", "2026-01-05", "2026-02-11"),
        ("from December 20 through January 4, 2026", "2025-12-20", "2026-01-04"),
        ("from January to February 2026", "2026-01-01", "2026-02-28"),
        ("overall", "2025-01-01", "2026-12-31"),
    ],
)
def test_periods(period, first, last):
    assert briefly(f"What was net revenue {period}?") == net_revenue(first, last)


@pytest.mark.parametrize(
    ("phrase", "where"),
    [
        ("for region EMEA", {"region": ["EMEA"]}),
        ("in the emea region", {"region": ["EMEA"]}),
        ("in Europe and Asia Pacific", {"region": ["EMEA", "APAC"]}),
        ("via the mobile app in AMER", {"channel": ["app"], "region": ["AMER"]}),
        ("for product Burr Grinder", {"product": ["Burr Grinder"]}),
        ("for tea", {"product": ["Sencha", "Earl Grey", "Rooibos"]}),
        ("for status completed", {}),
    ],
)
def test_dimension_values(phrase, where):
    expected = net_revenue("2026-01-01", "2026-01-31", **where)
    assert briefly(f"What was net revenue in January 2026 {phrase}?") == expected


@pytest.mark.parametrize("metric", sorted(path.stem for path in (ROOT / "metrics").iterdir()))
@pytest.mark.parametrize("column", ["region", "channel", "product"])
def test_every_metric_is_understood_for_every_dimension_value(metric, column):
    for value in {order[column] for order in ORDERS}:
        response = ask(f"What was {metric} in March 2026 for {column} {value}?")
        assert f"{column} in ('{value}')" in response["sql"]
        assert f"for {column} {value} in March 2026" in response["answer"]


@pytest.mark.parametrize(
    ("question", "reason"),
    [
        ("What was gross margin in January 2026?", 'no definition of "gross margin"'),
        ("What was net revenue for region Atlantis?", "atlantis"),
        ("What was net revenue outside EMEA?", "outside"),
        ("What was net revenue'; drop table orders; --", "drop table"),
        ("What was net revenue in January and March 2026?", "one period"),
        ("What was net revenue on February 30, 2026?", "not in the calendar"),
        ("What was net revenue from March 2026 to January 2026?", "ends before it starts"),
        ("What was the highest net revenue?", "what to rank"),
        ("", "no measure"),
    ],
)
def test_declines_what_its_context_does_not_cover(question, reason):
    response = ask(question)
    assert reason in response["answer"]
    assert response["refused"]
    assert "sql" not in response


def test_a_period_without_orders_has_no_value():
    assert "no matching orders" in ask("What was net revenue in June 2024?")["answer"]


def test_compares_only_with_a_period_that_the_data_covers():
    assert net_revenue("2025-12-01", "2025-12-31") in ask(JANUARY)["answer"]
    assert "%" not in ask("What was net revenue in Q1 2026?")["answer"]


def test_rankings_and_breakdowns_come_with_their_values():
    assert ask("Which channel had the fewest orders?")["value"] == "marketplace"
    rows = ask("Show orders by region")["table"]["rows"]
    assert dict(rows)["EMEA"] == sum(order["region"] == "EMEA" for order in ORDERS)


def test_its_sql_gives_its_answer():
    database = duckdb.connect()
    for path in (DEMO / "data").iterdir():
        database.read_csv(str(path)).create(path.stem)
    [(total,)] = database.execute(ask(JANUARY)["sql"]).fetchall()
    assert f"${total:,.2f}" == net_revenue("2026-01-01", "2026-01-31")


def test_a_follow_up_keeps_the_conversation():
    assert ask(JANUARY)["conversation_id"] != ask(JANUARY)["conversation_id"]
    assert answer({"question": JANUARY, "conversation_id": "c1"})["conversation_id"] == "c1"


def test_threads_get_their_own_answers():
    days = [f"2026-01-{day:02}" for day in range(1, 32)]
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(briefly, [f"What was net revenue on {day}?" for day in days]))
    assert answers == [net_revenue(day, day) for day in days]


def test_a_changed_definition_changes_the_version_and_only_its_own_answers(tmp_path):
    # The copy has no evaluations/ or metrics/ beside it.
    copy = shutil.copytree(DEMO, tmp_path / "demo")
    agent = runpy.run_path(str(copy / "analyst.py"))["answer"]
    assert ask(JANUARY, agent=agent)["version"] == ask(JANUARY)["version"]

    context = copy / "context.yaml"
    context.write_text(context.read_text("utf-8").replace("sum(gross - refund)", "sum(gross)"), "utf-8")
    gross = "What was gross revenue in January 2026?"
    assert briefly(JANUARY, agent) == briefly(gross, agent) == briefly(gross) != briefly(JANUARY)
    assert ask(JANUARY, agent=agent)["version"] != ask(JANUARY)["version"]


def test_the_data_is_what_its_script_writes(tmp_path):
    write_data(tmp_path)
    made = {path.name: path.read_text("utf-8") for path in tmp_path.iterdir()}
    assert made == {path.name: path.read_text("utf-8") for path in (DEMO / "data").iterdir()}
