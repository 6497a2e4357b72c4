import sqlite3
from contextlib import closing

import duckdb
import pytest

from evalrepo.evaluations.case import Case
from evalrepo.evaluations.catalog import Catalog
from evalrepo.files import FolderFiles
from evalrepo.runs.store.codec import from_json, to_line
from evalrepo.settings.environment import WarehouseSettings
from evalrepo.warehouses.metrics import read_metric
from evalrepo.warehouses.warehouse import open_warehouse

TABLE = "create table builds (id integer, version text, price decimal(18, 2), fine decimal(38, 20))"
ROWS = """insert into builds values (1, '1.10', 1.10, 0.12345678901234567891),
    (2, '1.1', 2.50, 0.12345678901234567892), (4, 'beta', 5, null), (8, '12E3', null, null),
    (16, '00731', null, null), (32, '123456789012345678901234', null, null)"""


def case_with(project, where):
    project.write("metrics/ids.yaml", "{table: 'select *, price * 2 as twice from builds', measure: sum(id)}")
    project.questions(q=f"{{metric: {{name: ids, where: {{{where}}}}}}}")
    return Catalog(FolderFiles(project.root)).evaluation("sales").cases[0]


@pytest.fixture(scope="module", params=["duckdb", "sqlite"])
def warehouse(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("builds")
    driver = {"duckdb": duckdb, "sqlite": sqlite3}[request.param]
    with closing(driver.connect(folder / "shop.db")) as connection:
        connection.execute(TABLE)
        connection.execute(ROWS)
        connection.commit()
    with closing(open_warehouse(WarehouseSettings(url=f"{request.param}:///shop.db"), folder)) as opened:
        yield opened


@pytest.mark.parametrize(
    ("where", "total"),
    [
        ("version: 1.10", "1"),
        ("version: 1.1", "2"),
        ("version: '1.10'", "1"),
        ("version: [1.10, beta, 12E3, 00731]", "29"),
        ("version: 123456789012345678901234", "32"),
        ("price: 2.500", "2"),
        ("price: [1.10, 5, null]", "61"),
        ("price: 1.104", None),
        ("twice: 5.00", "2"),
        ("id: 4.4", None),
        ("id: 4.0", "4"),
    ],
)
def test_a_filter_matches_as_typed_before_and_after_storing(project, warehouse, where, total):
    case = case_with(project, where)
    stored = from_json(Case, to_line(case))
    assert stored.query_key == case.query_key
    for each in (case, stored):
        result = read_metric(warehouse, each.metric, each.expect.metric)
        assert result.error is None
        assert result.table.rows == ((total,),)


def test_a_long_decimal_is_bound_whole(project, warehouse):
    case = from_json(Case, to_line(case_with(project, "fine: 0.12345678901234567891")))
    result = read_metric(warehouse, case.metric, case.expect.metric)
    assert list(result.parameters.values()) == ["0.12345678901234567891"]
    # SQLite keeps both rows as the same float.
    assert result.table.rows == (({"duckdb": "1", "sqlite": "3"}[warehouse.dialect],),)


def test_each_spelling_is_a_query_of_its_own(project):
    spellings = ["1.1", "1.10", "'1.10'", "1", "1.0", "true", "'true'"]
    assert len({case_with(project, f"version: {each}").query_key for each in spellings}) == len(spellings)
