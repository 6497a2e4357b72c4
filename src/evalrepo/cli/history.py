"""Commands that read versions: history, diff, blame."""

import click

from evalrepo.cli.invocation import WORD, Invocation, env_option, json_option


@click.command()
@click.argument("evaluation", metavar="ID")
@env_option
@json_option
@click.pass_obj
def history(invocation: Invocation, evaluation: str, env: str | None) -> None:
    """List an evaluation's versions, newest first: who changed what, when and why."""
    from evalrepo.reports.history import history_data, history_lines
    from evalrepo.runs.source import of_environment
    from evalrepo.versions.history import list_versions

    repository = invocation.project.repository
    tip = of_environment(repository, env).commit if env else None
    found = list_versions(repository, invocation.project.evaluation_id(evaluation), tip)
    invocation.emit(history_data(found), history_lines(found))


@click.command()
@click.argument("words", nargs=-1, type=WORD, metavar="[OLD] [NEW]")
@click.option("--env", type=WORD, metavar="NAME", help="Show what merging that environment would bring.")
@click.option("--markdown", is_flag=True, help="Print Markdown, for a pull request.")
@json_option
@click.pass_obj
def diff(invocation: Invocation, words: tuple[str, ...], env: str | None, markdown: bool) -> None:
    """Show what changed, by question and field, and mark weakened expectations.

    \b
    diff                      the last commit against the working tree
    diff ID                   the same, for one evaluation
    diff ID@v1                a version against the working tree
    diff ID@v1 ID@v3          two versions
    diff production staging   two environments, tags or commits
    diff staging              what merging that environment would bring
    """
    from evalrepo.reports.history import change_lines, changes_markdown, changes_summary
    from evalrepo.reports.text import dim, one_line
    from evalrepo.versions.diff import compare

    if markdown and invocation.as_json:
        raise click.UsageError("give either --json or --markdown")
    found = compare(invocation.project.repository, [*map(invocation.project.evaluation_id, words)], env)
    if markdown:
        invocation.write(changes_markdown(found.changes).encode())
        return
    old, new = ({"label": side.label, "commit": side.commit} for side in (found.old, found.new))
    weakened = sum(bool(change.weakens) for change in found.changes)
    heading = dim(one_line(f"From {found.old.label} to {found.new.label}"))
    invocation.emit(
        {"old": old, "new": new, "changes": found.changes, "weakened": weakened},
        [heading, *change_lines(found.changes), changes_summary(found.changes)],
    )


@click.command()
@click.argument("evaluation", metavar="ID")
@env_option
@json_option
@click.pass_obj
def blame(invocation: Invocation, evaluation: str, env: str | None) -> None:
    """Show who last changed each expected answer, and with what message."""
    from evalrepo.reports.history import blame_data, blame_lines
    from evalrepo.runs.source import source_for
    from evalrepo.versions import blame as authors

    evaluation_id = invocation.project.evaluation_id(evaluation)
    found = authors.blame(source_for(invocation.project.repository, env), evaluation_id)
    invocation.emit(blame_data(evaluation_id, found), blame_lines(found))


COMMANDS = (history, diff, blame)
