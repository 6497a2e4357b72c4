"""What to say of an exported file."""

import shlex
from collections.abc import Sequence

from evalrepo.definitions.portable import Written
from evalrepo.reports.text import plural


def export_lines(count: int, written: Written, name: str) -> list[str]:
    return [
        f"Wrote {plural(count, 'question')} of {count + len(written.left_out):,} to {name}.",
        *(f"Left out {each.id}: {each.reason}." for each in written.left_out),
        *(f"Note: {note}." for note in written.notes),
    ]


def suite_commands(start: Sequence[str], name: str, target: str | None) -> list[str]:
    run = [*start, "run", name, *(["--target", target] if target else [])]
    commands = (
        [*start, "validate", name],
        [*run, "--dry-run"],
        [*run, "--output", "report.json", "--junit", "junit.xml"],
    )
    return [*map(shlex.join, commands)]
