"""`evalrepo env`: environments are branches."""

from functools import partial

import click

from evalrepo.cli.cost import yes_option
from evalrepo.cli.invocation import WORD, Invocation, accept_option, json_option


@click.group()
def env() -> None:
    """Work apart from production, then merge. Environment x is the branch env/x."""


@env.command("list")
@json_option
@click.pass_obj
def list_(invocation: Invocation) -> None:
    """List the environments, how far each is from production, and its last result."""
    from evalrepo.reports.environments import environment_list, standing_data
    from evalrepo.versions.environments import list_environments

    standings = list_environments(invocation.project.repository)
    invocation.emit({"environments": [*map(standing_data, standings)]}, environment_list(standings))


@env.command()
@click.argument("name")
@click.option(
    "--from",
    "start",
    type=WORD,
    default="production",
    metavar="NAME",
    help="An environment or a commit. Default: production.",
)
@json_option
@click.pass_obj
def create(invocation: Invocation, name: str, start: str) -> None:
    """Create an environment. The checkout stays as it is."""
    from evalrepo.versions import environments

    commit = environments.create(invocation.project.repository, name, start)
    line = f"Created {name} at {commit[:8]}. Go there with `evalrepo env switch {name}`."
    invocation.emit({"environment": name, "commit": commit}, [line])


@env.command()
@click.argument("name")
@json_option
@click.pass_obj
def switch(invocation: Invocation, name: str) -> None:
    """Check out an environment. Uncommitted edits come along, or it refuses."""
    from evalrepo.versions.environments import switch_to

    branch = switch_to(invocation.project.repository, name)
    invocation.emit({"environment": name, "branch": branch}, [f"Now in {name} (branch {branch})."])


@env.command()
@click.argument("name")
@accept_option
@yes_option
@click.option("--dry-run", is_flag=True, help="Run the gate and show the result, but move nothing.")
@json_option
@click.pass_obj
def merge(invocation: Invocation, name: str, accept: str | None, dry_run: bool, yes: bool) -> None:
    """Merge an environment into production, if the merged files pass production's gate.

    Where production is protected, it pushes the environment for a pull request instead.
    """
    from evalrepo.cli.run import execute_with_progress
    from evalrepo.reports.environments import merge_data, merge_lines
    from evalrepo.versions.merge import merge_environment

    result = merge_environment(
        invocation.project.repository,
        name,
        accept=accept,
        dry_run=dry_run,
        execute=partial(execute_with_progress, yes=yes),
    )
    invocation.exit_code = result.exit_code
    invocation.emit(merge_data(result) if invocation.as_json else {}, merge_lines(result))


@env.command()
@click.argument("name")
@click.option("--force", is_flag=True, help="Delete it even if it has work that production lacks.")
@click.option("--remote", is_flag=True, help="Delete it on the remote too.")
@json_option
@click.pass_obj
def delete(invocation: Invocation, name: str, force: bool, remote: bool) -> None:
    """Delete an environment. Its runs stay."""
    from evalrepo.versions import environments

    deleted = environments.delete(invocation.project.repository, name, force=force, remote=remote)
    lines = [f"Deleted {name}. `evalrepo env create {name} --from {deleted.commit[:12]}` brings it back."]
    lines += [f"It is still on {each}; --remote deletes it there." for each in deleted.remains_on]
    invocation.emit(vars(deleted), lines)


COMMANDS = (env,)
