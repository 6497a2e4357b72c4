import os
import select
import shutil
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress

import httpx
import pytest

from evalrepo.agents.proxies import proxy_address
from tests.agents.support import failure, opened, request
from tests.loopback import Reply, serve

ANSWER = b"HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\n4"


@pytest.fixture(autouse=True)
def no_inherited_proxy(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    path = tmp_path_factory.mktemp("tls") / "server.pem"
    words = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=agent -addext"
    command = ["openssl", *words.split(), "subjectAltName=IP:127.0.0.1", "-keyout", "-"]
    path.write_bytes(subprocess.run(command, capture_output=True, check=True).stdout)
    return path


@contextmanager
def listening(converse):
    """Gives an address, and the list of the connections that were made to it."""
    accepted = []

    def accept():
        with suppress(OSError):
            while True:
                with listener.accept()[0] as connection, suppress(OSError):
                    accepted.append(connection)
                    converse(connection)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield f"127.0.0.1:{listener.getsockname()[1]}", accepted
        listener.shutdown(socket.SHUT_RDWR)


def answer_all(connection):
    while connection.recv(9999):
        connection.sendall(ANSWER)


def secured(connection, certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    return context.wrap_socket(connection, server_side=True)


def answer_in_tls(connection, certificate):
    with secured(connection, certificate) as client:
        answer_all(client)


def test_a_thread_keeps_its_connection():
    with listening(answer_all) as (address, accepted), opened("http", url=f"http://{address}") as agent:
        assert [agent.ask(request()).answer for _ in range(3)] == ["4"] * 3
    assert len(accepted) == 1


def test_a_connection_that_the_server_closed_costs_no_try():
    hung_up = threading.Semaphore(0)

    def once(connection):
        connection.recv(9999)
        connection.sendall(ANSWER)
        connection.close()
        hung_up.release()

    with listening(once) as (address, accepted), opened("http", url=f"http://{address}") as agent:
        for _ in range(2):
            assert agent.ask(request()).answer == "4"
            assert hung_up.acquire(timeout=60)
    assert len(accepted) == 2


def test_a_body_shorter_than_its_length_is_no_answer():
    def cut(connection):
        connection.recv(9999)
        connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\n41")

    with listening(cut) as (address, _), opened("http", url=f"http://{address}") as agent:
        assert "lost the connection" in str(failure(agent))


def test_only_a_trusted_certificate_is_accepted(certificate, monkeypatch):
    with listening(lambda connection: answer_in_tls(connection, certificate)) as (address, _):
        with opened("http", url=f"https://{address}") as agent:
            refused = failure(agent)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        with opened("http", url=f"https://{address}") as agent:
            assert [agent.ask(request()).answer for _ in range(2)] == ["4", "4"]
    assert ("CERTIFICATE" in str(refused), refused.retry) == (True, False)


@pytest.mark.parametrize("scheme", ["", "https://"])
def test_https_goes_through_the_proxy_in_a_tunnel(certificate, monkeypatch, scheme):
    heard = []

    def tunnel(connection):
        client = secured(connection, certificate) if scheme else connection
        with client, socket.create_connection(("127.0.0.1", int(address.partition(":")[2]))) as onward:
            heard.append(client.recv(9999))
            client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            while data := (ready := select.select([client, onward], [], [])[0][0]).recv(99_999):
                (onward if ready is client else client).sendall(data)

    with (
        listening(lambda connection: answer_in_tls(connection, certificate)) as (address, _),
        listening(tunnel) as (proxy, _),
    ):
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        monkeypatch.setenv("HTTPS_PROXY", f"{scheme}me:pw@{proxy}")
        with opened("http", url=f"https://{address}", headers={"X-Key": "made-up"}) as agent:
            assert [agent.ask(request()).answer for _ in range(2)] == ["4", "4"]
    [opening] = heard
    assert opening.startswith(f"CONNECT {address} ".encode())
    assert (b"Basic bWU6cHc=" in opening, b"made-up" in opening) == (True, False)


@pytest.mark.parametrize(
    ("variable", "exempt", "answerer"),
    [
        ("HTTP_PROXY", "", "proxy"),
        ("all_proxy", "example.com", "proxy"),
        ("HTTPS_PROXY", "", "agent"),
        ("HTTP_PROXY", "example.com, 127.0.0.1", "agent"),
        ("HTTP_PROXY", "*", "agent"),
        ("HTTP_PROXY", "localhost,*", "agent"),
        ("HTTP_PROXY", "fe80::/10,127.0.0.0/8", "agent"),
        ("HTTP_PROXY", "10.0.0.0/8", "proxy"),
        ("HTTP_PROXY", "http://127.0.0.1", "agent"),
        ("HTTP_PROXY", "all://127.0.0.1", "agent"),
        ("HTTP_PROXY", "127.0.0.1:80,*.example.com", "proxy"),
        ("HTTP_PROXY", "https://127.0.0.1", "proxy"),
    ],
)
def test_the_proxy_variables_apply(monkeypatch, variable, exempt, answerer):
    with serve(lambda _: "proxy") as proxy, serve(lambda _: "agent") as server:
        monkeypatch.setenv(variable, proxy.url)
        monkeypatch.setenv("NO_PROXY", exempt)
        with opened("http", url=server.url) as agent:
            assert agent.ask(request()).answer == answerer


@pytest.mark.parametrize(
    ("exempt", "url", "direct"),
    [
        (".a.test:443", "https://x.a.test", True),
        ("*.a.test:8080", "http://x.a.test:8080", True),
        ("http://xn--bcher-kva.test", "http://bücher.test", True),
        ("a.test:443", "https://xa.test", False),
        (".a.test:443", "http://x.a.test", False),
    ],
)
def test_no_proxy_covers_names_with_their_ports(monkeypatch, exempt, url, direct):
    monkeypatch.setenv("ALL_PROXY", "http://proxy.test")
    monkeypatch.setenv("NO_PROXY", exempt)
    assert (proxy_address(httpx.URL(url)) is None) == direct


def test_a_proxy_that_cannot_be_used_is_not_passed_over(monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", "ftp://me:made-up@127.0.0.1")
    with serve(lambda _: "4") as server, opened("http", url=server.url) as agent:
        assert str(failure(agent)) == "the proxy settings cannot be used (ValueError)"
    assert server.requests == []


def test_the_address_gives_the_host_the_query_and_the_password():
    latin = Reply("£4".encode("latin-1"), headers={"Content-Type": 'text/plain; Charset="ISO-8859-1"'})
    with serve(lambda _: latin) as server:
        host = server.url.removeprefix("http://")
        with opened("http", url=f"http://me:p%40w@{host}/a b?c=é") as agent:
            assert agent.ask(request()).answer == "£4"
    [seen] = server.requests
    assert (seen.path, seen.headers["Host"]) == ("/a%20b?c=%C3%A9", host)
    assert seen.headers["Authorization"] == "Basic bWU6cEB3"
