"""`evalrepo run`."""

import math
import re
import threading
from collections.abc import Iterable
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from evalrepo import limits
from evalrepo.cli.cost import yes_option
from evalrepo.cli.definitions import STATUS
from evalrepo.cli.invocation import WORD, Invocation, env_option, target_option
from evalrepo.cli.outputs import (
    Outputs,
    append_step_summary,
    baseline_named,
    baseline_option,
    min_pass_rate_option,
    pass_rate,
    with_outputs,
)
from evalrepo.errors import EvalrepoError, Location

if TYPE_CHECKING:
    from evalrepo.runs.plan import Plan
    from evalrepo.runs.run import Run


def _finite(_: click.Context, __: click.Parameter, value: float | None) -> float | None:
    if value is not None and not math.isfinite(value):
        raise click.BadParameter("it must be a finite number")
    return value


def _shard(_: click.Context, __: click.Parameter, value: str | None) -> tuple[int, int] | None:
    if value is None:
        return None
    match = re.fullmatch(r"([0-9]{1,4})/([0-9]{1,4})", value)
    if not (match and 1 <= int(match[1]) <= int(match[2]) <= limits.SHARDS):
        raise click.BadParameter(f"write it as 2/4, counting from 1, with at most {limits.SHARDS} shards")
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
    callback=_finite,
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
    "key",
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
    callback=_finite,
    metavar="COST",
    help="Stop once this is spent.",
)
@yes_option
@with_outputs
def run(
    invocation: Invocation,
    outputs: Outputs,
    resume: str | None,
    dry_run: bool,
    yes: bool,
    key: str | None,
    **chosen: Any,
) -> None:
    """Ask the agent, grade its answers, and store the run.

    With no ID it runs every evaluation that is not archived. A run of ID@VERSION is frozen to that version.
    A SUITE-FILE is a .json or .yaml file outside evaluations/, in Dot's format.
    """
    from evalrepo.reports.terminal import next_steps, summary
    from evalrepo.runs.plan import Options, plan_run
    from evalrepo.runs.resume import plan_resume
    from evalrepo.runs.run import Scope

    words = chosen.pop("evaluations")
    suites = invocation.project.suite_files(words)
    _refuse_reports_over(invocation, outputs, suites.values())
    evaluations = tuple(invocation.project.evaluation_id(word) for word in words if word not in suites)
    if suites and evaluations:
        raise EvalrepoError("one run cannot hold both suites and evaluations", fix="Make a run for each.")
    if suites and chosen["min_pass_rate"] == "1":
        chosen["min_pass_rate"] = "1%"  # Dot's rates go from 0 to 100
    scope = Scope(
        evaluations, *(chosen.pop(name) for name in ("tags", "statuses", "questions", "archived", "layer"))
    )
    chosen["baseline"] = baseline_named(invocation, chosen["baseline"])
    options = Options(scope, min_pass_rate=pass_rate(chosen.pop("min_pass_rate")), **chosen)
    if resume and (
        scope.filtered
        or suites
        or key
        or options.env
        or options.target
        or options.repeat
        or options.frozen
        or options.shard
        or options.base
    ):
        raise EvalrepoError(
            "--resume keeps the run's own questions and target", fix="Leave out what selects others."
        )
    repository = invocation.project.repository
    if resume:
        plan = plan_resume(repository, resume, options)
    elif suites:
        from evalrepo.runs.suites import load_suites, plan_suites

        plan = plan_suites(repository, load_suites(repository.root, suites), options)
    elif any("@" in word for word in evaluations):
        from evalrepo.versions.pinned_run import plan_pinned

        plan = plan_pinned(repository, options)
    else:
        plan = plan_run(repository, options)
    invocation.warn(plan.warnings)
    if dry_run:
        _preview(outputs, plan, key)
        return
    done = _execute_once(plan, key, yes) if key else execute_with_progress(plan, yes=yes)
    invocation.exit_code = done.grading.gate.exit_code
    if done.kind == "submitted":
        append_step_summary(invocation, done)
    outputs.report(done, chain(summary(done), next_steps(done)))


def _refuse_reports_over(invocation: Invocation, outputs: Outputs, suites: Iterable[Path]) -> None:
    """A report may replace any .json file, and a suite is one."""
    for suite in suites:
        invocation.inputs.add(suite.resolve())
        if outputs.writes_to(suite):
            raise EvalrepoError(
                "a report would replace this suite", where=Location(str(suite)), fix="Name another file."
            )


def _execute_once(plan: "Plan", key: str, yes: bool) -> "Run":
    from evalrepo.runs.idempotency import execute_once

    return execute_once(
        plan, key, partial(execute_with_progress, yes=yes), tell=lambda words: click.echo(words, err=True)
    )


def execute_with_progress(plan: "Plan", *, yes: bool) -> "Run":
    from evalrepo.app.caller import execute_plan
    from evalrepo.cli.terminal import TerminalCaller

    return execute_plan(TerminalCaller(allow_cost=yes), plan)


def _preview(outputs: Outputs, plan: "Plan", key: str | None) -> None:
    from evalrepo.reports.definitions import question_data, question_list
    from evalrepo.reports.text import plural
    from evalrepo.runs.execute import connected
    from evalrepo.runs.plan import estimate_of, unanswered, unread

    if key:
        from evalrepo.runs.idempotency import claimed_run

        claimed_run(plan, key)
    with connected(plan, threading.Event()):
        pass
    header, asks, queries = plan.state.header, unanswered(plan.state), len(unread(plan.state))
    cases = list({case.key: case for case, _ in asks}.values())
    data = {
        name: getattr(header, name)
        for name in ("environment", "target", "branch", "commit", "dirty", "repeat")
    }
    data |= {"questions": [*map(question_data, cases)], "attempts": len(asks), "queries": queries}
    closing = f"A run would ask {plural(len(asks), 'question')} and read {plural(queries, 'trusted result')}."
    data["estimate"] = estimate = estimate_of(plan)
    if estimate:
        closing += f" {estimate}"
    outputs.preview(
        {"dry_run": True, "plan": data}, [*question_list(cases), f"{closing} Nothing was asked or stored."]
    )


COMMANDS = (run,)
