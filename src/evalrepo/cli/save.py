"""Commands that make a version: save, restore, archive, unarchive."""

from typing import Any

import click

from evalrepo.cli.invocation import WORD, Invocation, accept_option, json_option

_message_option = click.option(
    "-m", "--message", type=WORD, metavar="TEXT", help="Why it changed. Default: what changed."
)
_on_env_option = click.option(
    "--env", type=WORD, metavar="NAME", help="Commit to that environment, not the checked-out one."
)


@click.command()
@click.argument("names", nargs=-1, metavar="[ID]...")
@_message_option
@accept_option
@json_option
@click.pass_obj
def save(invocation: Invocation, names: tuple[str, ...], message: str | None, accept: str | None) -> None:
    """Validate evaluations, then commit just those.

    With no ID it takes each changed evaluation and metric. A path names a metric's or an environment's file.
    """
    from evalrepo.reports.history import change_lines
    from evalrepo.reports.text import safe
    from evalrepo.versions import save as saving

    chosen = [
        (invocation.project.within_root(name) or name)
        if "/" in name
        else invocation.project.evaluation_id(name)
        for name in names
    ]
    saved = saving.save(invocation.project.repository, chosen, message, accept)
    invocation.warn(saved.warnings)
    lines = ["Nothing has changed, so there is no new version."]
    if saved.commit:
        lines = [safe(f"Saved {', '.join(saved.files)} as {saved.commit[:8]} on {saved.branch}.")]
        lines += change_lines(saved.changes) if saved.changes else []
    if accept and not saved.commit:
        lines.append("The reason was not recorded. Give it to `evalrepo env merge --accept-changes` instead.")
    lines += [safe(f"Not saved, though changed: {', '.join(saved.left)}")] if saved.left else []
    invocation.emit({name: value for name, value in vars(saved).items() if name != "warnings"}, lines)


@click.command()
@click.argument("evaluation", metavar="ID")
@click.argument("version")
@click.option("--question", type=WORD, metavar="QUESTION", help="Bring back only this question.")
@_message_option
@accept_option
@_on_env_option
@json_option
@click.pass_obj
def restore(invocation: Invocation, /, evaluation: str, version: str, **options: Any) -> None:
    """Bring back an older version, as a new commit.

    VERSION is a number from `history`, such as v3, or a commit.
    """
    from evalrepo.reports.history import change_lines
    from evalrepo.reports.text import safe
    from evalrepo.versions import restore as restoring

    done = restoring.restore(
        invocation.project.repository, invocation.project.evaluation_id(evaluation), version, **options
    )
    lines = ["The last commit holds that version already, so there is no new one."]
    if done.commit:
        lines = [
            safe(f"Restored {version} ({done.restored_from[:8]}) as {done.commit[:8]} on {done.branch}.")
        ]
        lines += change_lines(done.changes) if done.changes else []
    invocation.emit(vars(done), [*lines, *map(safe, done.notes)])


def _archiving(name: str, summary: str) -> click.Command:
    @click.command(name, help=summary)
    @click.argument("evaluation", metavar="ID")
    @_message_option
    @accept_option
    @_on_env_option
    @json_option
    @click.pass_obj
    def command(invocation: Invocation, /, evaluation: str, **options: Any) -> None:
        from evalrepo.versions.archive import set_archived

        evaluation, archived = invocation.project.evaluation_id(evaluation), name == "archive"
        commit = set_archived(invocation.project.repository, evaluation, archived, **options)
        state = "archived" if archived else "in use"
        line = (
            f"{evaluation} is {state}, as of {commit[:8]}." if commit else f"{evaluation} is {state} already."
        )
        invocation.emit({"evaluation": evaluation, "archived": archived, "commit": commit}, [line])

    return command


COMMANDS = (
    save,
    restore,
    _archiving("archive", "Take an evaluation out of `list` and `run`. Its file, history and runs stay."),
    _archiving("unarchive", "Put an archived evaluation back into use."),
)
