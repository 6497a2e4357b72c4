"""The caller of a command: it asks about a cost, and shows warnings and progress, all on stderr."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import TYPE_CHECKING

import click

from evalrepo.app.caller import Caller
from evalrepo.cli.invocation import problem_line
from evalrepo.errors import EvalrepoError, Problem

if TYPE_CHECKING:
    from evalrepo.runs.cost import Estimate
    from evalrepo.runs.execute import Watcher
    from evalrepo.runs.plan import Plan

_LOG_EVERY_SECONDS = 15


class TerminalCaller(Caller):
    def confirm(self, estimate: "Estimate") -> None:
        self.tell(str(estimate))
        if self.allow_cost:
            return
        if not sys.stdin.isatty():
            raise EvalrepoError(
                "this costs money, and there is no terminal to ask on", fix="Confirm it with --yes."
            )
        if not click.confirm("Go on?", err=True):
            raise EvalrepoError("nothing was asked")

    def warn(self, problem: Problem) -> None:
        self.tell(problem_line(problem))

    def tell(self, words: str) -> None:
        click.echo(words, err=True)

    @contextmanager
    def progress(self, plan: "Plan", attempts: int) -> Iterator["Watcher"]:
        """Show a bar on a terminal. In a log, write a line now and then."""
        if not sys.stderr.isatty():
            yield _log_progress(attempts)
            return
        from rich.console import Console
        from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

        columns = ("Asking", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
        with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task("", total=attempts)
            yield lambda *_: bar.advance(task)


def _log_progress(total: int) -> "Watcher":
    steps, last = count(1), time.monotonic()

    def step(*_: object) -> None:
        nonlocal last
        done = next(steps)
        if time.monotonic() - last >= _LOG_EVERY_SECONDS:
            last = time.monotonic()
            click.echo(f"Asked {done:,} of {total:,}", err=True)

    return step
