"""`evalrepo runs`: look at stored runs."""

from itertools import chain, islice

import click

from evalrepo.cli.invocation import WORD, Invocation, json_option
from evalrepo.cli.outputs import Outputs, baseline_named, baseline_option, with_outputs


@click.group()
def runs() -> None:
    """List, show and keep stored runs. RUN is an id, a unique prefix or `latest`."""


@runs.command("list")
@click.option(
    "--limit", type=click.IntRange(0), default=50, show_default=True, metavar="N", help="0 lists all."
)
@click.option("--env", metavar="NAME", help="Only that environment's runs.")
@json_option
@click.pass_obj
def list_(invocation: Invocation, limit: int, env: str | None) -> None:
    """List the runs, newest first."""
    from evalrepo.reports.terminal import run_list
    from evalrepo.runs.report import reported_outline
    from evalrepo.runs.store.journal import open_store

    matching = (
        each
        for each in open_store(invocation.project.repository).outlines()
        if env in (None, each.header.environment)
    )
    outlines = list(islice(matching, limit or None))
    more = next(matching, None) is not None
    lines = [*run_list(outlines), *["There are more: `--limit 0` lists all."] * more]
    invocation.emit({"runs": [*map(reported_outline, outlines)], "more": more}, lines)


@runs.command()
@click.argument("name", metavar="RUN")
@click.argument("question", required=False, metavar="[ID/QUESTION]")
@click.option("--grading", type=click.IntRange(1), metavar="N", help="An earlier grading; the first is 1.")
@with_outputs
def show(
    invocation: Invocation, outputs: Outputs, name: str, question: str | None, grading: int | None
) -> None:
    """Show a run, or one question's conversation and queries."""
    from evalrepo.reports.conversation import conversation
    from evalrepo.reports.terminal import summary
    from evalrepo.runs.store.journal import open_store

    store = open_store(invocation.project.repository)
    run = store.load(store.resolve(name), grading)
    if question is None:
        outputs.report(run, summary(run))
    else:
        result = run.result(question)
        outputs.report(run, conversation(result), only=result)


@runs.command()
@click.argument("name", metavar="RUN")
@json_option
@click.pass_obj
def freeze(invocation: Invocation, name: str) -> None:
    """Pin a run to its version, so that it is never regraded."""
    from evalrepo.runs.report import reported_outline
    from evalrepo.runs.store.journal import open_store

    store = open_store(invocation.project.repository)
    outline = store.freeze(store.resolve(name))
    invocation.emit(
        {"run": reported_outline(outline)},
        [f"Run {outline.header.id} is {outline.kind}: it will not be regraded."],
    )


@runs.command()
@click.option("--keep", type=click.IntRange(0), metavar="N", help="Keep the newest N runs.")
@click.option("--older-than", type=click.IntRange(0), metavar="DAYS", help="Drop only runs older than this.")
@click.option("--dry-run", is_flag=True, help="Show what would go, and drop nothing.")
@json_option
@click.pass_obj
def prune(invocation: Invocation, keep: int | None, older_than: int | None, dry_run: bool) -> None:
    """Drop old runs. Frozen ones, baselines and runs in progress stay.

    With neither option, it is `--keep 100 --older-than 90`. The next `sync --runs` drops them on the remote.
    """
    from evalrepo.reports.terminal import run_list
    from evalrepo.reports.text import plural
    from evalrepo.runs.store.journal import open_store
    from evalrepo.runs.store.pruning import prune as prune_runs

    if keep is None and older_than is None:
        keep, older_than = 100, 90
    done = prune_runs(
        open_store(invocation.project.repository), keep=keep or 0, older_than=older_than, dry_run=dry_run
    )
    rules = [f"beyond the newest {keep:,}"] if keep else []
    rules += [f"older than {plural(older_than, 'day')}"] if older_than else []
    verb = "Would prune" if dry_run else "Pruned"
    lines = [
        *(run_list(done.pruned) if dry_run and done.pruned else ()),
        *(f"Kept {run_id}: {reason}" for run_id, reason in done.spared.items()),
        f"{verb} {plural(len(done.pruned), 'run')} {' and '.join(rules) or 'of any age'}; {done.remaining:,} left.",
    ]
    data = {"dry_run": dry_run, "keep": keep, "older_than": older_than, "remaining": done.remaining}
    invocation.emit(data | {"pruned": [each.header.id for each in done.pruned], "kept": done.spared}, lines)


@runs.command()
@click.argument("name", metavar="RUN")
@click.option(
    "--env", type=WORD, metavar="NAME", help="Whose baseline it becomes. Default: the run's own environment."
)
@json_option
@click.pass_obj
def baseline(invocation: Invocation, name: str, env: str | None) -> None:
    """Make a run, as it is graded now, an environment's baseline."""
    from evalrepo.names import check_id
    from evalrepo.runs.compare import pin_baseline
    from evalrepo.runs.report import reported_outline
    from evalrepo.runs.store.journal import open_store

    run, env = pin_baseline(
        open_store(invocation.project.repository), name, env and check_id(env, "an environment")
    )
    lines = [f"Run {run.header.id} is {env}'s baseline. Compare with it by `evalrepo run --baseline {env}`."]
    if run.dirty or run.header.is_partial or run.grading.status != "succeeded":
        lines.append(
            "Note: it is dirty, filtered or has errors. Only questions that passed in it can regress."
        )
    invocation.emit({"environment": env, "run": reported_outline(run)}, lines)


@runs.command("import")
@click.argument("reports", nargs=-1, required=True, metavar="REPORT...")
@baseline_option
@with_outputs
def import_(invocation: Invocation, outputs: Outputs, reports: tuple[str, ...], baseline: str | None) -> None:
    """Store runs from their JSON reports. Shards are joined into one run, with one gate.

    It reports the last run, and exits with the worst of the gates.
    """
    from evalrepo.reports.terminal import summary, totals
    from evalrepo.runs.importing import import_runs
    from evalrepo.runs.report import read_report
    from evalrepo.runs.store.journal import open_store

    invocation.inputs |= {(invocation.folder / name).resolve() for name in reports}
    against = baseline_named(invocation, baseline)
    read = [read_report(invocation.folder / name, name) for name in reports]
    *earlier, last = imported = import_runs(open_store(invocation.project.repository), read, against)
    invocation.exit_code = max(run.grading.gate.exit_code for run in imported)
    outputs.report(last, chain(*map(totals, earlier), summary(last)))


COMMANDS = (runs,)
