"""`evalrepo bisect`: the commit at which a question began to fail."""

from functools import partial
from typing import TYPE_CHECKING

import click

from evalrepo import limits
from evalrepo.cli.cost import confirm_cost, yes_option
from evalrepo.cli.invocation import WORD, Invocation, json_option

if TYPE_CHECKING:
    from evalrepo.diagnosis.bisect import Probe


@click.command()
@click.argument("name", metavar="ID/QUESTION")
@click.option(
    "--good", type=WORD, required=True, metavar="REV", help="A commit at which the question passes."
)
@click.option(
    "--bad", type=WORD, default="HEAD", show_default=True, metavar="REV", help="One at which it fails."
)
@click.option(
    "--repeat",
    type=click.IntRange(1, limits.REPEATS),
    metavar="N",
    help="Ask this often at each commit; a pass needs a majority.",
)
@yes_option
@json_option
@click.pass_obj
def bisect(invocation: Invocation, name: str, good: str, bad: str, repeat: int | None, yes: bool) -> None:
    """Find the commit at which a question began to fail, without touching the checkout."""
    from evalrepo.diagnosis.bisect import bisect as search
    from evalrepo.reports.diagnosis import bisection_data, bisection_lines

    found = search(
        invocation.project.repository, name, good, bad, repeat, _progress, partial(confirm_cost, yes=yes)
    )
    invocation.emit(bisection_data(found), bisection_lines(found))
    invocation.exit_code = 0 if len(found.suspects) == 1 else 2


def _progress(probe: "Probe") -> None:
    from evalrepo.reports.text import one_line

    click.echo(f"{probe.commit[:8]} {probe.verdict or one_line(f'skipped: {probe.error}')}", err=True)


COMMANDS = (bisect,)
