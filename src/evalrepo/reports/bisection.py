"""What `bisect` found, for the terminal and as JSON."""

from collections.abc import Iterator
from typing import Any

from evalrepo.git.bisection import Commit
from evalrepo.reports.terminal import labelled
from evalrepo.reports.text import bold, coloured, one_line
from evalrepo.versions.bisect import Bisection
from evalrepo.versions.probes import Probe

_FILES_SHOWN = 20


def bisection_data(found: Bisection) -> dict[str, Any]:
    return {
        "question": found.question,
        "commit": found.suspects[0] if len(found.suspects) == 1 else None,
        "suspects": found.suspects,
        "merges": found.merges,
        "passing": _probe_data(found.passing),
        "failing": _probe_data(found.failing),
        "probes": [*map(_probe_data, found.probes)],
        "notes": found.notes,
    }


def _probe_data(probe: Probe) -> dict[str, Any]:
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


def bisection_lines(found: Bisection) -> Iterator[str]:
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
        shown = _probe_data(probe)
        shown["query"] = shown["sql"]
        for field in ("failure", "expected", "observed", "answer", "query"):
            if shown[field]:
                yield labelled(field.capitalize(), shown[field])
    yield from (f"\n{note}" for note in found.notes)


def _commit_lines(commit: Commit) -> Iterator[str]:
    yield labelled("Author", f"{commit.author} <{commit.email}>")
    yield labelled("Date", commit.date)
    yield labelled("Message", commit.message)
    yield from (labelled("Changed", path) for path in commit.files[:_FILES_SHOWN])
    if more := commit.files[_FILES_SHOWN:]:
        yield labelled("Changed", f"and {len(more):,} more")


def _title(commit: Commit) -> str:
    subject = commit.message.partition("\n")[0]
    return f"{commit.id[:8]} {subject} ({commit.author})"
