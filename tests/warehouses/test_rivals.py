import sqlite3
from contextlib import closing
from dataclasses import replace

import duckdb
import pytest

from evalrepo.settings.environment import WarehouseSettings
from evalrepo.warehouses.rivals import with_rivals
from evalrepo.warehouses.warehouse import open_warehouse

TABLES = """
create table sales (item text, shop int, units int);
insert into sales values ('tea', 1, 9), ('jam', 1, 5), ('oil', 2, 5), ('rye', 2, 2), ('rye', 1, 3), ('ham', 2, 1);
create table shops (id int, town text);
insert into shops values (1, 'Leeds'), (2, 'York'), (3, 'Hull');
"""
RANKED = "select item from sales group by item order by sum(units) desc"


@pytest.fixture(params=["sqlite", "duckdb"])
def read(request, tmp_path):
    path = tmp_path / "shop.db"
    with closing((sqlite3 if request.param == "sqlite" else duckdb).connect(str(path))) as database:
        (database.executescript if request.param == "sqlite" else database.execute)(TABLES)
    with closing(open_warehouse(WarehouseSettings(url=f"{request.param}:///{path}"), tmp_path)) as warehouse:

        def read(sql, *, wants_names=True, max_rows=1000, meanwhile=None):
            def run(derived):
                read.ran.append(derived)
                return warehouse.query(meanwhile or derived).table

            read.ran = []
            result = replace(warehouse.query(sql), dialect=warehouse.dialect)
            assert result.table, result.error
            return with_rivals(result, run, max_rows=max_rows, wants_names=wants_names)

        yield read


@pytest.mark.parametrize(
    ("sql", "ranks", "at_the_limit"),
    [
        (f"{RANKED} limit 1", (0,), "tea"),
        (f"{RANKED} limit 2", (0, 1), "jam oil rye"),
        (f"{RANKED} limit 3;", (0, 1, 1), "jam oil rye"),
        (f"{RANKED} limit 1 offset 2", (0,), "jam oil rye"),
        (f"{RANKED}, item limit 2", (0, 1), "jam"),
        ("select item, sum(units) n from sales group by 1 order by n desc limit 2", (0, 1), "jam oil rye"),
        ("select item, units from sales order by 2 desc limit 2", (0, 1), "jam oil"),
        ("with s as (select * from sales) select * from s order by -units limit 2", (0, 1), "jam oil"),
    ],
)
def test_the_rows_that_tie_at_the_limit(read, sql, ranks, at_the_limit):
    result = read(sql)
    last = [row for row, rank in zip(result.table.rows, result.ranks, strict=True) if rank == ranks[-1]]
    tied = result.tied.rows if result.tied else ()
    assert (result.ranks, sorted(row[0] for row in (*last, *tied))) == (ranks, at_the_limit.split())
    assert {len(row) for row in (*last, *tied)} == {len(result.table.columns)}


@pytest.mark.parametrize(
    ("sql", "others"),
    [
        (f"{RANKED} limit 1", "ham jam oil rye"),
        ("select item from sales where units > 4", "ham rye"),
        ("select town from sales join shops on id = shop where item = 'tea'", "Hull York"),
        ("with t as (select s.town as name, id from shops s) select name from t where id = 1", "Hull York"),
        ("select town from (select * from shops order by id limit 1) s", "Hull York"),
        ("select upper(town) from shops where id = 1", ""),
    ],
)
def test_the_other_names(read, sql, others):
    assert read(sql).others == tuple(others.split())


@pytest.mark.parametrize(
    "sql",
    [
        "select count(*) from sales",
        "select units from sales order by units desc limit 1",
        "select units / 2.0 from sales order by item limit 1",
        "select item, units from sales order by units limit 50",
        "select item, units from sales limit 2",
    ],
)
def test_nothing_is_read_where_it_cannot_help(read, sql):
    read(sql, wants_names=False)
    assert read.ran == []


@pytest.mark.parametrize("meanwhile", ["select nothing", "select 'ham', 5 union all select 'oil', 5"])
def test_a_ranking_that_fails_or_disagrees_gives_no_ties(read, meanwhile):
    result = read(f"{RANKED} limit 1", meanwhile=meanwhile)
    assert (result.status, result.table.rows, result.tied) == ("ok", (("tea",),), None)


def test_the_ranking_keeps_within_the_row_limit(read):
    assert len(read(f"{RANKED} limit 2", max_rows=3).tied.rows) == 1
