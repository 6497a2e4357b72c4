"""A threaded HTTP server on the loopback interface, for tests."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Received:
    method: str
    path: str
    headers: Message  # looked up whatever the case
    body: bytes

    @property
    def json(self):
        return json.loads(self.body) if self.body else None


@dataclass
class Reply:
    """`body` is a dict or list (JSON), text, bytes, or an iterator of bytes, sent a chunk at a time."""

    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Received(self.command, self.path, self.headers, body)
        self.server.requests.append(request)
        reply = self.server.handler(request)
        self.send(reply if isinstance(reply, Reply) else Reply(reply))

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def send(self, reply):
        body, headers = reply.body, {}
        if isinstance(body, dict | list):
            body, headers["content-type"] = json.dumps(body).encode(), "application/json"
        elif isinstance(body, str):
            body, headers["content-type"] = body.encode(), "text/plain; charset=utf-8"
        streamed = isinstance(body, Iterator)
        headers |= {"transfer-encoding": "chunked"} if streamed else {"content-length": len(body)}
        self.send_response(reply.status)
        for name, value in (headers | {name.lower(): value for name, value in reply.headers.items()}).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "HEAD":
            return
        if streamed:
            for chunk in filter(None, body):
                self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n" if streamed else body)

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.handler = handler
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}"


@contextmanager
def serve(handler):
    """Answer each request with `handler(request)`: a `Reply`, or only its body.

    A handler or a streamed body that raises ConnectionError drops the connection.
    """
    with _Server(handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
