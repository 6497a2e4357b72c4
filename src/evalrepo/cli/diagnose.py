"""`evalrepo diagnose` and `evalrepo fixes`."""

from functools import partial

import click

from evalrepo.cli.cost import confirm_cost, yes_option
from evalrepo.cli.invocation import WORD, Invocation, json_option


@click.command()
@click.argument("name", metavar="RUN")
@click.argument("questions", nargs=-1, metavar="[ID/QUESTION]...")
@click.option("--no-ask", is_flag=True, help="Use the stored evidence alone, and do not ask the agent again.")
@yes_option
@json_option
@click.pass_obj
def diagnose(invocation: Invocation, name: str, questions: tuple[str, ...], no_ask: bool, yes: bool) -> None:
    """Group a run's failures by cause, and queue a fix for each. No file is changed."""
    from evalrepo.diagnosis import diagnose as diagnosis
    from evalrepo.reports.diagnosis import diagnosis_blocks
    from evalrepo.reports.terminal import block_lines
    from evalrepo.runs.store.journal import open_store

    store = open_store(invocation.project.repository)
    found = diagnosis.diagnose(
        store,
        store.load(store.resolve(name)),
        questions,
        ask=not no_ask,
        confirm=partial(confirm_cost, yes=yes),
    )
    invocation.emit(vars(found), block_lines(diagnosis_blocks(found)))


@click.group()
def fixes() -> None:
    """Look at, try or reject the fixes that `diagnose` queued."""


@fixes.command("list")
@click.option("--all", "everything", is_flag=True, help="Include those that were applied or rejected.")
@json_option
@click.pass_obj
def list_(invocation: Invocation, everything: bool) -> None:
    """List the queued fixes of recent runs."""
    from evalrepo.diagnosis.fixes import all_fixes
    from evalrepo.reports.diagnosis import fix_card
    from evalrepo.reports.terminal import block_lines
    from evalrepo.runs.store.journal import open_store

    found = [
        fix
        for fix in all_fixes(open_store(invocation.project.repository))
        if everything or fix.status == "queued"
    ]
    invocation.emit({"fixes": found}, block_lines(map(fix_card, found)) if found else ["No fix is queued."])


@fixes.command()
@click.argument("fix_id", metavar="FIX")
@click.option(
    "--env", type=WORD, metavar="NAME", help="The environment to try it in. Default: a new one, fix-FIX."
)
@yes_option
@json_option
@click.pass_obj
def approve(invocation: Invocation, fix_id: str, env: str | None, yes: bool) -> None:
    """Commit a fix to an environment and run again. It exits 0 if it helped all its questions and broke none."""
    from evalrepo.cli.run import execute_with_progress
    from evalrepo.diagnosis import fixes as queue
    from evalrepo.reports.diagnosis import fix_card
    from evalrepo.reports.terminal import card_lines, totals
    from evalrepo.runs.store.journal import open_store

    store = open_store(invocation.project.repository)
    fix, run = queue.approve(
        store, queue.find_fix(store, fix_id), env, partial(execute_with_progress, yes=yes)
    )
    assert fix.trial
    invocation.exit_code = int(bool(fix.trial.unhelped or fix.trial.broke))
    invocation.emit(
        {"fix": fix},
        [
            *card_lines(fix_card(fix)),
            "",
            *totals(run),
            f"To keep it: evalrepo env merge {fix.trial.environment}",
        ],
    )


@fixes.command()
@click.argument("fix_id", metavar="FIX")
@json_option
@click.pass_obj
def reject(invocation: Invocation, fix_id: str) -> None:
    """Take a fix off the queue."""
    from evalrepo.diagnosis import fixes as queue
    from evalrepo.runs.store.journal import open_store

    store = open_store(invocation.project.repository)
    invocation.emit({"fix": queue.reject(store, queue.find_fix(store, fix_id))}, [f"Rejected {fix_id}."])


COMMANDS = (diagnose, fixes)
