"""Commands that set things up: init, doctor, serve."""

from contextlib import suppress
from typing import Any

import click

from evalrepo.cli.invocation import WORD, Invocation, env_option, json_option, target_option
from evalrepo.errors import EvalrepoError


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

    from evalrepo.app import init as use_case
    from evalrepo.reports.text import safe

    place = invocation.folder / folder
    done = use_case.init(place, demo=demo)
    command = safe("evalrepo" if str(place) == "." else f"evalrepo -C {shlex.quote(str(place))}")
    if demo:
        lines = [f"The demo is in {safe(done.root)}.", f"Next: {command} run"]
    else:
        lines = [f"Wrote {path}" for path in done.files] or ["The files are all there already."]
        lines.append("The merge driver is set up in this clone.")
        is_new = "environments/production.yaml" in done.files
        first = "name your agent in environments/production.yaml, write a question, then " if is_new else ""
        lines.append(f"Next: {first}`{command} doctor`.")
    invocation.emit(vars(done), lines)


@click.command()
@env_option
@target_option
@json_option
@click.pass_obj
def doctor(invocation: Invocation, env: str | None, target: str | None) -> None:
    """Check that git, the agent and the warehouse can be reached."""
    from evalrepo.app import doctor as use_case
    from evalrepo.reports.text import coloured, safe

    findings = use_case.doctor(invocation.project, env, target)
    healthy = all(finding.status != "error" for finding in findings)
    meanings = {"ok": "pass", "error": "fail"}
    lines = (
        f"{coloured(each.status.ljust(8), meanings.get(each.status))}{each.name}: {safe(each.message)}"
        for each in findings
    )
    invocation.emit({"ok": healthy, "checks": findings}, lines)
    invocation.exit_code = 0 if healthy else 2


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8420,
    show_default=True,
    metavar="N",
    help="0 takes a free one.",
)
@click.option(
    "--host", type=WORD, default="127.0.0.1", show_default=True, metavar="ADDRESS", help="Where to listen."
)
@click.option("--public-url", type=WORD, metavar="URL", help="The address that people use, behind a proxy.")
@click.option(
    "--author-header",
    type=WORD,
    metavar="NAME",
    help="The proxy's header that says whose name goes on commits.",
)
@click.option("--open", "launch", is_flag=True, help="Open it in a browser.")
@json_option
@click.pass_obj
def serve(invocation: Invocation, /, launch: bool, **options: Any) -> None:
    """Serve the web app and the REST API, until Ctrl-C.

    Every request needs the token that it prints, or takes from EVALREPO_TOKEN.
    """
    from importlib.util import find_spec
    from urllib.parse import urlencode

    if not all(map(find_spec, ("fastapi", "uvicorn", "python_multipart"))):
        fix = "Install it from where evalrepo came, such as `pip install './evalrepo[web]'`."
        raise EvalrepoError("`serve` needs the extra `web`", fix=fix)
    from evalrepo.web.server import Server

    server = Server(invocation.project, **options)
    url, token = server.access.origins[0], None if server.token_was_given else server.access.token
    link = f"{url}/?{urlencode({'token': server.access.token})}"
    # A token that was given is a secret that outlives this process, and this may be a log.
    shown = link if token else f"{url}/?token= followed by EVALREPO_TOKEN"
    invocation.emit(
        {"url": url, "port": server.port, "token": token}, [f"Open {shown}", "Ctrl-C stops the server."]
    )
    if launch:
        import threading
        import webbrowser

        threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
    with suppress(KeyboardInterrupt):
        server.run()


COMMANDS = (init, doctor, serve)
