"""`evalrepo run`."""

import re
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from evalrepo import limits
from evalrepo.cli.definitions import STATUS
from evalrepo.cli.invocation import WORD, Invocation, env_option, target_option, yes_option
from evalrepo.cli.outputs import (
    Outputs,
    append_step_summary,
    baseline_option,
    keep_inputs,
    min_pass_rate_option,
    pass_rate,
    with_outputs,
)
from evalrepo.errors import EvalrepoError, Location

if TYPE_CHECKING:
    from evalrepo.app.run import Preview


def _shard(_: click.Context, __: click.Parameter, value: str | None) -> tuple[int, int] | None:
    if value is None:
        return None
    if not (match := re.fullmatch(r"([0-9]{1,4})/([0-9]{1,4})", value)):
        raise click.BadParameter("write it as 2/4, counting from 1")
    return int(match[1]), int(match[2])


@click.command()
@click.argument("evaluations", nargs=-1, metavar="[ID[@VERSION] | SUITE-FILE]...")
@env_option
@target_option
@click.option("--tag", "tags", multiple=True, metavar="TAG", help="Only questions with one of these tags.")
@click.option(
    "--status", "statuses", type=STATUS, multiple=True, help="Only questions with one of these statuses."
)
@click.option("--question", "questions", multiple=True, metavar="[ID/]QUESTION", help="Only these questions.")
@click.option("--archived", is_flag=True, help="Include archived evaluations.")
@click.option(
    "--concurrency", type=click.IntRange(1, limits.CONCURRENCY), metavar="N", help="Questions asked at once."
)
@click.option(
    "--repeat",
    type=click.IntRange(1, limits.REPEATS),
    metavar="N",
    help="Attempts at each; the majority decides.",
)
@min_pass_rate_option
@baseline_option
@click.option(
    "--base", type=WORD, metavar="REV", help="Use REV's gate, and refuse expectations weakened since REV."
)
@click.option(
    "--shard", metavar="I/N", callback=_shard, help="Ask one of N parts, for `runs import` to join."
)
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="For the whole run; 1800 for a suite.",
)
@click.option(
    "--expect-commit",
    type=WORD,
    metavar="COMMIT",
    help="Exit 2 unless this is the agent's version or, where it has none, the commit under test.",
)
@click.option(
    "--idempotency-key",
    type=WORD,
    metavar="KEY",
    help="Rejoin the run that has this key, if there is one.",
)
@click.option("--resume", type=WORD, metavar="RUN", help="Ask only the questions that RUN has no answer to.")
@click.option("--frozen", is_flag=True, help="Pin the run to this version, so that it is never regraded.")
@click.option("--dry-run", is_flag=True, help="Check the settings and list the questions; ask nothing.")
@click.option(
    "--layer",
    type=click.Choice(["e2e", "retrieval", "generation", "action", "all"]),
    default="e2e",
    help="Test one layer. With `all`, each end-to-end failure is attributed.",
)
@click.option(
    "--budget",
    type=click.FloatRange(0, min_open=True),
    metavar="COST",
    help="Stop once this is spent.",
)
@yes_option
@with_outputs
def run(
    invocation: Invocation,
    outputs: Outputs,
    dry_run: bool,
    yes: bool,
    min_pass_rate: str | None,
    **chosen: Any,
) -> None:
    """Ask the agent, grade its answers, and store the run.

    With no ID it runs every evaluation that is not archived. A run of ID@VERSION is frozen to that version.
    A SUITE-FILE is a .json or .yaml file outside evaluations/, in Dot's format.
    """
    from evalrepo.app import run as app
    from evalrepo.reports.terminal import next_steps, summary

    suites = invocation.project.suite_files(chosen["evaluations"])
    _refuse_reports_over(invocation, outputs, suites.values())
    keep_inputs(invocation, chosen["baseline"])
    if suites and min_pass_rate == "1":
        min_pass_rate = "1%"  # Dot's rates go from 0 to 100
    request = app.RunRequest(min_pass_rate=pass_rate(min_pass_rate), **chosen)
    if dry_run:
        _show_preview(outputs, app.dry_run(invocation.project, request, invocation.caller()))
        return
    done = app.run(invocation.project, request, invocation.caller(yes))
    invocation.exit_code = done.grading.gate.exit_code
    if done.kind == "submitted":
        append_step_summary(invocation, done)
    outputs.report(done, chain(summary(done), next_steps(done)))


def _refuse_reports_over(invocation: Invocation, outputs: Outputs, suites: Iterable[Path]) -> None:
    """Raise if a report would be written over a suite, which is a .json file too."""
    for suite in suites:
        invocation.inputs.add(suite.resolve())
        if outputs.writes_to(suite):
            raise EvalrepoError(
                "a report would replace this suite", where=Location(str(suite)), fix="Name another file."
            )


def _show_preview(outputs: Outputs, preview: "Preview") -> None:
    from evalrepo.reports.definitions import question_data, question_list
    from evalrepo.reports.text import plural

    header_fields = ("environment", "target", "branch", "commit", "dirty", "repeat")
    data = {name: getattr(preview.header, name) for name in header_fields} | {
        "questions": [*map(question_data, preview.questions)],
        "attempts": preview.attempts,
        "queries": preview.queries,
        "estimate": preview.estimate,
    }
    asked, read = plural(preview.attempts, "question"), plural(preview.queries, "trusted result")
    closing = f"A run would ask {asked} and read {read}."
    if preview.estimate:
        closing += f" {preview.estimate}"
    lines = [*question_list(preview.questions), f"{closing} Nothing was asked or stored."]
    outputs.preview({"dry_run": True, "plan": data}, lines)


COMMANDS = (run,)
