"""`evalrepo init` and `evalrepo doctor`."""

import click

from evalrepo.cli.invocation import Invocation, env_option, json_option, target_option


@click.command()
@click.argument("folder", default=".", metavar="[DIR]")
@click.option(
    "--demo", is_flag=True, help="Make a small shop with its own agent, committed and ready to run."
)
@json_option
@click.pass_obj
def init(invocation: Invocation, folder: str, demo: bool) -> None:
    """Make a folder an evaluation repository. No file is replaced."""
    import shlex

    from evalrepo.app import init as starter
    from evalrepo.reports.text import safe

    started = starter.init(invocation.folder / folder, demo=demo)
    place = invocation.folder / folder
    command = safe("evalrepo" if str(place) == "." else f"evalrepo -C {shlex.quote(str(place))}")
    if demo:
        lines = [f"The demo is in {safe(started.root)}.", f"Next: {command} run"]
    else:
        lines = [f"Wrote {path}" for path in started.files] or ["The files are all there already."]
        lines.append("The merge driver is set up in this clone.")
        is_new = "environments/production.yaml" in started.files
        first = "name your agent in environments/production.yaml, write a question, then " * is_new
        lines.append(f"Next: {first}`{command} doctor`.")
    invocation.emit(vars(started), lines)


@click.command()
@env_option
@target_option
@json_option
@click.pass_obj
def doctor(invocation: Invocation, env: str | None, target: str | None) -> None:
    """Check that git, the agent and the warehouse can be reached."""
    from evalrepo.app.doctor import examine
    from evalrepo.reports.text import coloured, safe

    findings = list(examine(invocation.project.root, env, target))
    healthy = all(finding.status != "error" for finding in findings)
    meanings = {"ok": "pass", "error": "fail"}
    lines = (
        f"{coloured(each.status.ljust(8), meanings.get(each.status))}{each.name}: {safe(each.message)}"
        for each in findings
    )
    invocation.emit({"ok": healthy, "checks": findings}, lines)
    invocation.exit_code = 0 if healthy else 2


COMMANDS = (init, doctor)
