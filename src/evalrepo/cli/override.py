"""`evalrepo override`."""

from typing import Any

import click

from evalrepo.cli.invocation import WORD, Invocation
from evalrepo.cli.outputs import Outputs, with_outputs


@click.command()
@click.argument("name", metavar="RUN")
@click.argument("question", metavar="ID/QUESTION")
@click.argument("verdict", type=click.Choice(["pass", "fail"]))
@click.option("--reason", type=WORD, required=True, metavar="TEXT", help="Why, for whoever reads the run.")
@click.option("--claim", type=WORD, metavar="WORDS", help="Override one claim: its words, or its number.")
@with_outputs
def override(invocation: Invocation, outputs: Outputs, /, **chosen: Any) -> None:
    """Set a verdict by hand, as a new grading. It reports and exits like `run`.

    The original stays visible. The override holds through regrades until that expectation changes.
    """
    from evalrepo.reports.terminal import summary
    from evalrepo.runs import overriding
    from evalrepo.runs.store.journal import open_store

    run = overriding.override(open_store(invocation.project.repository), **chosen)
    invocation.exit_code = run.grading.gate.exit_code
    outputs.report(run, summary(run))


COMMANDS = (override,)
