"""`evalrepo regrade`."""

from functools import partial
from itertools import chain

import click

from evalrepo.cli.cost import confirm_cost, yes_option
from evalrepo.cli.invocation import Invocation, env_option
from evalrepo.cli.outputs import Outputs, min_pass_rate_option, pass_rate, with_outputs


@click.command()
@click.argument("name", metavar="RUN")
@click.option("--dry-run", is_flag=True, help="Show the result and store nothing. Works on any kind of run.")
@click.option("--refresh", is_flag=True, help="Run the trusted queries again.")
@env_option
@min_pass_rate_option
@yes_option
@with_outputs
def regrade(
    invocation: Invocation,
    outputs: Outputs,
    name: str,
    dry_run: bool,
    refresh: bool,
    yes: bool,
    env: str | None,
    min_pass_rate: str | None,
) -> None:
    """Grade a run's stored answers against today's definitions.

    The agent is not called, and earlier gradings are kept. RUN is an id, a unique prefix or `latest`.
    """
    from evalrepo.reports.terminal import changed_verdicts, summary
    from evalrepo.runs import regrade as regrading

    done = regrading.regrade(
        invocation.project.repository,
        name,
        env=env,
        refresh=refresh,
        dry_run=dry_run,
        min_pass_rate=pass_rate(min_pass_rate),
        confirm=partial(confirm_cost, yes=yes),
    )
    invocation.exit_code = done.after.grading.gate.exit_code
    outputs.report(
        done.after,
        chain(
            summary(done.after), changed_verdicts(done.before, done.after), ["Nothing was stored."] * dry_run
        ),
    )


COMMANDS = (regrade,)
