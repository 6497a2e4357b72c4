"""Calls to one HTTP service, within a time limit and a size limit. Whatever goes wrong is an AgentFailure."""

import re
import time
import zlib
from base64 import b64encode
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from datetime import UTC
from email.utils import parsedate_to_datetime

import httpcore
import httpx

from evalrepo import limits
from evalrepo.agents.connections import Connection, Connections
from evalrepo.agents.protocol import AgentFailure, stopped, timed_out, too_large
from evalrepo.agents.response import decode
from evalrepo.errors import EvalrepoError

_REDIRECTS = 5
_CHARSET = re.compile(r';\s*charset\s*=\s*"?([^\s";]+)', re.I)
_LOST = (
    httpcore.NetworkError,
    httpcore.RemoteProtocolError,
    httpcore.ProxyError,
    httpcore.TimeoutException,
)
_HEADERS = {
    "Accept": "application/json, text/event-stream, text/plain, */*",
    "Accept-Encoding": "gzip",
    "Content-Type": "application/json",
    "User-Agent": "evalrepo",
}


class Unsuccessful(AgentFailure):
    """A reply whose status is not a success, for the kinds that know more about their service's errors."""

    def __init__(self, message: str, status: int, headers: Mapping[str, str], body: str) -> None:
        super().__init__(message, retry=status in (408, 429) or status >= 500, wait=retry_after(headers))
        self.status = status
        self.headers = headers
        self.body = body


class Reply:
    """A reply whose body is still to be read."""

    def __init__(self, response: httpcore.Response) -> None:
        self._response = response
        self.status = response.status
        self.headers = {
            name.decode().lower(): value.decode(errors="replace") for name, value in response.headers
        }
        self.media_type = self.headers.get("content-type", "").partition(";")[0].strip().lower()

    def chunks(self) -> Iterator[bytes]:
        # Inflated only as far as the limit, however large it would grow.
        coding = self.headers.get("content-encoding", "").lower()
        inflater = zlib.decompressobj(zlib.MAX_WBITS | 32) if coding in ("gzip", "deflate") else None
        room = limits.ANSWER_BYTES
        for raw in self._response.iter_stream():
            chunk = inflater.decompress(raw, room + 1) if inflater else raw
            room -= len(chunk)
            if room < 0:
                raise too_large()
            if inflater and inflater.unused_data:
                raise zlib.error("more follows its end")
            yield chunk
        if inflater and not inflater.eof:
            raise zlib.error("it is cut short")

    def text(self) -> str:
        charset = _CHARSET.search(self.headers.get("content-type", ""))
        return decode(b"".join(self.chunks()), charset[1].lower() if charset else None)

    def check(self) -> None:
        """Raise unless the status is a success."""
        if 200 <= self.status < 300:
            return
        reason = self._response.extensions["reason_phrase"].decode("ascii", "ignore")
        message = f"HTTP {self.status} {reason}".strip()
        if 300 <= self.status < 400 and "location" in self.headers:
            message += f". The redirect is not followed; if it is right, use {self.headers['location']}"
        body = ""
        # The status decides, also when its explanation cannot be read.
        with suppress(AgentFailure, zlib.error, *_LOST):
            if body := b"".join(self.chunks()).decode(errors="replace").strip():
                message += f": {body}"
        raise Unsuccessful(message, self.status, self.headers, body)

    def close(self) -> None:
        self._response.close()


