"""One connection for each thread, and one watcher that cuts off the calls that are out of time.

They are httpcore's, the layer under httpx: its client and pool double the cost of a request, and add nothing
where a thread keeps to one origin. A limit on each read would let trickled bytes keep a call alive for ever.
Shutting its socket down ends it wherever it is, and costs a call that is on time nothing.
"""

import ssl
import threading
import time

import httpcore
import httpx

from evalrepo.agents.protocol import stopped
from evalrepo.agents.proxies import proxy_address, proxy_at
from evalrepo.agents.sockets import Sockets

_TICK = 0.05
_IDLE_SECONDS = 5  # less than servers wait before they hang up


class Connection:
    def __init__(self, tls: ssl.SSLContext, proxy: httpcore.Proxy | None) -> None:
        self.deadline: float | None = None  # of the call in flight
        self.lock = threading.Lock()
        self._sockets = Sockets()
        self._open = httpcore.ConnectionPool(
            tls, proxy, keepalive_expiry=_IDLE_SECONDS, network_backend=self._sockets
        ).create_connection
        self._current: httpcore.ConnectionInterface | None = None

    def send(self, request: httpcore.Request) -> httpcore.Response:
        current = self._current
        if not (current and current.is_available() and not current.has_expired()):
            self.close()
            current = self._current = self._open(request.url.origin)
        try:
            return current.handle_request(request)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        current, self._current = self._current, None
        if current:
            current.close()

    def cut_if_due(self, now: float) -> None:
        with self.lock:
            if self.deadline is not None and self.deadline <= now:
                self._sockets.cut()


class Connections:
    def __init__(self, url: httpx.URL) -> None:
        # Loading the trusted certificates is slow. Without them a context trusts nobody.
        secure = url.scheme == "https"
        self._tls = httpx.create_ssl_context() if secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self._proxy = proxy_address(url)
        self._by_thread: dict[int, Connection] = {}
        self.closed = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def take(self, deadline: float) -> Connection:
        """This thread's connection, which is watched until `release`."""
        thread = threading.get_ident()
        if not (connection := self._by_thread.get(thread)):
            connection = self._by_thread[thread] = Connection(self._tls, proxy_at(self._proxy))
        with connection.lock:
            if self.closed.is_set():
                raise stopped()
            connection.deadline = deadline
        return connection

    def release(self, connection: Connection) -> None:
        with connection.lock:
            connection.deadline = None
            if self.closed.is_set():
                connection.close()

    def close(self) -> None:
        self.closed.set()
        for connection in list(self._by_thread.values()):
            connection.cut_if_due(float("inf"))
            with connection.lock:
                if connection.deadline is None:
                    connection.close()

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
