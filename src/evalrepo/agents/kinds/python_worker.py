"""The process in which a `python` agent runs. It is a script, and imports nothing of evalrepo.

Over a socket it reads lines of `NUMBER REQUEST` and writes lines of `NUMBER ok|error|large JSON`.
Number 0 says how the import went.
"""

import importlib
import json
import os
import signal
import socket
import sys
import threading
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal
from functools import cache
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from traceback import extract_tb, format_exception_only
from types import ModuleType
from typing import Any

_writing = threading.Lock()
_starting = threading.Lock()


def end_with_parent(channel: int) -> None:
    """Kill this process group when evalrepo dies and stdin closes. A fork waits, since a thread needs the GIL."""
    if os.fork() == 0:
        for descriptor in (channel, 1, 2):
            os.close(descriptor)
        os.read(0, 1)
        os.killpg(0, signal.SIGKILL)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)


def load(file: Path) -> ModuleType:
    sys.path[:0] = [str(file.parent), os.getcwd()]
    parts, top = [file.stem], file.parent
    while (top / "__init__.py").is_file() and top.name.isidentifier() and top != Path.cwd():
        parts, top = [top.name, *parts], top.parent
    if len(parts) > 1:  # imported as part of its package, so that relative imports work
        sys.path.insert(0, str(top))
        return importlib.import_module(".".join(parts))
    name = f"_agent_{file.stem}" if file.stem in sys.modules else file.stem
    spec = spec_from_loader(name, loader := SourceFileLoader(name, str(file)))
    assert spec
    module = sys.modules[name] = module_from_spec(spec)
    loader.exec_module(module)
    return module


def encode(item: Any, *, top: bool = False) -> str:
    """Write JSON in which a Decimal is a number with every digit."""
    if item is None or isinstance(item, str | int | float):
        return json.dumps(item, ensure_ascii=False)
    if isinstance(item, Decimal):
        return str(item) if item.is_finite() else "null"
    if isinstance(item, date):
        return encode(item.isoformat())
    if isinstance(item, Mapping):
        return "{" + ",".join(f"{encode(str(key))}:{encode(value)}" for key, value in item.items()) + "}"
    for method in ("model_dump", "tolist"):  # pydantic and NumPy
        if hasattr(item, method):
            return encode(getattr(item, method)())
    if hasattr(item, "__dataclass_fields__"):
        return encode({name: getattr(item, name) for name in item.__dataclass_fields__})
    if top:
        raise TypeError(f"it must return text or a dict, not {type(item).__name__}")
    if hasattr(item, "__iter__") and hasattr(item, "__len__") and not isinstance(item, bytes):
        return "[" + ",".join(map(encode, item)) + "]"
    return encode(str(item))


def describe(error: BaseException) -> str:
    """Describe an exception, with the last line of the user's own code that it passed."""
    said = "".join(format_exception_only(error)).strip()
    for frame in reversed(extract_tb(error.__traceback__)):
        path = Path(frame.filename)
        if (
            path.is_relative_to(Path.cwd())
            and frame.filename != __file__
            and "site-packages" not in path.parts
        ):
            return f"{said} ({path.relative_to(Path.cwd())}:{frame.lineno})"
    return said


@cache
def shared_loop() -> Callable[[Awaitable[Any]], Any]:
    """Return a function that awaits on one shared loop, since an agent's clients and locks belong to a loop."""
    import asyncio

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()

    async def guard(pending: Awaitable[Any]) -> tuple[Any, BaseException | None]:
        try:
            return await pending, None
        except BaseException as error:  # SystemExit would stop the loop
            return None, error

    def wait(pending: Awaitable[Any]) -> Any:
        result, error = asyncio.run_coroutine_threadsafe(guard(pending), loop).result()
        if error is not None:
            raise error
        return result

    return wait


def send(channel: socket.socket, number: bytes, kind: bytes, payload: bytes = b"null") -> None:
    with _writing:
        channel.sendall(b"%s %s %s\n" % (number, kind, payload))


def fail(channel: socket.socket, number: bytes, message: str) -> None:
    send(channel, number, b"error", json.dumps(message.encode(errors="replace").decode()).encode())


def answer(channel: socket.socket, function: Callable[[Any], Any], line: bytes, limit: int) -> None:
    number, request = line.split(b" ", 1)
    try:
        result = function(json.loads(request))
        if isinstance(result, Awaitable):
            with _starting:
                wait = shared_loop()
            result = wait(result)
        if result is None:
            return fail(channel, number, "the function returned None, not text or a dict")
        # For a lone surrogate, Python's escape is also JSON's.
        payload = encode(result, top=True).encode(errors="backslashreplace")
    except BaseException as error:
        return fail(channel, number, f"the function failed with {describe(error)}")
    if len(payload) > limit:
        return send(channel, number, b"large")
    return send(channel, number, b"ok", payload)


def main() -> None:
    file, name, descriptor, limit = sys.argv[1:]
    sys.argv = [file]
    end_with_parent(int(descriptor))
    channel = socket.socket(fileno=int(descriptor))
    channel.set_inheritable(False)
    try:
        module = load(Path(file).resolve())
    except BaseException as error:
        return fail(channel, b"0", f"importing the agent failed with {describe(error)}")
    function: Any = module
    for part in name.split("."):
        function = getattr(function, part, None)
    if not callable(function):
        return fail(channel, b"0", f"the agent's file has no function `{name}`")
    send(channel, b"0", b"ok")
    # Threads start only as needed, and the caller bounds the calls in flight.
    with ThreadPoolExecutor(max_workers=sys.maxsize) as pool:
        for line in channel.makefile("rb"):
            pool.submit(answer, channel, function, line, int(limit))
    return None


if __name__ == "__main__":
    main()
