import json
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest

from evalrepo.errors import EvalrepoError
from tests.agents.support import eventually

ACME = Path(__file__).parents[3] / "shared" / "data" / "acme"


@pytest.fixture
def admin(postgres_url):
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        yield connection


def sleepers(admin):
    sql = "select pid from pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()"
    return [pid for (pid,) in admin.execute(sql)]


@pytest.mark.parametrize(("listens", "status"), [(False, "error"), (True, "timeout")])
def test_a_server_that_refuses_or_hangs(connect, listens, status):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if listens:
            server.listen()
        url = f"postgres://me:hunter2@127.0.0.1:{server.getsockname()[1]}/db"
        result = connect(url=url, timeout=0.3 if listens else 30).query("select 1")
    assert result.status == status
    assert "hunter2" not in result.error


def test_a_function_that_writes_is_stopped_by_postgres(connect, postgres_url, admin):
    admin.execute("create function wipe() returns int language sql as 'delete from orders returning 1'")
    result = connect(url=postgres_url).query("select wipe()")
    assert (result.status, "read-only transaction" in result.error) == ("rejected", True)


def test_setup_survives_the_rollback(connect, postgres_url):
    warehouse = connect(url=postgres_url, setup=["set time zone 'Asia/Tokyo'"])
    for _ in range(2):
        assert warehouse.query("select current_setting('timezone')").table.rows == (("Asia/Tokyo",),)
        assert warehouse.query("select 1 / 0").status == "rejected"


def test_a_dropped_idle_connection_is_replaced_with_its_setup(connect, postgres_url, admin):
    warehouse = connect(url=postgres_url, setup=["set time zone 'Asia/Tokyo'"])
    ((pid,),) = warehouse.query("select pg_backend_pid()").table.rows
    admin.execute("select pg_terminate_backend(%s, 60000)", [pid])
    result = warehouse.query("select current_setting('timezone'), current_setting('transaction_read_only')")
    assert result.table.rows == (("Asia/Tokyo", "on"),)


@pytest.mark.parametrize("ending", ["the server goes away", "the warehouse is closed"])
def test_a_query_cut_short_is_an_error_and_stops_on_the_server(connect, postgres_url, admin, ending):
    warehouse = connect(url=postgres_url)
    with ThreadPoolExecutor() as pool:
        future = pool.submit(warehouse.query, "select pg_sleep(100)")
        eventually(lambda: sleepers(admin) or future.done())
        assert not future.done()
        if ending == "the server goes away":
            admin.execute("select pg_terminate_backend(%s, 60000)", sleepers(admin))
        else:
            warehouse.close()
        assert future.result().status == "error"
    eventually(lambda: not sleepers(admin))


def test_postgres_operators_are_not_placeholders(connect, postgres_url):
    sql = """select '{"a": 1}'::jsonb ? 'a', (array[1, 2, 3])[2:3]::text, 7 % :by::int"""
    assert connect(url=postgres_url).query(sql, {"by": "4"}).table.rows == (("true", "{2,3}", "3"),)


def test_sqlite_reads_json(connect):
    result = connect(url="sqlite:///shop.sqlite").query("select sum(value) from json_each('[1, 2]')")
    assert result.table.rows == (("3",),)


def test_an_unknown_dialect_is_refused(connect):
    with pytest.raises(EvalrepoError, match="'snowflak' is not a SQL dialect"):
        connect(url="sqlite:///shop.sqlite", dialect="snowflak")


@pytest.mark.skipif(not ACME.is_dir(), reason="the ACME data is not beside the repository")
def test_every_acme_gold_query_gives_its_number_of_rows(connect):
    warehouse = connect(ACME, url="sqlite:///acme.sqlite")
    questions = [json.loads(line) for line in (ACME / "questions.jsonl").read_text("utf-8").splitlines()]
    counts = [len(warehouse.query(question["sql"]).table.rows) for question in questions]
    assert counts == [len(question["rows"]) for question in questions]
