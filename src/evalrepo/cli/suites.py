"""`evalrepo export` and `evalrepo import`."""

import shlex
from pathlib import Path
from typing import Any

import click

from evalrepo.cli.invocation import WORD, Invocation, env_option, json_option


@click.command()
@click.argument("evaluation", metavar="ID")
@click.option(
    "--output", type=WORD, metavar="FILE", required=True, help="A new .json, .yaml, .csv, .tsv or .xlsx file."
)
@env_option
@json_option
@click.pass_obj
def export(invocation: Invocation, evaluation: str, output: str, env: str | None) -> None:
    """Write an evaluation as a portable suite or a spreadsheet, with its trusted values resolved.

    It names each question that the format cannot hold, and never overwrites a file.
    """
    from evalrepo.app.exporting import SHEET_SUFFIXES, export_to_file
    from evalrepo.reports.definitions import export_lines, suite_commands
    from evalrepo.reports.text import safe

    count, written = export_to_file(invocation.project, env, evaluation, output)
    start = ["evalrepo", *(["-C", str(invocation.folder)] if invocation.folder != Path() else [])]
    name = f"./{output}" if output.startswith("-") else output
    commands = suite_commands(start, name, env)
    if is_sheet := output.lower().endswith(SHEET_SUFFIXES):
        back = ["import", name, "--id", invocation.project.evaluation_id(evaluation), "--references", "keep"]
        commands = [shlex.join([*start, *back])]
    left_out = [each._asdict() for each in written.left_out]
    data = {"file": output, "questions": count, "left_out": left_out, "notes": written.notes}
    lines = [
        *export_lines(count, written, output),
        "To bring edits back:" if is_sheet else "To run it:",
        *(f"  {command}" for command in commands),
    ]
    invocation.emit(data | {"commands": commands}, map(safe, lines))


@click.command("import")
@click.argument("file", type=WORD)
@click.option(
    "--id", "evaluation", type=WORD, metavar="ID", required=True, help="The evaluation to make or update."
)
@click.option("--sheet", type=WORD, metavar="NAME", help="The sheet of an xlsx file.")
@click.option(
    "--locale", type=WORD, metavar="LOCALE", help="How the sheet writes numbers and dates: de, en-US."
)
@click.option("--encoding", type=WORD, metavar="NAME", help="For a file that is not Unicode: cp1252.")
@click.option(
    "--bare-tolerance",
    type=click.Choice(["percent", "fraction", "absolute"]),
    help="What a tolerance with no % sign means.",
)
@click.option(
    "--references",
    type=click.Choice(["keep", "replace"]),
    help="What to do where a row would replace a query or a metric.",
)
@click.option("--prune", is_flag=True, help="Remove the questions that the sheet does not have.")
@json_option
@click.pass_obj
def import_(invocation: Invocation, /, file: str, evaluation: str, **options: Any) -> None:
    """Make an evaluation from a suite or a spreadsheet (CSV, TSV, xlsx).

    Importing a spreadsheet again updates the evaluation by id, and keeps its comments.
    """
    from dataclasses import asdict

    from evalrepo.app.editing import Destination
    from evalrepo.app.importing import ImportRequest, import_questions
    from evalrepo.reports.text import plural, safe

    request = ImportRequest(evaluation, file, invocation.folder / file, **options)
    done = import_questions(invocation.project, Destination(), request)
    made, changes = done.file, [] if done.created else done.applied.changes
    invocation.warn(done.warnings)
    if done.created:
        lines = [f"Wrote {plural(len(made.cases), 'question')} to {made.path}."]
    else:
        lines = [f"Made {plural(len(changes), 'change')} to {made.path}."]
        lines += [
            f"  {each.words}" + (f" (weakens: {each.weakens})" if each.weakens else "") for each in changes
        ]
    lines.append(
        f"Try it with `evalrepo run {made.id}`, and keep it with `evalrepo save {made.id} -m MESSAGE`."
    )
    data = {"evaluation": made.id, "file": made.path, "questions": len(made.cases)}
    invocation.emit(data | {"created": done.created, "changes": [*map(asdict, changes)]}, map(safe, lines))


COMMANDS = (export, import_)
