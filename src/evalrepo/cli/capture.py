"""`evalrepo capture`."""

from functools import partial

import click

from evalrepo.cli.cost import confirm_cost, yes_option
from evalrepo.cli.invocation import Invocation, accept_option, env_option, json_option


@click.command()
@click.argument("evaluations", nargs=-1, metavar="[ID]...")
@click.option(
    "--top", type=click.IntRange(1, 100), default=5, show_default=True, metavar="N", help="Chunks to keep."
)
@accept_option
@env_option
@yes_option
@json_option
@click.pass_obj
def capture(
    invocation: Invocation,
    evaluations: tuple[str, ...],
    top: int,
    accept: str | None,
    env: str | None,
    yes: bool,
) -> None:
    """Commit what retrieval gives today as the questions' realistic contexts.

    It runs the generation layer before and after, and makes the second run a baseline.
    """
    from evalrepo.app import capture as capturing
    from evalrepo.cli.run import execute_with_progress
    from evalrepo.reports.terminal import totals
    from evalrepo.runs.report import reported_outline
    from evalrepo.runs.run import Scope

    scope = Scope(tuple(map(invocation.project.evaluation_id, evaluations)))
    done = capturing.capture(
        invocation.project.repository,
        scope,
        top,
        env,
        accept,
        partial(execute_with_progress, yes=yes),
        partial(confirm_cost, yes=yes),
    )
    lines = [
        f"Captured {done.questions} contexts as {done.commit[:8]}."
        if done.commit
        else "The contexts are up to date."
    ]
    lines += ["Before:", *totals(done.before)] if done.before else []
    lines += ["After:", *totals(done.after)]
    lines += (
        [f"Compare with it by `evalrepo run --layer generation --baseline {done.baseline}`."]
        if done.baseline
        else []
    )
    runs = {"before": done.before and reported_outline(done.before), "after": reported_outline(done.after)}
    invocation.emit(vars(done) | runs, lines)
    invocation.exit_code = 0 if done.baseline else 2


COMMANDS = (capture,)
