"""What changed between two trees of definitions, for the terminal and for Markdown."""

from collections.abc import Sequence

from evalrepo.definitions.change import Change
from evalrepo.reports.markdown_text import escape
from evalrepo.reports.text import bold, coloured, one_line, plural

_WIDTH = 500


def change_line(change: Change) -> str:
    mark = f"  {coloured(f'[weakened: {change.weakens}]', 'fail')}" if change.weakens else ""
    return one_line(change.words, _WIDTH) + mark


def change_lines(changes: Sequence[Change]) -> list[str]:
    """A heading for each evaluation or other file, and its changes beneath. Empty for no changes."""
    groups: dict[str, list[str]] = {}
    for change in changes:
        groups.setdefault(change.evaluation or change.path, []).append(f"  {change_line(change)}")
    return [line for heading, lines in groups.items() for line in (bold(one_line(heading)), *lines)]


def changes_summary(changes: Sequence[Change]) -> str:
    if not changes:
        return "No changes."
    weakened = sum(bool(change.weakens) for change in changes)
    return plural(len(changes), "change") + (
        f", {plural(weakened, 'weakened expectation')}." if weakened else "."
    )


def changes_markdown(changes: Sequence[Change]) -> str:
    """Weakened expectations come first, since a host cuts a long comment short."""
    rows = [
        f"| {escape(change.evaluation or change.path)} | {escape(change.words)} | "
        + (f"**{escape(change.weakens)}** |" if change.weakens else "|")
        for change in sorted(changes, key=lambda change: not change.weakens)
    ]
    table = ["", "| Where | Change | Weakened |", "|---|---|---|", *rows] if rows else []
    return "\n".join([changes_summary(changes), *table]) + "\n"
