import csv
import os
import sqlite3
import uuid
from contextlib import ExitStack, closing

import duckdb
import psycopg
import pytest

from evalrepo.settings.environment import WarehouseSettings
from evalrepo.warehouses.warehouse import open_warehouse

COLUMNS = {
    "id": "integer",
    "placed": "timestamp",
    "day": "date",
    "region": "text",
    "store": "text",
    "user": "text",
    "gross": "decimal(18, 2)",
}
ORDERS = [
    (1, "2025-12-31 23:59:59", "2025-12-31", "north", "7", "ann", "1.25"),
    (2, "2026-01-01 00:00:00", "2026-01-01", "north", "7", "ann", "10.50"),
    (3, "2026-01-15 12:00:00", "2026-01-15", "o'hare 5%", "12", "bo", "20.25"),
    (4, "2026-01-31 23:59:59", "2026-01-31", None, "web", "bo", "40.00"),
    (5, "2026-02-01 00:00:00", "2026-02-01", "south", "12", "bo", "80.00"),
]


def fill(connection, marker):
    columns = ", ".join(f'"{name}" {kind}' for name, kind in COLUMNS.items())
    connection.execute(f"create table orders ({columns})")
    for row in ORDERS:
        connection.execute(f"insert into orders values ({', '.join([marker] * len(row))})", row)
    connection.commit()


@pytest.fixture(scope="session")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("warehouses") / "it's a [root] 100% #1"
    folder.mkdir()
    with (folder / "orders.csv").open("w", newline="") as file:
        csv.writer(file).writerows([COLUMNS, *ORDERS])
    with duckdb.connect(folder / "shop.duckdb") as connection:
        fill(connection, "?")
    with closing(sqlite3.connect(folder / "shop.sqlite")) as connection:
        fill(connection, "?")
    return folder


@pytest.fixture(scope="session")
def postgres_url():
    server = os.environ.get("EVALREPO_TEST_POSTGRES_URL")
    if not server:
        pytest.skip("no PostgreSQL server: set EVALREPO_TEST_POSTGRES_URL=$(.ci/postgres start)")
    name = f"evalrepo_{uuid.uuid4().hex}"
    url = f"{server.rpartition('/')[0]}/{name}"
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"create database {name}")
        with psycopg.connect(url) as connection:
            fill(connection, "%s")
        yield url
        admin.execute(f"drop database {name} with (force)")


@pytest.fixture(scope="session", params=["files", "duckdb", "sqlite", "postgres"])
def source(request):
    if request.param == "postgres":
        return {"url": request.getfixturevalue("postgres_url")}
    return (
        {"files": "*.csv"}
        if request.param == "files"
        else {"url": f"{request.param}:///shop.{request.param}"}
    )


@pytest.fixture(scope="session")
def warehouse(source, root):
    with closing(open_warehouse(WarehouseSettings(**source), root)) as opened:
        yield opened


@pytest.fixture
def connect(root):
    with ExitStack() as stack:
        yield lambda root=root, **settings: stack.enter_context(
            closing(open_warehouse(WarehouseSettings(**settings), root))
        )
