"""Listen on a port."""

import os
import secrets
import socket

import uvicorn

from evalrepo.errors import EvalrepoError
from evalrepo.git.repository import Repository
from evalrepo.web.app import create_app
from evalrepo.web.guard import Access


class Server:
    """The port is taken at once, so that the address can be told before the first request."""

    def __init__(
        self,
        repository: Repository,
        host: str,
        port: int,
        public_url: str | None = None,
        author_header: str | None = None,
    ) -> None:
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            self._socket = socket.create_server((host, port), family=family)
        except OSError as error:
            fix = "Choose another with --port; 0 takes any free one."
            raise EvalrepoError(f"cannot listen on {host}, port {port}: {error.strerror}", fix=fix) from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # Taken out of the environment, which local agents and git's hooks inherit.
        given = os.environ.pop("EVALREPO_TOKEN", "").strip()
        self.token_was_given, self.port = bool(given), self._socket.getsockname()[1]
        self.access = Access.of(
            given or secrets.token_urlsafe(24), host, self.port, public_url, author_header
        )
        config = uvicorn.Config(
            create_app(repository, self.access),
            log_level="warning",  # an access log would hold the first visit's token
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=1,  # a page that watches a run never hangs up by itself
        )
        self._uvicorn = uvicorn.Server(config)

    def run(self) -> None:
        self._uvicorn.run([self._socket])

    def stop(self) -> None:
        self._uvicorn.should_exit = True
