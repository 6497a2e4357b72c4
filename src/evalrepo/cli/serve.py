"""`evalrepo serve`."""

from contextlib import suppress
from typing import Any

import click

from evalrepo.cli.invocation import WORD, Invocation, json_option
from evalrepo.errors import EvalrepoError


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

    server = Server(invocation.project.repository, **options)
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


COMMANDS = (serve,)
