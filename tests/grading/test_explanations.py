import pytest

from evalrepo.grading.evidence import QueryResult
from evalrepo.grading.sql import differences, sort_columns

TRUSTED = "select sum(gross) from orders where status = 'done' and day >= '2026-01-01' and day < '2026-02-01'"
JANUARY = "day between date '2026-01-01' and date '2026-01-31'"


@pytest.mark.parametrize(
    ("expect", "answer", "words"),
    [
        ("4.5%", "0.045%", "too small by a factor of 100"),
        ("48", "48,000", "too large by a factor of 1,000"),
        ("-340", "340", "sign is flipped"),
        ("48213.4", "48,200", "rounded"),
        ("31.2684", "31.27", "rounded"),
        ("500", "777", "trusted value of sales/other"),
        ("500", "612", None),
        ("612", "1,000", None),
    ],
)
def test_what_is_visible(project, expect, answer, words):
    project.questions(q=expect, other=777)
    project.answers(q=answer, other=777)
    results = project("run", "--json").results
    assert [words in each for each in results["q"]["explanations"]] == ([True] if words else [])
    assert results["other"]["explanations"] == []


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        (f"SELECT SUM(o.\"GROSS\") AS x FROM shop.Orders o WHERE {JANUARY} AND (o.status IN ('done'))", None),
        (f"select sum(gross) from orders where {JANUARY}", "lacks the filter status = 'done'"),
        (TRUSTED + " and region = 'EMEA'", "adds the filter region = 'EMEA'"),
        (TRUSTED.replace("= 'done'", "<> 'void'"), "filters on status <> 'void', not status = 'done'"),
        (TRUSTED.replace("orders", "carts"), "reads carts; the trusted query reads orders"),
        (TRUSTED.replace("sum", "avg"), "computes avg(gross)"),
        (
            TRUSTED.replace("< '2026-02", "<= '2026-02"),
            "to 2026-02-01; the trusted query covers day from 2026-01-01 to 2026-01-31",
        ),
        ("select sum(gross) from orders where status = 'done'", "covers all dates"),
        ("select sum(gross) from orders where status = 'done' and month(day) = 1", None),
        (TRUSTED.replace("< '2026-02-01", "< '2026-01-31 23:59:59"), None),
        (
            TRUSTED.replace("sum(gross)", "sum(gross) filter (where status = 'done')").replace(
                "status = 'done' and", ""
            ),
            None,
        ),
        ("not sql at (all", None),
    ],
)
def test_how_the_agents_sql_differs(sql, words):
    assert [words in each for each in differences(sql, QueryResult(TRUSTED, dialect="duckdb"))] == (
        [True] if words else []
    )


def test_the_demos_broken_definition_is_named(quick_demo):
    quick_demo.replace("demo/context.yaml", "sum(gross - refund)", "sum(gross)")
    result = quick_demo("run", "--question", "january-net-revenue", "--json").results["january-net-revenue"]
    assert result["explanations"][:1] == [
        "The agent's SQL computes sum(gross); the trusted query computes sum(gross - refund)."
    ]


@pytest.mark.parametrize(
    ("order", "places"), [("2 desc", [1]), ("n, item", [1, 0]), ("count(*)", [1]), ("n, max(day)", None)]
)
def test_the_columns_that_a_query_sorts_by(order, places):
    assert (
        sort_columns(f"select item, count(*) as n from t group by 1 order by {order}", None, ["item", "n"])
        == places
    )


def test_a_sort_by_another_tables_column_of_the_same_name_is_not_in_the_result():
    assert sort_columns("select a.n from a, b order by b.n", None, ["n"]) is None
    assert sort_columns("select a.n from a, b order by a.n", None, ["n"]) == [0]
