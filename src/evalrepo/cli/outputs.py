"""The report files and the printed summary that `run`, `regrade` and `runs show` share."""

import os
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from evalrepo.cli.invocation import Invocation, json_option
from evalrepo.errors import EvalrepoError, Location

if TYPE_CHECKING:
    from decimal import Decimal

    from evalrepo.grading.results import Result
    from evalrepo.runs.run import Run


class Outputs:
    def __init__(self, invocation: Invocation, output: str | None, junit: str | None) -> None:
        self._invocation = invocation
        self._output = self._checked(output)
        self._junit = self._checked(junit)
        if self._output and self._output == self._junit:
            raise EvalrepoError("--output and --junit name the same file")
        invocation.on_failure = self._report_failure

    def report(self, run: "Run", text: Iterable[str], only: "Result | None" = None) -> None:
        from evalrepo.reports.json_report import json_report

        invocation = self._invocation
        invocation.on_failure = None
        document = json_report(run, (only,) if only else None) if invocation.as_json or self._output else b""
        if invocation.as_json:
            invocation.write(document)
        else:
            invocation.say(text)
        if self._output:
            _write(self._output, document)
        if self._junit:
            from evalrepo.reports.junit import junit

            _write(self._junit, junit(run))

    def _report_failure(self, error: EvalrepoError, document: bytes) -> None:
        """An earlier run's green report must not stay behind as this one's."""
        from evalrepo.reports.junit import junit_without_run

        if self._output:
            _write(self._output, document)
        if self._junit:
            _write(self._junit, junit_without_run(str(error)))

    def _checked(self, name: str | None) -> Path | None:
        """Refuse now what would fail, or destroy a definition, after the agent has been paid."""
        from evalrepo.definitions.names import SUFFIXES

        if name is None:
            return None
        path = self._invocation.folder / name
        if path.suffix.lower() in SUFFIXES:
            raise EvalrepoError(
                "a report is not YAML, and could replace a definition",
                where=Location(name),
                fix="End its name with .json or .xml.",
            )
        nearest = next(each for each in (path, *path.absolute().parents) if os.path.exists(each))
        if nearest.is_dir() == (nearest == path) or not os.access(nearest, os.W_OK):
            raise EvalrepoError(
                "a report cannot be written here", where=Location(name), fix="Name a writable file."
            )
        return path


def _write(path: Path, data: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    except OSError as error:
        fix = "`evalrepo runs show latest` can write it again."
        raise EvalrepoError(
            f"cannot be written: {error.strerror}", where=Location(str(path)), fix=fix
        ) from None


def with_outputs(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the report options, and passes the invocation and them as the first two arguments."""

    @json_option
    @click.option("--output", metavar="FILE", help="Write the JSON report to FILE.")
    @click.option("--junit", metavar="FILE", help="Write JUnit XML to FILE.")
    @click.pass_obj
    @wraps(command)
    def wrapped(invocation: Invocation, /, output: str | None, junit: str | None, **options: Any) -> None:
        command(invocation, Outputs(invocation, output, junit), **options)

    return wrapped


min_pass_rate_option = click.option(
    "--min-pass-rate", metavar="RATE", help="The gate's pass rate, such as 95 or 95%."
)


def pass_rate(written: str | None) -> "Decimal | None":
    from pydantic_core import PydanticCustomError

    from evalrepo.definitions.rates import parse_pass_rate

    try:
        return None if written is None else parse_pass_rate(written)
    except PydanticCustomError as error:
        raise EvalrepoError(
            f"--min-pass-rate: {error.message()}", fix=(error.context or {}).get("fix")
        ) from None
