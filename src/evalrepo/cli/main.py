"""The entry point, and the one handler that turns whatever goes wrong into exit 2."""

import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

import click

from evalrepo.cli.invocation import Invocation
from evalrepo.errors import EvalrepoError

_COULD_NOT_MEASURE = 2
# Each of these modules lists its `COMMANDS`.
_MODULES = (
    "authoring", "bisect", "capture", "ci", "compare", "conversation", "definitions", "diagnose", "drift",
    "env", "history", "merge_driver", "override", "regrade", "review", "run", "runs", "save", "serve", "suites",
    "sync", "upkeep",
)  # fmt: skip


class _Commands(click.Group):
    """A command that has a module of its own name is loaded without the others."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        self._load(_MODULES)
        return super().list_commands(ctx)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for modules in ([cmd_name] if cmd_name in _MODULES else [], _MODULES):
            if cmd_name not in self.commands:
                self._load(modules)
        return super().get_command(ctx, cmd_name)

    def _load(self, modules: Sequence[str]) -> None:
        for module in modules:
            for command in import_module(f"evalrepo.cli.{module}").COMMANDS:
                self.add_command(command)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.option("-C", "folders", multiple=True, metavar="DIR", help="Work as if started in DIR.")
@click.version_option(package_name="evalrepo")
@click.pass_obj
def cli(invocation: Invocation, folders: tuple[str, ...]) -> None:
    """Check an AI agent's answers against trusted numbers, and keep the checks in git.

    Exit codes: 0, done and the gate passed; 1, measured and the gate failed; 2, could not measure.
    """
    for folder in folders:
        invocation.enter(folder)


def call(arguments: Sequence[str]) -> int:
    """click's own handling is bypassed, because it exits 1 on Ctrl-C and on a closed pipe, and 1 is a verdict."""
    invocation = Invocation(as_json="--json" in arguments)
    try:
        if any(word != word.encode(errors="replace").decode() for word in arguments):
            raise EvalrepoError("an argument is not UTF-8 text")
        with cli.make_context("evalrepo", list(arguments), obj=invocation) as context:
            cli.invoke(context)
        return invocation.exit_code
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.ClickException as error:
        error.show()
        invocation.fail(EvalrepoError(error.format_message()), shown=True)
    except EvalrepoError as error:
        invocation.fail(error)
    except (KeyboardInterrupt, click.Abort):
        invocation.fail(EvalrepoError("interrupted"))
    except OSError as error:
        invocation.fail(EvalrepoError(str(error)))
    except Exception as crash:
        import traceback

        traceback.print_exc()
        invocation.fail(
            EvalrepoError(f"evalrepo crashed: {type(crash).__name__}", fix="Please report this bug.")
        )
    return _COULD_NOT_MEASURE


def _tune_interpreter(arguments: Sequence[str]) -> None:
    """For the command alone: a program that imports evalrepo keeps its own settings."""
    gc.set_threshold(300_000)  # nearly all that a command builds lives until it ends
    if "serve" not in arguments:  # a page must not wait long behind a run
        sys.setswitchinterval(0.05)  # each of a run's threads that waits for the interpreter wakes this often
    # httpx would load its own command line, with rich and pygments. None makes it go without.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]


def main() -> None:
    if "_EVALREPO_COMPLETE" in os.environ:
        from evalrepo.cli.completion import complete

        complete(cli)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a cancelled CI job keeps its answers
    _tune_interpreter(sys.argv[1:])
    code = _COULD_NOT_MEASURE
    with suppress(OSError, KeyboardInterrupt):
        code = call(sys.argv[1:])
        sys.stdout.flush()
        sys.stderr.flush()
    # Threads that a hung driver holds must not delay the exit, or abort it with another code.
    os._exit(code)
