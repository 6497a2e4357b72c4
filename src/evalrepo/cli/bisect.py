"""`evalrepo bisect`: the commit at which a question began to fail."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from evalrepo import limits
from evalrepo.cli.cost import confirm_cost, yes_option
from evalrepo.cli.invocation import WORD, Invocation, json_option

if TYPE_CHECKING:
    from evalrepo.git.bisection import Commit
    from evalrepo.versions.bisect import Bisection
    from evalrepo.versions.probes import Probe

_FILES_SHOWN = 20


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
    from evalrepo.versions.bisect import bisect as search

    found = search(
        invocation.repository(), name, good, bad, repeat, _progress, partial(confirm_cost, yes=yes)
    )
    exact = len(found.suspects) == 1
    data = {
        "question": found.question,
        "commit": found.suspects[0] if exact else None,
        "suspects": found.suspects,
        "merges": found.merges,
        "passing": _probe_data(found.passing),
        "failing": _probe_data(found.failing),
        "probes": [*map(_probe_data, found.probes)],
        "notes": found.notes,
    }
    invocation.emit(data, _lines(found))
    invocation.exit_code = 0 if exact else 2


def _progress(probe: "Probe") -> None:
    from evalrepo.reports.text import one_line

    click.echo(f"{probe.commit[:8]} {probe.verdict or one_line(f'skipped: {probe.error}')}", err=True)


def _probe_data(probe: "Probe") -> dict[str, Any]:
    result = probe.result
    return {
        "commit": probe.commit,
        "verdict": probe.verdict,
        "error": probe.error,
        "failure": result and result.grade.outcome.failure,
        "expected": result and result.grade.expected,
        "observed": result and result.observed,
        "answer": result and result.response and result.response.answer,
        "sql": result and result.response and result.response.sql,
    }


def _lines(found: "Bisection") -> Iterator[str]:
    from evalrepo.reports.terminal import labelled
    from evalrepo.reports.text import bold, coloured, one_line

    if len(found.suspects) == 1:
        yield bold(f"{found.question} began to fail at {found.suspects[0].id[:8]}")
        yield from _commit_lines(found.suspects[0])
    else:
        count = len(found.suspects)
        yield bold(f"{found.question} began to fail at one of {count:,} commits; some could not be measured")
        yield from (f"  {one_line(_title(each))}" for each in found.suspects)
    for merge in reversed(found.merges):
        yield labelled("Merged by", _title(merge))
    for probe in (found.passing, found.failing):
        yield ""
        yield f"{coloured(str(probe.verdict).upper(), probe.verdict)} at {probe.commit[:8]}"
        shown = _probe_data(probe) | {"query": _probe_data(probe)["sql"]}
        for field in ("failure", "expected", "observed", "answer", "query"):
            if shown[field]:
                yield labelled(field.capitalize(), shown[field])
    yield from (f"\n{note}" for note in found.notes)


def _commit_lines(commit: "Commit") -> Iterator[str]:
    from evalrepo.reports.terminal import labelled

    yield labelled("Author", f"{commit.author} <{commit.email}>")
    yield labelled("Date", commit.date)
    yield labelled("Message", commit.message)
    yield from (labelled("Changed", path) for path in commit.files[:_FILES_SHOWN])
    if more := commit.files[_FILES_SHOWN:]:
        yield labelled("Changed", f"and {len(more):,} more")


def _title(commit: "Commit") -> str:
    subject = commit.message.partition("\n")[0]
    return f"{commit.id[:8]} {subject} ({commit.author})"


COMMANDS = (bisect,)
