"""Calls to a hosting site's API. The token goes to that origin alone, and no message holds it."""

import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import TypeVar

import httpx

from evalrepo import limits
from evalrepo.errors import EvalrepoError
from evalrepo.runs.store.codec import from_json

T = TypeVar("T")

_REDIRECTS = 5
_PAGES = 100
_CALL_SECONDS = 30
_TOTAL_SECONDS = 300


class HostError(EvalrepoError):
    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status

    @property
    def refused(self) -> bool:
        """Both hosts also answer 404 for what a token may not see."""
        return self.status in (401, 403, 404)


class Api:
    """All calls share one time limit, so a slow host cannot hold a pipeline for long."""

    def __init__(self, url: str, headers: Mapping[str, str]) -> None:
        self._url = url.rstrip("/")
        self._headers = headers
        self._deadline = time.monotonic() + _TOTAL_SECONDS

    def get(self, kind: type[T], path: str) -> T:
        return _parsed(kind, self._call("GET", self._url + path)[0])

    def pages(self, kind: type[T], path: str, **query: str) -> Iterator[T]:
        """Only the page's number is ever sent back: the address in a `Link` header is not visited."""
        for number in range(1, _PAGES + 1):
            asked = httpx.QueryParams(query).merge({"per_page": 100, "page": number})
            body, reply = self._call("GET", f"{self._url}{path}?{asked}")
            yield _parsed(kind, body)
            if "next" not in reply.links and not reply.headers.get("x-next-page"):
                return

    def download(self, path: str) -> bytes:
        return self._call("GET", self._url + path, limit=limits.REPORT_BYTES)[0]

    def send(self, method: str, path: str, data: Mapping[str, str]) -> None:
        self._call(method, self._url + path, data)

    def _call(
        self, method: str, url: str, data: Mapping[str, str] | None = None, limit: int = limits.ANSWER_BYTES
    ) -> tuple[bytes, httpx.Response]:
        try:
            with httpx.Client(timeout=_CALL_SECONDS, headers={"User-Agent": "evalrepo"}) as client:
                return self._follow(client, method, httpx.URL(url), data, limit)
        except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, ImportError) as error:
            # The error's own text may quote a header, or a signed address.
            raise HostError(f"the host could not be reached ({type(error).__name__})") from None

    def _follow(
        self, client: httpx.Client, method: str, url: httpx.URL, data: Mapping[str, str] | None, limit: int
    ) -> tuple[bytes, httpx.Response]:
        origin, asked = (url.scheme, url.netloc), f"{method} {url.path}"
        for _ in range(_REDIRECTS):
            self._check_time()
            home = (url.scheme, url.netloc) == origin
            request = client.build_request(method, url, json=data, headers=self._headers if home else None)
            with closing(client.send(request, stream=True)) as reply:
                if reply.is_success:
                    return self._read(reply, limit), reply
                if method != "GET" or reply.next_request is None:
                    raise HostError(
                        f"the host answered HTTP {reply.status_code} to {asked}", reply.status_code
                    )
                url = reply.next_request.url
        raise HostError(f"the host redirected {asked} {_REDIRECTS} times in a row")

    def _read(self, reply: httpx.Response, limit: int) -> bytes:
        body = bytearray()
        for chunk in reply.iter_bytes():
            body += chunk
            self._check_time()
            if len(body) > limit:
                raise HostError(f"the host's reply is larger than {limit // limits.MEGABYTE} MB", 413)
        return bytes(body)

    def _check_time(self) -> None:
        if time.monotonic() > self._deadline:
            raise HostError(f"the host took more than {_TOTAL_SECONDS} seconds")


def _parsed(kind: type[T], body: bytes) -> T:
    try:
        return from_json(kind, body)
    except ValueError:
        raise HostError("the host's reply is not what its API describes") from None
