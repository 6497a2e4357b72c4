"""Ending the processes of `command` and `python` agents. Each runs in a session of its own, out of reach of Ctrl-C."""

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
    """Describe how a process ended, with its output."""
    how = f"exited with code {code}" if code >= 0 else f"was killed by signal {-code}"
    text = output.decode(errors="replace").strip()
    return f"{how}: {text}" if text else how


class Watchdog:
    """A process that kills the running programs if evalrepo itself is killed, and so cannot time them out."""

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
    def watching(self, process: Popen[bytes]) -> Iterator[None]:
        """Watch a process during the block, and kill its whole group afterwards."""
        try:
            with self._lock:
                self._running.add(process)
                self._send_groups()
            yield
        finally:
            with self._lock:
                kill_group(process)
                self._running.discard(process)
                self._send_groups()

    def close(self) -> None:
        with self._lock:
            while self._running:
                kill_group(self._running.pop())
            with self._process:
                self._process.kill()

    def _send_groups(self) -> None:
        assert self._process.stdin
        if self._process.returncode is None:
            with suppress(BrokenPipeError):  # somebody ended it, which is no reason to fail a question
                self._process.stdin.write(b" ".join(b"-%d" % each.pid for each in self._running) + b"\n")
