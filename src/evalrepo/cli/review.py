"""Commands that tend questions: list, review, coverage."""

import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click

from evalrepo.cli.definitions import STATUS
from evalrepo.cli.invocation import WORD, Invocation, env_option, json_option
from evalrepo.errors import EvalrepoError

if TYPE_CHECKING:
    from evalrepo.authoring.tracks import Track
    from evalrepo.evaluations.case import Case, Key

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


def _tracks(invocation: Invocation, env: str | None, cases: "Sequence[Case]") -> "dict[Key, Track]":
    from evalrepo.authoring.tracks import track_records

    try:
        source = invocation.project.source(env)
    except EvalrepoError:  # the files can be listed without git
        return {}
    return track_records(source, cases)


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
    from evalrepo.authoring.tracks import Filter, Track, chosen
    from evalrepo.reports.definitions import evaluation_data, evaluation_list, question_data, question_list

    files = invocation.project.catalog(env).evaluations(
        [invocation.project.evaluation_id(evaluation)] if evaluation else None
    )
    files = [file for file in files if evaluation or archived or not file.evaluation.archived]
    data, wanted = {"evaluations": [*map(evaluation_data, files)]}, Filter(**filters)
    if not (evaluation or sort or wanted.given):
        invocation.emit(data, evaluation_list(files))
        return
    cases = [case for file in files for case in file.cases]
    tracks = _tracks(invocation, env, cases)
    cases = chosen(cases, tracks, wanted, sort)
    questions = [question_data(case, tracks.get(case.key, Track())) for case in cases]
    invocation.emit(
        data | {"questions": questions}, [*evaluation_list(files), "", *question_list(cases, tracks)]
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
    from evalrepo.authoring.tracks import Filter, chosen, moving, named
    from evalrepo.reports.text import plural

    catalog, wanted = invocation.project.catalog(), Filter(**filters)
    if status and not (names or wanted.given):
        raise EvalrepoError(
            "--to would move every question", fix="Name the questions, an evaluation or a filter."
        )
    if not (status or sys.stdin.isatty()):
        raise EvalrepoError(
            "there is no terminal to walk through questions on", fix="Give the new status with --to."
        )
    cases = named(catalog, [invocation.project.evaluation_id(name) for name in names])
    tracks = _tracks(invocation, None, cases) if wanted.needs_runs or not status else {}
    cases = chosen(cases, tracks, wanted)
    if not (status or wanted.given or any("/" in name for name in names)):
        cases = [
            case
            for case in cases
            if case.question.status == "pending" or (case.key in tracks and tracks[case.key].flags)
        ]
    if not cases:
        raise EvalrepoError("nothing was selected: no question matches, or none waits for review")
    if status:
        statuses = dict.fromkeys((case.key for case in cases), status)
    else:
        from evalrepo.cli.conversation import walk_through

        statuses = walk_through(cases, tracks)
    moving(catalog, statuses).write(invocation.project.root)
    moved = [
        {"evaluation": case.evaluation, "id": case.question.id, "from": case.question.status, "to": new}
        for case in cases
        if (new := statuses.get(case.key, case.question.status)) != case.question.status
    ]
    invocation.emit(
        {"moved": moved},
        [f"Moved {plural(len(moved), 'question')}." + " `evalrepo save` commits it." * bool(moved)],
    )


@click.command()
@env_option
@json_option
@click.pass_obj
def coverage(invocation: Invocation, env: str | None) -> None:
    """Show questions and pass rates by `bu:` and `topic:` tag, and what no question covers."""
    from evalrepo.authoring import coverage as covering
    from evalrepo.reports.diagnosis import coverage_blocks
    from evalrepo.reports.terminal import block_lines

    found = covering.coverage(invocation.project.source(env))
    invocation.emit(vars(found), block_lines(coverage_blocks(found)))


COMMANDS = (list_, review, coverage)
