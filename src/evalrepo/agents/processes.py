"""What the agents that are programs share. Each runs in a session of its own, out of reach of Ctrl-C."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from subprocess import DEVNULL, PIPE, Popen


def kill_group(process: Popen[bytes]) -> None:
    # macOS refuses to signal a group whose members have all exited.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


def ending(code: int, output: bytes) -> str:
    how = f"exited with code {code}" if code >= 0 else f"was killed by signal {-code}"
    said = output.decode(errors="replace").strip()
    return f"{how}: {said}" if said else how


class Warden:
    """A process that ends the programs in flight when evalrepo is killed, and their time limit with it."""

    # Each line lists all the groups. The input ends when we do, however that comes about.
    _SCRIPT = 'while read -r line; do groups=$line; done; [ -z "$groups" ] || kill -9 $groups'

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running: set[Popen[bytes]] = set()
        self._process = Popen(
            ["/bin/sh", "-c", self._SCRIPT],
            bufsize=0,
            stdin=PIPE,
            stdout=DEVNULL,
            stderr=DEVNULL,
            start_new_session=True,
        )

    @contextmanager
    def guarding(self, process: Popen[bytes]) -> Iterator[None]:
        """Afterwards, nothing of its group is left."""
        try:
            with self._lock:
                self._running.add(process)
                self._tell()
            yield
        finally:
            with self._lock:
                kill_group(process)
                self._running.discard(process)
                self._tell()

    def close(self) -> None:
        with self._lock:
            while self._running:
                kill_group(self._running.pop())
            with self._process:
                self._process.kill()

    def _tell(self) -> None:
        assert self._process.stdin
        if self._process.returncode is None:
            with suppress(BrokenPipeError):  # somebody ended it, which is no reason to fail a question
                self._process.stdin.write(b" ".join(b"-%d" % each.pid for each in self._running) + b"\n")
