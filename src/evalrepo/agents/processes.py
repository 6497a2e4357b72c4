"""What the agents that are programs share. Each runs in a session of its own, out of reach of Ctrl-C."""

import os
import signal
from contextlib import suppress
from subprocess import Popen


def kill_group(process: Popen[bytes]) -> None:
    # macOS refuses to signal a group whose members have all exited.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


def ending(code: int, output: bytes) -> str:
    how = f"exited with code {code}" if code >= 0 else f"was killed by signal {-code}"
    said = output.decode(errors="replace").strip()
    return f"{how}: {said}" if said else how
