"""Commands on the definitions: validate, schema, show, list, review, coverage, export, import."""

import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from evalrepo.cli.invocation import WORD, Invocation, env_option, json_option, problem_line
from evalrepo.errors import EvalrepoError, problem_data

STATUS = click.Choice(["pending", "trial", "approved", "golden", "rejected"])


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@json_option
@click.pass_obj
def validate(invocation: Invocation, paths: tuple[str, ...]) -> None:
    """Check the files, and report every problem at once.

    It needs no secret, network or warehouse. A PATH is a file, a folder, an evaluation's id or a suite.
    """
    from evalrepo.app import definitions
    from evalrepo.reports.text import plural

    found = definitions.validate(invocation.project, paths)
    errors = sum(problem.severity == "error" for problem in found.problems)
    counts = [plural(errors, "error")]
    if found.valid:
        counts = [plural(found.files, "file"), f"{plural(found.questions, 'question')}: valid"]
    if warnings := len(found.problems) - errors:
        counts.append(plural(warnings, "warning"))
    data = {"valid": found.valid, "files": found.files, "questions": found.questions}
    invocation.emit(
        data | {"problems": [*map(problem_data, found.problems)]},
        [*map(problem_line, found.problems), ", ".join(counts) + "."],
    )
    invocation.exit_code = 0 if found.valid else 2


@click.command()
@click.argument(
    "name", type=click.Choice(["evaluation", "metric", "environment", "report"]), default="evaluation"
)
@json_option
@click.pass_obj
def schema(invocation: Invocation, name: str) -> None:
    """Print a JSON Schema, for editors and scripts."""
    import json

    from evalrepo.reports import json_report as schemas

    invocation.say([json.dumps(schemas.schema(name), indent=2)])


@click.command()
@click.argument("evaluation", metavar="ID[@VERSION]")
@click.option("--raw", is_flag=True, help="Print the file's exact bytes, even if it is not valid.")
@env_option
@json_option
@click.pass_obj
def show(invocation: Invocation, evaluation: str, raw: bool, env: str | None) -> None:
    """Show an evaluation's questions and what each expects.

    VERSION is a number such as v3, a commit id, a tag or an environment's name.
    """
    from evalrepo.app.definitions import find_evaluation
    from evalrepo.reports.definitions import evaluation_data, evaluation_lines, question_data
    from evalrepo.reports.text import dim

    if raw and invocation.as_json:
        raise click.UsageError("give either --json or --raw")
    found = find_evaluation(invocation.project, evaluation, env)
    if raw:
        invocation.write(found.raw())
        return
    file = found.parsed()
    data = {"evaluation": evaluation_data(file) | {"questions": [*map(question_data, file.cases)]}}
    lines = [*evaluation_lines(file, file.cases)]
    if version := found.version:
        data["version"] = {"number": version.number, "commit": version.commit, "path": version.path}
        lines.insert(0, dim(f"{found.id} at {version.label}"))
    invocation.emit(data, lines)


_FILTERS = (
    click.option("--status", "statuses", type=STATUS, multiple=True, help="Only with this status."),
    click.option("--tag", "tags", multiple=True, metavar="TAG", help="Only with this tag."),
    click.option("--category", "categories", multiple=True, metavar="NAME", help="Only in this category."),
    click.option(
        "--difficulty", "difficulties", multiple=True, metavar="NAME", help="Only of this difficulty."
    ),
    click.option(
        "--source", "sources", multiple=True, metavar="TEXT", help="Only where the source holds this."
    ),
    click.option(
        "--result",
        "results",
        type=click.Choice(["pass", "fail", "error", "none"]),
        multiple=True,
        help="Only with this last result.",
    ),
    click.option(
        "--flag",
        "flags",
        type=click.Choice(["ready", "stale", "candidate"]),
        multiple=True,
        help="Only ready to approve, stale, or candidates for golden.",
    ),
    click.option("--search", type=WORD, metavar="TEXT", help="Only where the id or the question holds this."),
)


def _with_filters(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_FILTERS):
        command = option(command)
    return command


@click.command("list")
@click.argument("evaluation", required=False, metavar="[ID]")
@_with_filters
@click.option(
    "--sort",
    type=click.Choice(["id", "status", "tag", "category", "difficulty", "source", "result"]),
    help="Default: as in the files.",
)
@click.option("--archived", is_flag=True, help="Include archived evaluations.")
@env_option
@json_option
@click.pass_obj
def list_(
    invocation: Invocation,
    /,
    evaluation: str | None,
    sort: str | None,
    archived: bool,
    env: str | None,
    **filters: Any,
) -> None:
    """List the evaluations with their counts by status; or, with an ID or a filter, questions."""
    from evalrepo.app.listing import Filter, ListRequest, list_evaluations, list_questions
    from evalrepo.reports.definitions import evaluation_data, evaluation_list, question_data, question_list

    project, wanted = invocation.project, Filter(**filters)
    if not (evaluation or sort or wanted.given):
        files = list_evaluations(project.catalog(env), None, archived)
        invocation.emit({"evaluations": [*map(evaluation_data, files)]}, evaluation_list(files))
        return
    evaluation = evaluation and project.evaluation_id(evaluation)
    found = list_questions(project, ListRequest(env, evaluation, archived, wanted, sort))
    questions = [question_data(case, found.tracks[case.key]) for case in found.cases]
    invocation.emit(
        {"evaluations": [*map(evaluation_data, found.files)], "questions": questions},
        [*evaluation_list(found.files), "", *question_list(found.cases, found.tracks)],
    )


@click.command()
@click.argument("names", nargs=-1, metavar="[ID[/QUESTION]]...")
@click.option(
    "--to", "status", type=STATUS, help="Move them all to this status. Without it, choose one by one."
)
@_with_filters
@json_option
@click.pass_obj
def review(invocation: Invocation, /, names: tuple[str, ...], status: str | None, **filters: Any) -> None:
    """Move questions between pending, trial, approved, golden and rejected: all of them, or none.

    Without --to, it walks through them on a terminal; by default the pending ones and those with a flag.
    """
    from evalrepo.app.editing import Destination
    from evalrepo.app.listing import Filter
    from evalrepo.app.questions import ReviewRequest, review_questions
    from evalrepo.cli.authoring import choose_statuses
    from evalrepo.reports.text import plural

    if not (status or sys.stdin.isatty()):
        raise EvalrepoError(
            "there is no terminal to walk through questions on", fix="Give the new status with --to."
        )
    request = ReviewRequest(names, Filter(**filters), status)
    moved = [
        {"evaluation": case.evaluation, "id": case.question.id, "from": case.question.status, "to": new}
        for case, new in review_questions(invocation.project, Destination(), request, choose_statuses)[1]
    ]
    words = f"Moved {plural(len(moved), 'question')}."
    invocation.emit({"moved": moved}, [f"{words} `evalrepo save` commits it." if moved else words])


@click.command()
@env_option
@json_option
@click.pass_obj
def coverage(invocation: Invocation, env: str | None) -> None:
    """Show questions and pass rates by `bu:` and `topic:` tag, and what no question covers."""
    from evalrepo.app.listing import measure_coverage
    from evalrepo.reports.diagnosis import coverage_blocks
    from evalrepo.reports.terminal import block_lines

    found = measure_coverage(invocation.project, invocation.project.source(env))
    invocation.emit(vars(found), block_lines(coverage_blocks(found)))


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
    from evalrepo.app.exchange import SHEET_SUFFIXES, export_to_file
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
    from evalrepo.app.exchange import ImportRequest, import_questions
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


COMMANDS = (validate, schema, show, list_, review, coverage, export, import_)