class Service:
    """Many threads may call at once. Cookies are never sent back, and headers go to this origin alone."""

    def __init__(self, url: str, headers: Mapping[str, str], timeout: float) -> None:
        self.url = _address(url)
        self.host = self.url.netloc.decode()
        self._headers = _headers(self.url, headers)
        self._timeout = timeout
        try:
            self._connections = Connections(self.url)
        except OSError as error:
            fix = "Check SSL_CERT_FILE and SSL_CERT_DIR."
            raise EvalrepoError(f"the trusted certificates cannot be loaded: {error}", fix=fix) from None
        self.closed = self._connections.closed

    @contextmanager
    def call(
        self, method: str, body: bytes | None = None, *, path: str = "", started: float | None = None
    ) -> Iterator[Reply]:
        """Read the reply inside the block. Calls that share `started` (monotonic) share one time limit."""
        deadline = (started or time.monotonic()) + self._timeout
        connection = self._connections.take(deadline)
        try:
            url = self.url.copy_with(raw_path=path.encode()) if path else self.url
            with closing(self._send(connection, method, url, body, deadline)) as reply:
                yield reply
        except (*_LOST, httpcore.LocalProtocolError, httpx.InvalidURL, OSError, UnicodeError) as error:
            self._check_not_cut(deadline)
            verb = (
                "could not connect to"
                if isinstance(error, httpcore.ConnectError)
                else "lost the connection to"
            )
            retry = isinstance(error, _LOST) and "CERTIFICATE" not in str(error)
            raise AgentFailure(f"{verb} {self.host}: {error}", retry=retry) from None
        except zlib.error as error:
            self._check_not_cut(deadline)
            raise AgentFailure(f"the compressed reply is broken: {error}") from None
        except AgentFailure:
            self._check_not_cut(deadline)
            raise
        else:
            # A body that runs until the connection closes looks complete when it was cut.
            self._check_not_cut(deadline)
        finally:
            self._connections.release(connection)

    def under(self, path: str) -> str:
        """A path below the service's address, keeping the address's query."""
        base, mark, query = self.url.raw_path.decode().partition("?")
        return base.rstrip("/") + path + mark + query

    def pause(self, seconds: float, started: float) -> None:
        """Wait between two calls, but not past their time limit or the closing of the service."""
        deadline = started + self._timeout
        self.closed.wait(min(seconds, deadline - time.monotonic()))
        self._check_not_cut(deadline)

    def reach(self, method: str, path: str = "") -> str:
        """Say that the service is there, or raise."""
        with self.call(method, path=path) as reply:
            # Most APIs refuse such a request in some way, which still shows that they are there.
            if reply.status in (401, 502, 503, 504):
                reply.check()
        return f"{self.host} can be reached (HTTP {reply.status} to a {method} request)"

    def close(self) -> None:
        self._connections.close()

    def _check_not_cut(self, deadline: float) -> None:
        if self._connections.closed.is_set():
            raise stopped()
        if time.monotonic() >= deadline:
            raise timed_out(self._timeout)

    def _send(
        self, connection: Connection, method: str, url: httpx.URL, body: bytes | None, deadline: float
    ) -> Reply:
        headers = self._headers
        if body is not None or method == "POST":
            headers = [*headers, (b"Content-Length", b"%d" % len(body or b""))]
        for _ in range(_REDIRECTS):
            # Only connecting needs a limit of its own: until then there is no socket for the watcher to cut.
            timeout = {"connect": max(deadline - time.monotonic(), 0.001)}
            target = httpcore.URL(
                scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path
            )
            request = httpcore.Request(
                method, target, headers=headers, content=body, extensions={"timeout": timeout}
            )
            reply = Reply(connection.send(request))
            # Other redirects would turn the question into a GET with no body.
            if reply.status not in (307, 308) or not (
                path := _path_within(url, reply.headers.get("location"))
            ):
                return reply
            reply.close()
            url = url.copy_with(raw_path=path)
        raise AgentFailure(f"{self.host} redirected {_REDIRECTS} times in a row")


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a service asks a client to wait."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]+(\.[0-9]+)?", text := headers.get(name, "").strip()):
            return float(text) * unit
    try:
        when = parsedate_to_datetime(headers.get("retry-after", ""))
    except (ValueError, OverflowError):
        return None
    return max(when.replace(tzinfo=when.tzinfo or UTC).timestamp() - time.time(), 0)


def _address(text: str) -> httpx.URL:
    # The message leaves the address out, since it may hold a password.
    with suppress(httpx.InvalidURL, UnicodeError):
        url = httpx.URL(text.strip())
        if url.scheme in ("http", "https") and url.host and (url.port or 0) < 2**16:
            return url
    raise EvalrepoError("`url` is not an http or https address", fix="Write it as https://host/path.")


def _path_within(url: httpx.URL, location: str | None) -> bytes | None:
    """Where a redirect leads, if it stays on the origin."""
    with suppress(httpx.InvalidURL, ValueError):
        if location and (target := url.join(location)).scheme == url.scheme and target.netloc == url.netloc:
            return target.raw_path
    return None


def _headers(url: httpx.URL, given: Mapping[str, str]) -> list[tuple[bytes, bytes]]:
    headers = httpx.Headers({"Host": url.netloc.decode(), **_HEADERS})
    headers.update(dict(_header(name, value) for name, value in given.items()))
    if url.userinfo:
        headers["Authorization"] = f"Basic {b64encode(f'{url.username}:{url.password}'.encode()).decode()}"
    return headers.raw


def _header(name: str, value: str) -> tuple[str, str]:
    if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
        raise EvalrepoError(f"{name!r} is not a header name", fix="Use letters, digits and hyphens.")
    if not re.fullmatch(r"[\t -~]*", value.strip()):
        raise EvalrepoError(
            f"the header {name} holds a line break, a control character or a character outside ASCII",
            fix="Check its value, and any variable in it.",
        )
    return name, value.strip()
