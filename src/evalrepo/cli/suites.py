"""`evalrepo export` and `evalrepo import`, and what other commands need for suites."""

import os
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from evalrepo.cli.invocation import WORD, Invocation, env_option, json_option
from evalrepo.errors import EvalrepoError, Problem

if TYPE_CHECKING:
    from evalrepo.runs.run import Run

_STEP_SUMMARY_LIMIT = 250_000  # GitHub takes 1 MiB from a step, which may run several suites


def suite_files(invocation: Invocation, words: Iterable[str]) -> dict[str, Path]:
    """Those of the words that name a suite. A path in the repository's own folders never does."""
    from evalrepo.definitions.names import FOLDERS

    def is_suite(word: str) -> bool:
        if not word.lower().endswith((".json", ".yaml", ".yml")):
            return False
        try:
            inside = invocation.within_root(word) or ""
        except EvalrepoError:  # there is no repository here, and a suite can be checked without one
            return True
        if inside.partition("/")[0] in FOLDERS or invocation.evaluation_id(word) != word:
            return False
        return word not in invocation.catalog().evaluation_folder.paths

    return {word: invocation.folder / word for word in words if is_suite(word)}


def append_step_summary(invocation: Invocation, run: "Run") -> None:
    """A summary that cannot be written does not change the verdict."""
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        from evalrepo.reports.markdown import run_markdown

        try:
            with Path(path).open("a", encoding="utf-8") as file:
                file.write(f"\n{run_markdown(run, _STEP_SUMMARY_LIMIT)}\n")
        except OSError as error:
            message = f"GITHUB_STEP_SUMMARY cannot be written: {error.strerror}"
            invocation.warn([Problem(message, severity="warning")])


@click.command()
@click.argument("evaluation", metavar="ID")
@click.option("--output", type=WORD, metavar="FILE", required=True, help="A new .json or .yaml file.")
@env_option
@json_option
@click.pass_obj
def export(invocation: Invocation, evaluation: str, output: str, env: str | None) -> None:
    """Write an evaluation as a portable suite, with its trusted values resolved.

    It names each question that a suite cannot hold, and never overwrites a file.
    """
    from evalrepo.reports.text import plural, safe
    from evalrepo.runs.exporting import export_file
    from evalrepo.runs.source import source_for

    source, path = source_for(invocation.repository(), env), invocation.folder / output
    count, written = export_file(source, invocation.evaluation_id(evaluation), path, output)
    start = ["evalrepo", *(["-C", str(invocation.folder)] if invocation.folder != Path() else [])]
    name, target = f"./{output}" if output.startswith("-") else output, ["--target", env] if env else []
    commands = [
        shlex.join([*start, "validate", name]),
        shlex.join([*start, "run", name, *target, "--dry-run"]),
        shlex.join([*start, "run", name, *target, "--output", "report.json", "--junit", "junit.xml"]),
    ]
    left_out = [each._asdict() for each in written.left_out]
    data = {"file": output, "questions": count, "left_out": left_out, "notes": written.notes}
    lines = [
        f"Wrote {plural(count, 'question')} of {count + len(left_out):,} to {output}.",
        *(f"Left out {each.id}: {each.reason}." for each in written.left_out),
        *(f"Note: {note}." for note in written.notes),
        "To run it:",
        *(f"  {command}" for command in commands),
    ]
    invocation.emit(data | {"commands": commands}, map(safe, lines))


@click.command("import")
@click.argument("file", type=WORD)
@click.option("--id", "evaluation", type=WORD, metavar="ID", required=True, help="The new evaluation's id.")
@json_option
@click.pass_obj
def import_(invocation: Invocation, file: str, evaluation: str) -> None:
    """Make a new evaluation from a suite."""
    from evalrepo.definitions.importing import import_file
    from evalrepo.reports.text import plural

    made, warnings = import_file(invocation.root(), invocation.folder / file, file, evaluation)
    invocation.warn(warnings)
    invocation.emit(
        {"evaluation": made.id, "file": made.path, "questions": len(made.cases)},
        [
            f"Wrote {plural(len(made.cases), 'question')} to {made.path}.",
            f"Try it with `evalrepo run {made.id}`, and keep it with `evalrepo save {made.id} -m MESSAGE`.",
        ],
    )


COMMANDS = (export, import_)
