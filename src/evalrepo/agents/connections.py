"""One HTTP client for each thread, and one watcher that cuts off the calls that are out of time.

httpx limits each read, so trickled bytes would keep a call alive for ever. Shutting its socket down
ends it wherever it is, and costs a call that is on time nothing.
"""

import socket
import ssl
import threading
import time
from contextlib import suppress
from typing import Any

import httpx

from evalrepo.agents.protocol import stopped

_TICK = 0.05


class _NoCookies(httpx.Cookies):
    def extract_cookies(self, response: httpx.Response) -> None:
        """Keep none: a cookie would tie one question to the next, and looking for them is slow."""


class _Client(httpx.Client):
    cookies: Any = _NoCookies()


class Connection:
    def __init__(self, tls: ssl.SSLContext) -> None:
        self.client = _Client(verify=tls, limits=httpx.Limits(max_connections=1))
        self.deadline: float | None = None  # of the call in flight
        self.lock = threading.Lock()
        self._socket: socket.socket | None = None
        self._handshake: socket.socket | None = None

    def trace(self, event: str, details: dict[str, Any]) -> None:
        """Learn each new socket, through httpx's `trace` extension."""
        if event.startswith("http11") and not self._handshake:
            return
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            self._socket = details["return_value"].get_extra_info("socket")
        if event.endswith("start_tls.started") and self._socket:
            # TLS takes the socket over, and hands its own back only after the handshake.
            self._socket = self._handshake = socket.fromfd(
                self._socket.fileno(), self._socket.family, self._socket.type
            )
        elif self._handshake:
            self._handshake.close()
            self._handshake = None

    def cut_if_due(self, now: float) -> None:
        with self.lock, suppress(OSError):
            if self._socket and self.deadline is not None and self.deadline <= now:
                # SSLSocket's own method would drop the TLS state under the thread that is reading.
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)


class Connections:
    def __init__(self, *, secure: bool) -> None:
        # Loading the trusted certificates is slow. Without them a context trusts nobody.
        self._tls = httpx.create_ssl_context() if secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self._by_thread: dict[int, Connection] = {}
        self.closed = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def take(self, deadline: float) -> Connection:
        """This thread's connection, which is watched until `release`."""
        thread = threading.get_ident()
        connection = self._by_thread.get(thread) or self._by_thread.setdefault(thread, Connection(self._tls))
        with connection.lock:
            if self.closed.is_set():
                raise stopped()
            connection.deadline = deadline
        return connection

    def release(self, connection: Connection) -> None:
        with connection.lock:
            connection.deadline = None
            if self.closed.is_set():
                connection.client.close()

    def close(self) -> None:
        self.closed.set()
        for connection in list(self._by_thread.values()):
            connection.cut_if_due(float("inf"))
            with connection.lock:
                if connection.deadline is None:
                    connection.client.close()

    def _watch(self) -> None:
        while not self.closed.wait(_TICK):
            now = time.monotonic()
            for connection in list(self._by_thread.values()):
                if (connection.deadline or now) < now:
                    connection.cut_if_due(now)
        # A call that was still connecting at `close` had no socket to cut.
        while busy := [each for each in list(self._by_thread.values()) if each.deadline is not None]:
            for connection in busy:
                connection.cut_if_due(float("inf"))
            time.sleep(_TICK)
