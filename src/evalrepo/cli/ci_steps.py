"""The commands that a generated pipeline calls. Neither decides the verdict."""

from contextlib import suppress
from dataclasses import asdict

import click

from evalrepo.cli.invocation import WORD, Invocation, json_option
from evalrepo.errors import EvalrepoError


@click.command("fetch-baseline")
@click.option("--branch", type=WORD, required=True, metavar="BRANCH", help="The branch to compare with.")
@click.option(
    "--name",
    type=WORD,
    required=True,
    metavar="NAME",
    help="On GitHub the artifact's name, or its start before a hyphen; on GitLab the job's name.",
)
@click.option("--output", type=WORD, required=True, metavar="FILE", help="Write the report to FILE.")
@json_option
@click.pass_obj
def fetch_baseline(invocation: Invocation, branch: str, name: str, output: str) -> None:
    """Download the report of a branch's latest complete run from the CI system.

    Where there is none, or the host fails, it says which, removes FILE, and still exits 0.
    """
    from evalrepo.ci import baseline
    from evalrepo.ci.hosts import current_host
    from evalrepo.reports.text import one_line

    root = invocation.project.repository.prefix
    search = baseline.fetch_baseline(current_host(), branch, name, root, invocation.folder / output)
    if search.run:
        outcome = f"The baseline is run {search.run} of {branch}, from {search.origin}."
    elif search.failure:
        outcome = f"No baseline: the runs of {branch} could not be searched: {search.failure}"
    else:
        outcome = f"No baseline: no complete run of {branch} was found."
    lines = [*(f"Skipped {each}" for each in search.skipped), outcome, search.caveat]
    invocation.emit({"baseline": asdict(search)}, (one_line(line, 500) for line in lines if line))


@click.command()
@click.argument("report", type=WORD)
@click.option(
    "--name",
    type=WORD,
    default="evalrepo",
    show_default=True,
    metavar="NAME",
    help="Each name keeps a comment of its own.",
)
@json_option
@click.pass_obj
def publish(invocation: Invocation, report: str, name: str) -> None:
    """Show a JSON report as annotations, a step summary and one pull- or merge-request comment.

    It exits 0 whatever the report says, and also where the comment cannot be posted.
    """
    from evalrepo.ci import publishing
    from evalrepo.ci.annotations import plain_lines
    from evalrepo.ci.hosts import current_host

    root = ""
    with suppress(EvalrepoError):  # a branch that deletes the evaluations must not keep its green comment
        root = invocation.project.repository.prefix
    host = current_host()
    done = publishing.publish(host, invocation.folder / report, name, root)
    lines = (host.log_lines if host else plain_lines)(done.annotations)
    lines += [f"Left out: {done.left_out:,} more, which the report holds."] * bool(done.left_out)
    lines += ["Wrote the step summary."] * done.summary + ["The comment is up to date."] * done.comment
    invocation.emit({"published": asdict(done)}, lines)


STEPS = (fetch_baseline, publish)
