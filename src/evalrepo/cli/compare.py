"""`evalrepo compare`."""

import click

from evalrepo.cli.invocation import Invocation, json_option


@click.command()
@click.argument("before", metavar="RUN")
@click.argument("after", metavar="RUN")
@click.option("--markdown", is_flag=True, help="Print Markdown.")
@json_option
@click.pass_obj
def compare(invocation: Invocation, before: str, after: str, markdown: bool) -> None:
    """Compare two runs, flips first. It exits 1 on a regression from the first to the second.

    Each RUN may also be an environment, for its baseline, or a report's file.
    """
    from evalrepo.reports.comparison import comparison_blocks
    from evalrepo.reports.markdown import comparison_markdown
    from evalrepo.reports.terminal import block_lines
    from evalrepo.runs.compare import compare_runs, find_run

    repository = invocation.project.repository
    comparison, invocation.exit_code = compare_runs(
        *(find_run(repository, name, invocation.folder) for name in (before, after))
    )
    invocation.emit(
        {"comparison": comparison},
        [comparison_markdown(comparison)] if markdown else block_lines(comparison_blocks(comparison)),
    )


COMMANDS = (compare,)
