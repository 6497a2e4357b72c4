"""Who may talk to the server: the token, the Host and Origin checks, and the pages' security headers."""

import hashlib
import re
import secrets
from dataclasses import dataclass
from email.utils import parseaddr
from urllib.parse import urlsplit

from fastapi import Request, Response
from fastapi.responses import RedirectResponse
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from evalrepo import limits
from evalrepo.errors import EvalrepoError
from evalrepo.web.failures import refusal

_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",  # with `no-referrer`, a form's Origin would be null
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "private, no-cache",
}


@dataclass(frozen=True)
class Access:
    token: str
    origins: tuple[str, ...]  # where people reach the server, the main one first
    author_header: str | None = None

    @classmethod
    def of(
        cls, token: str, host: str, port: int, public_url: str | None, author_header: str | None
    ) -> "Access":
        if not re.fullmatch(r"[\w.~+/=-]{16,}", token, re.A):
            fix = "Use 16 or more letters, digits and ._~+/=-, or unset it to have one made."
            raise EvalrepoError("EVALREPO_TOKEN is too short, or has other characters", fix=fix)
        names = [] if host in ("0.0.0.0", "::") else [f"[{host}]" if ":" in host else host]
        origins = [f"http://{name}:{port}" for name in (*names, *_LOOPBACK)]
        if public_url:
            if not re.fullmatch(r"https?://[^/?#@\s]+/?", public_url, re.I):
                raise EvalrepoError(
                    "--public-url takes a scheme and a host, such as https://evals.example.com"
                )
            origins.insert(0, public_url.rstrip("/").lower())
        # A browser leaves out the scheme's own port.
        plain = (re.sub(r"^(http:.*):80$|^(https:.*):443$", r"\1\2", each) for each in origins)
        return cls(token, tuple(dict.fromkeys(plain)), author_header)

    @property
    def cookie(self) -> str:
        """The cookie's name. It depends on the address, since servers on two ports share their cookies."""
        return f"evalrepo-{hashlib.sha256(self.origins[0].encode()).hexdigest()[:8]}"

    def admits(self, token: str | None) -> bool:
        return secrets.compare_digest((token or "").encode(errors="replace"), self.token.encode())

    def author(self, request: Request) -> tuple[str, str] | None:
        """The user's name and address, from the proxy's header: an address, or `Name <address>`."""
        if not self.author_header:
            return None
        given = request.headers.get(self.author_header, "").encode("latin-1").decode(errors="replace")
        name, address = parseaddr(given)
        if not re.fullmatch(r"[^\s<>]*\w[^\s<>]*", address) or re.search("[<>]", name):
            fix = "Reach the server through its proxy, which must set it to the user's address."
            raise EvalrepoError(f"the header {self.author_header} names nobody", fix=fix)
        return name or address, address


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access
        self._hosts = {urlsplit(origin).netloc for origin in access.origins}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer = self._check(Request(scope)) if scope["type"] == "http" else None
        await (answer or self._app)(scope, receive, send_with_headers)

    def _check(self, request: Request) -> Response | None:
        access, headers, reads = self._access, request.headers, request.method in ("GET", "HEAD")
        if headers.get("host", "").lower() not in self._hosts:
            fix = "To serve under another name, start it with --public-url."
            return refusal(request, 403, "this server does not answer to that Host", fix)
        if (origin := headers.get("origin")) is not None and origin.lower() not in access.origins:
            return refusal(request, 403, "the request came from another site")
        if (
            reads
            and not request.scope["path"].startswith("/api")
            and access.admits(request.query_params.get("token"))
        ):
            return self._first_visit(request)
        scheme, _, bearer = headers.get("authorization", "").partition(" ")
        if not (scheme.lower() == "bearer" and access.admits(bearer.strip())):
            if not access.admits(request.cookies.get(access.cookie)):
                fix = "Open the link that `evalrepo serve` printed, or send `Authorization: Bearer TOKEN`."
                return refusal(request, 401, "the token is missing or wrong", fix)
            if not reads and origin is None:
                return refusal(request, 403, "a change that is made with the cookie needs an Origin header")
        if int(headers.get("content-length", 0)) > limits.REQUEST_BYTES:
            return refusal(
                request, 413, f"the body is over the limit of {limits.REQUEST_BYTES // limits.MEGABYTE} MB"
            )
        return None

    def _first_visit(self, request: Request) -> Response:
        """Swap the token in the address for a cookie, so that it stays out of the history and of shared links."""
        url = request.url.remove_query_params("token")
        query = f"?{url.query}" if url.query else ""
        response = RedirectResponse("/" + url.path.lstrip("/\\") + query, 303)
        secure = f"https://{request.headers['host'].lower()}" in self._access.origins
        response.set_cookie(self._access.cookie, self._access.token, httponly=True, secure=secure)
        return response
