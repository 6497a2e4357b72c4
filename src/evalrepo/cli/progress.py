"""Progress on stderr: a bar on a terminal, and now and then a line in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count

import click

_LOG_EVERY_SECONDS = 15


@contextmanager
def progress(total: int) -> Iterator[Callable[..., None]]:
    """Gives a function to call, from any thread, after each step."""
    if not sys.stderr.isatty():
        yield _logger(total)
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    shown = ("Asking", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*shown, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=total)
        yield lambda *_: bar.advance(task)


def _logger(total: int) -> Callable[..., None]:
    steps, last = count(1), time.monotonic()

    def step(*_: object) -> None:
        nonlocal last
        done = next(steps)
        if time.monotonic() - last >= _LOG_EVERY_SECONDS:
            last = time.monotonic()
            click.echo(f"Asked {done:,} of {total:,}", err=True)

    return step
