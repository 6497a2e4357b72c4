"""`evalrepo drift`."""

from functools import partial

import click

from evalrepo.cli.cost import yes_option
from evalrepo.cli.invocation import WORD, Invocation, env_option, json_option
from evalrepo.errors import EvalrepoError


@click.command()
@env_option
@click.option(
    "--remote",
    type=WORD,
    metavar="NAME",
    help="Fetch drift's state from this remote first, and push it after.",
)
@click.option("--status", "look", is_flag=True, help="Show the last check, and make none.")
@yes_option
@json_option
@click.pass_obj
def drift(invocation: Invocation, env: str | None, remote: str | None, look: bool, yes: bool) -> None:
    """Check pass rates and corpus measures against the thresholds under `drift`.

    It exits 1 on an alert, which takes several breaches in a row, and otherwise 2 if something was not measured.
    """
    from evalrepo.app.drift import check_drift, watched_name
    from evalrepo.cli.run import execute_with_progress
    from evalrepo.diagnosis.drift_log import drift_ref, signals
    from evalrepo.reports.diagnosis import drift_blocks
    from evalrepo.reports.terminal import block_lines, totals
    from evalrepo.runs.store.journal import open_store
    from evalrepo.versions.sync_runs import sync_ref

    source = invocation.project.source(env)
    store, name = open_store(source.repository), watched_name(source)
    if remote:
        sync_ref(source.repository, remote, drift_ref(store, name), push=False)
    if look:
        last = signals(store, name)
        invocation.emit({"environment": name, "signals": last}, block_lines(drift_blocks(last)))
        return
    found = check_drift(source, partial(execute_with_progress, yes=yes))
    data = {
        "environment": name,
        "run": found.run.header.id,
        "alert": bool(found.alerts),
        "signals": found.signals,
        "notes": found.notes,
    }
    invocation.exit_code = found.exit_code
    invocation.emit(data, [*totals(found.run), *block_lines(drift_blocks(found.signals, found.notes))])
    try:
        if remote:
            sync_ref(source.repository, remote, drift_ref(store, name), push=True)
    except EvalrepoError as error:
        if not found.alerts:
            raise
        invocation.warn([error.problem])  # the alert's exit code must not be taken for an outage's


COMMANDS = (drift,)
