"""Commands that read definitions: validate, schema, list, show."""

import click

from evalrepo.cli.invocation import Invocation, env_option, json_option, problem_line
from evalrepo.errors import EvalrepoError, Location, in_order, problem_data

STATUS = click.Choice(["pending", "trial", "approved", "golden", "rejected"])


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@json_option
@click.pass_obj
def validate(invocation: Invocation, paths: tuple[str, ...]) -> None:
    """Check the files, and report every problem at once.

    It needs no secret, network or warehouse. A PATH is a file, a folder, an evaluation's id or a suite.
    """
    from evalrepo.evaluations import validation
    from evalrepo.formats.suite import check_suite_at
    from evalrepo.names import FOLDERS
    from evalrepo.reports.text import plural

    suites = invocation.project.suite_files(paths)

    def inside(path: str) -> str:
        if path in catalog.evaluation_folder.paths:
            return catalog.path_of(path)
        if not (invocation.folder / path).exists():
            raise EvalrepoError("there is no such file or evaluation", where=Location(path))
        relative = invocation.project.within_root(path)
        if relative is None or relative.partition("/")[0] not in (".", *FOLDERS):
            raise EvalrepoError(
                f"it is not in {'/, '.join(FOLDERS)}/ of {invocation.project.root}", where=Location(path)
            )
        return relative

    found = validation.Validation(0, 0, [])
    if (own := [path for path in paths if path not in suites]) or not suites:
        catalog = invocation.project.catalog()
        found = validation.validate(catalog, [*map(inside, own)])
    for shown, file in suites.items():
        suite, problems = check_suite_at(file, shown)
        questions = found.questions + (len(suite.cases) if suite else 0)
        found = validation.Validation(found.files + 1, questions, found.problems + in_order(problems))
    errors = sum(problem.severity == "error" for problem in found.problems)
    closing = (
        f"{plural(found.files, 'file')}, {plural(found.questions, 'question')}: valid"
        if found.valid
        else plural(errors, "error")
    )
    closing += (
        f", {plural(len(found.problems) - errors, 'warning')}." if len(found.problems) > errors else "."
    )
    data = {"valid": found.valid, "files": found.files, "questions": found.questions}
    invocation.emit(
        data | {"problems": [*map(problem_data, found.problems)]},
        [*map(problem_line, found.problems), closing],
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

    from evalrepo.reports import schemas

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
    from evalrepo.reports.definitions import evaluation_data, evaluation_lines, question_data
    from evalrepo.reports.text import dim

    if raw and invocation.as_json:
        raise click.UsageError("give either --json or --raw")
    name, at, wanted = invocation.project.evaluation_id(evaluation).partition("@")
    name, version = invocation.project.evaluation_id(name), None
    if at:
        from evalrepo.runs.source import of_environment
        from evalrepo.versions.history import resolve_version

        repository = invocation.project.repository
        version = resolve_version(
            repository, name, wanted, of_environment(repository, env).commit if env else None
        )
        catalog = version.catalog(repository)
    else:
        catalog = invocation.project.catalog(env)
    if raw:
        path = catalog.path_of(name)
        if (content := catalog.files.read(path)) is None:
            raise EvalrepoError("this link leads to no file", where=Location(path))
        invocation.write(content)
        return
    file = catalog.evaluation(name)
    data = {"evaluation": evaluation_data(file) | {"questions": [*map(question_data, file.cases)]}}
    lines = [*evaluation_lines(file, file.cases)]
    if version:
        data["version"] = {"number": version.number, "commit": version.commit, "path": version.path}
        lines.insert(0, dim(f"{name} at {version.label}"))
    invocation.emit(data, lines)


COMMANDS = (validate, schema, show)
