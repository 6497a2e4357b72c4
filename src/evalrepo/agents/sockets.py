"""The sockets under one thread's connection, which another thread can cut."""

import socket
import ssl
from contextlib import suppress
from typing import Any

import httpcore


class Sockets(httpcore.SyncBackend):
    """Opens them, and remembers the newest."""

    newest: socket.socket | None = None

    def connect_tcp(self, *arguments: Any, **options: Any) -> httpcore.NetworkStream:
        return _Stream(super().connect_tcp(*arguments, **options), self)

    def cut(self) -> None:
        """End the read or write that is going on, wherever it is."""
        if newest := self.newest:
            with suppress(OSError):
                # SSLSocket's own method would drop the TLS state under the thread that is reading.
                socket.socket.shutdown(newest, socket.SHUT_RDWR)


class _Stream(httpcore.NetworkStream):
    """Two system calls for a request, since each one hands the interpreter to another thread.

    The head and the body go out together when the reply is first read, and the socket has no time limit to set.
    """

    def __init__(self, stream: httpcore.NetworkStream, sockets: Sockets) -> None:
        self._stream, self._sockets = stream, sockets
        self._socket: socket.socket = stream.get_extra_info("socket")
        sockets.newest = self._socket
        self._socket.settimeout(None)
        self._unsent = b""

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._unsent += buffer

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        if self._unsent:
            unsent, self._unsent = self._unsent, b""
            with suppress(OSError):  # a server that stopped listening may have said why
                self._socket.sendall(unsent)
        try:
            return self._socket.recv(max_bytes)
        except OSError as error:
            raise httpcore.ReadError(error) from None

    def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore.NetworkStream:
        if isinstance(self._socket, ssl.SSLSocket):  # inside a proxy's own TLS, on the same socket
            return self._stream.start_tls(ssl_context, server_hostname, timeout)
        # TLS takes the socket over, and hands its own back only after the handshake.
        with socket.fromfd(self._socket.fileno(), self._socket.family, self._socket.type) as twin:
            self._sockets.newest = twin
            return _Stream(self._stream.start_tls(ssl_context, server_hostname, timeout), self._sockets)

    def close(self) -> None:
        self._stream.close()

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)
