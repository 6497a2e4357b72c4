"""Commands that look over questions: list, review, coverage."""

import sys
from collections.abc import Callable
from typing import Any

import click

from evalrepo.cli.definitions import STATUS
from evalrepo.cli.invocation import WORD, Invocation, env_option, json_option
from evalrepo.errors import EvalrepoError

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
    from evalrepo.cli.prompts import choose_statuses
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


COMMANDS = (list_, review, coverage)
