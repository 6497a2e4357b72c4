"""Time whole processes against each other."""

import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from tempfile import TemporaryFile

from benchmarks.repository import clean_environment

# ru_maxrss is in bytes on macOS and in kilobytes on Linux.
RSS_PER_MEGABYTE = 1024 * 1024 if sys.platform == "darwin" else 1024


@dataclass(frozen=True)
class Measurement:
    seconds: float  # the median wall time
    megabytes: float  # the highest peak of resident memory
    outputs: tuple[bytes, ...]  # each round's stdout


def run_once(command: list[str]) -> tuple[float, float, bytes]:
    # Files, not pipes: nothing has to read beside the process that is being timed.
    with TemporaryFile() as stdout, TemporaryFile() as stderr:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=stdout, stderr=stderr, env=clean_environment())
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        stdout.seek(0)
        stderr.seek(0)
        if process.returncode:
            said = (stdout.read(2000) + stderr.read()).decode(errors="replace")
            raise RuntimeError(f"{' '.join(command)} exited with {process.returncode}:\n{said}")
        return seconds, usage.ru_maxrss / RSS_PER_MEGABYTE, stdout.read()


def measure(commands: list[list[str]], rounds: int) -> list[Measurement]:
    """Run the commands in turn, so that a busy spell on the machine slows them all alike."""
    samples = [[run_once(command) for command in commands] for _ in range(rounds)]
    measurements = []
    for runs in zip(*samples, strict=True):
        seconds, megabytes, outputs = zip(*runs, strict=True)
        measurements.append(Measurement(statistics.median(seconds), max(megabytes), outputs))
    return measurements
