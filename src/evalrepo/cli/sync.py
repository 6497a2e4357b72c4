"""`evalrepo sync`: share environments and runs through a remote."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from evalrepo.cli.invocation import WORD, Invocation, json_option
from evalrepo.errors import problem_data

if TYPE_CHECKING:
    from evalrepo.versions.sync import Synced
    from evalrepo.versions.sync_runs import Exchanged


@click.command()
@click.option("--runs", is_flag=True, help="Also exchange runs and baselines. Runs hold business data.")
@click.option(
    "--remote", type=WORD, metavar="NAME", help="The git remote; by default origin, or the only one."
)
@click.option("--dry-run", is_flag=True, help="Show what would move, and move nothing.")
@json_option
@click.pass_obj
def sync(invocation: Invocation, runs: bool, remote: str | None, dry_run: bool) -> None:
    """Fetch and push the environments' branches, and production unless it is protected."""
    from evalrepo.versions.sync import sync as sync_with

    synced = sync_with(invocation.project.repository, remote, runs=runs, dry_run=dry_run)
    data = {
        "remote": synced.remote,
        "dry_run": dry_run,
        "branches": [
            {
                "branch": each.branch,
                "state": each.state,
                "problem": each.problem and problem_data(each.problem),
            }
            for each in synced.branches
        ],
        "runs": synced.runs and _runs_data(synced.runs),
        "problems": [*map(problem_data, synced.problems)],
    }
    invocation.emit(data, _lines(synced, dry_run))
    invocation.warn(synced.problems)
    if any(problem.severity == "error" for problem in synced.problems):
        invocation.exit_code = 2


def _runs_data(exchanged: "Exchanged") -> dict[str, Any]:
    from evalrepo.versions.sync_runs import run_ids

    return {what: run_ids(refs) for what, refs in vars(exchanged).items()}


def _lines(synced: "Synced", dry_run: bool) -> Iterator[str]:
    from evalrepo.reports.text import columns, plural, safe
    from evalrepo.runs.store.baselines import BASELINES
    from evalrepo.versions.sync_runs import run_ids

    yield safe(f"Dry run with {synced.remote}: nothing moved." if dry_run else f"Remote {synced.remote}")
    rows = [(each.branch, each.state.replace("_", " ")) for each in synced.branches]
    yield from columns(("Branch", "Would be" if dry_run else "State"), rows) if rows else ["No branches."]
    if not (runs := synced.runs):
        return
    yield f"Runs: {len(run_ids(runs.fetched)):,} fetched, {len(run_ids(runs.pushed)):,} pushed"
    fetched, pushed = (
        sum(name.startswith(BASELINES) for name in refs) for refs in (runs.fetched, runs.pushed)
    )
    if fetched or pushed:
        yield f"Baselines: {fetched:,} fetched, {pushed:,} pushed"
    if runs.deleted:
        yield f"Deleted on the remote: {plural(len(runs.deleted), 'pruned run')}"
    if runs.unreadable:
        yield f"Left where they are, since they cannot be read: {', '.join(run_ids(runs.unreadable))}"


COMMANDS = (sync,)
