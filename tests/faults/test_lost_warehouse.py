"""PostgreSQL behind a relay that is cut in the middle of a run."""

import select
import socket
import socketserver
import threading
from contextlib import closing, suppress

import pytest
import sqlalchemy

from evalrepo.settings.environment import WarehouseSettings
from evalrepo.warehouses.warehouse import open_warehouse
from tests.project import RECORDED
from tests.warehouses.conftest import postgres_url  # noqa: F401


class Relay(socketserver.ThreadingTCPServer):
    """From the first query that holds `fatal`, it drops every connection, old or new."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), None)
        self.upstream, self.fatal, self.down, self.turned_away = upstream, None, False, []

    def finish_request(self, client, address):
        if self.down:
            return self.turned_away.append(address)
        with suppress(OSError), socket.create_connection(self.upstream) as server:
            while True:
                source = select.select([client, server], [], [])[0][0]
                data = source.recv(1 << 16)
                if self.fatal and self.fatal in data:
                    self.down = True
                if self.down or not data:
                    return None
                (server if source is client else client).sendall(data)


@pytest.fixture
def relay(postgres_url):  # noqa: F811
    url = sqlalchemy.make_url(postgres_url)
    with Relay((url.host, url.port)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = url.set(
            host="127.0.0.1",
            port=server.server_address[1],
            query={"sslmode": "disable", "gssencmode": "disable"},
        )
        server.url = url.render_as_string(hide_password=False)
        server.warehouse = f"warehouse: {{url: '{server.url}'}}\n"
        yield server
        server.shutdown()


def check_unmeasured(done):
    assert set(done.verdicts.values()) == {"pass", None}
    assert (done.code, done.json["comparison"]["regressions"]) == (2, [])


def test_it_goes_while_the_trusted_queries_run(project, relay):
    numbers = {f"q{number}": number for number in range(1000, 1040)}
    project.answers(**numbers)
    project.questions(**{name: f"{{sql: select {number} as {name}}}" for name, number in numbers.items()})
    project.settings(RECORDED + relay.warehouse)
    project.ok("run", "--output", "good.json")

    relay.fatal = b"as q1005"
    check_unmeasured(project("run", "--baseline", "good.json", "--min-pass-rate", "0%", "--json"))
    assert len(relay.turned_away) < 20  # and not once for each query that is left
    relay.fatal, relay.down = None, False
    assert set(project.ok("run", "--resume", "latest", "--json").verdicts.values()) == {"pass"}


def test_it_goes_while_the_agents_queries_run(project, relay):
    project.questions(a=1, b=2, c=3)
    project.answers(**{name: {"sql": f"select {number} as {name}"} for number, name in enumerate("abc", 1)})
    project.settings(RECORDED.replace("}", ", run_sql: true}") + "concurrency: 1\n" + relay.warehouse)
    project.ok("run", "--output", "good.json")

    relay.fatal = b"2 as b"
    check_unmeasured(project("run", "--baseline", "good.json", "--json"))
    relay.fatal, relay.down = None, False
    assert set(project.ok("run", "--resume", "latest", "--json").verdicts.values()) == {"pass"}


def test_a_silent_one_is_not_waited_for_query_by_query(project):
    names = [f"q{number}" for number in range(40)]
    project.answers(**dict.fromkeys(names, 1))
    project.questions(**{name: f"{{sql: select 1 as {name}}}" for name in names})
    with socket.create_server(("127.0.0.1", 0), backlog=256) as silent:
        url = f"postgresql://me@127.0.0.1:{silent.getsockname()[1]}/shop"
        project.settings(RECORDED + f"warehouse: {{url: '{url}', timeout: 0.1}}\n")
        done = project("run", "--json")
        calls = 0
        while select.select([silent], [], [], 0)[0]:
            silent.accept()[0].close()
            calls += 1
    assert (done.code, set(done.verdicts.values())) == (2, {None})
    assert calls < 20


def test_one_that_was_given_up_is_tried_again_after_a_pause(relay, tmp_path, monkeypatch):
    relay.down = True
    with closing(open_warehouse(WarehouseSettings(url=relay.url), tmp_path)) as warehouse:
        assert {warehouse.query("select 1").status for _ in range(12)} == {"error"}
        relay.down = False
        assert "many connections in a row failed" in warehouse.query("select 1").error
        monkeypatch.setattr("evalrepo.warehouses.warehouse._PAUSE_SECONDS", 0)
        assert warehouse.query("select 1").table.rows == (("1",),)
