from decimal import Decimal

import pytest

from evalrepo.evaluations.metric import Metric, MetricQuery
from evalrepo.warehouses.metrics import read_metric

JANUARY = {"start": "2026-01-01", "end": "2026-01-31"}


def read(warehouse, metric, query):
    metric = Metric(**{"table": "orders", "measure": "sum(gross)", "time": "placed"} | metric)
    return read_metric(warehouse, metric, MetricQuery(name="net-revenue", **query))


@pytest.mark.parametrize(
    ("metric", "query", "expected"),
    [
        ({}, {}, "152"),
        ({}, JANUARY, "70.75"),
        ({"time": "day"}, JANUARY, "70.75"),
        ({"time": "date(placed)"}, JANUARY, "70.75"),
        ({}, {"start": "2026-02-01"}, "80"),
        ({}, {"end": "2025-12-31"}, "1.25"),
        ({}, {"end": "9999-12-31"}, "152"),
        ({}, {"where": {"region": "o'hare 5%"}}, "20.25"),
        ({}, {"where": {"region": None}}, "40"),
        ({}, {**JANUARY, "where": {"Region": ["north", None]}}, "50.5"),
        ({}, {"where": {"store": [7, 12], "id": ["2", "3"]}}, "30.75"),
        ({}, {"where": {"gross": 10.5}}, "10.5"),
        ({}, {"where": {"day": "2026-01-15"}}, "20.25"),
        ({}, {"where": {"user": "ann"}}, "11.75"),
        ({"measure": "count(*)"}, {"where": {"region": "x' or '1' = '1"}}, "0"),
        ({"filter": "id = 1 or id = 2"}, JANUARY, "10.5"),
        ({"filter": "id > 2 -- not tests", "measure": "sum(gross) -- all"}, JANUARY, "60.25"),
        ({"filter": "region like '%5%' and region <> ':first_day ? %s'"}, JANUARY, "20.25"),
        ({"measure": "sum(id % 2)"}, JANUARY, "1"),
        ({"table": "-- paid\nselect * from orders where id > 2; -- only"}, JANUARY, "60.25"),
        ({"table": "(with a as (select * from orders) select * from a)"}, JANUARY, "70.75"),
        ({"table": "orders o -- all", "time": "o.day"}, {**JANUARY, "where": {"o.id": 2}}, "10.5"),
    ],
)
def test_a_metric_gives_its_value(warehouse, metric, query, expected):
    result = read(warehouse, metric, query)
    assert result.error is None
    assert [[Decimal(cell) for cell in row] for row in result.table.rows] == [[Decimal(expected)]]


def test_by_gives_a_table(warehouse):
    table = read(warehouse, {"measure": "count(*)"}, {**JANUARY, "by": ["user"]}).table
    assert (table.columns, table.rows) == (("user", "net-revenue"), (("ann", "1"), ("bo", "2")))


def test_values_are_bound_and_reported(warehouse):
    result = read(warehouse, {}, {**JANUARY, "where": {"region": "north"}})
    assert list(result.parameters.values()) == ["2026-01-01", "2026-02-01", "north"]
    assert "2026" not in result.sql
    assert "north" not in result.sql


@pytest.mark.parametrize(
    ("metric", "query", "cause"),
    [
        ({"time": None}, JANUARY, "no `time`"),
        ({}, {"where": {"regoin": "north"}}, "regoin"),
        ({}, {"where": {"1 = 1 or region": "north"}}, "1 = 1 or region"),
        ({}, {"by": ['id" --`']}, "id"),
        ({"table": "orders; delete from orders"}, {}, "one statement"),
        ({"table": "select 'open"}, JANUARY, "unclosed"),
    ],
)
def test_a_broken_metric_is_rejected(warehouse, metric, query, cause):
    result = read(warehouse, metric, query)
    assert (result.status, cause in result.error) == ("rejected", True)
