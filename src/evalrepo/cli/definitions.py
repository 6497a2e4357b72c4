"""Commands that read definitions: validate, schema, show."""

import click

from evalrepo.cli.invocation import Invocation, env_option, json_option, problem_line
from evalrepo.errors import problem_data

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


COMMANDS = (validate, schema, show)
