"""The entry point: it finds a command, completes one in a shell, and turns whatever goes wrong into exit 2."""

import gc
import io
import os
import re
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Any

import click
from click.shell_completion import CompletionItem

from evalrepo.cli.invocation import Invocation
from evalrepo.errors import EvalrepoError

_COULD_NOT_MEASURE = 2
# By job, as `--help` lists them. Each command names the module that has it among its `COMMANDS`.
_JOBS = {
    "Set up": {
        "init": "setup",
        "doctor": "setup",
        "serve": "setup",
        "ci": "setup",
    },
    "Write questions": {
        "new": "authoring",
        "add": "authoring",
        "import": "definitions",
        "export": "definitions",
        "generate": "authoring",
        "promote": "authoring",
        "review": "definitions",
        "capture": "authoring",
        "validate": "definitions",
        "list": "definitions",
        "show": "definitions",
        "coverage": "definitions",
        "schema": "definitions",
    },
    "Run and read results": {
        "run": "run",
        "runs": "run",
        "regrade": "run",
        "override": "run",
        "trend": "trend",
        "compare": "run",
    },
    "Find causes": {
        "diagnose": "diagnose",
        "fixes": "diagnose",
        "bisect": "diagnose",
        "drift": "diagnose",
    },
    "Keep versions": {
        "save": "versions",
        "history": "versions",
        "diff": "versions",
        "blame": "versions",
        "restore": "versions",
        "archive": "versions",
        "unarchive": "versions",
    },
    "Work with a team": {
        "env": "team",
        "sync": "team",
        "merge-driver": "team",
    },
}
_MODULES = {name: module for commands in _JOBS.values() for name, module in commands.items()}


def _start_logging(context: click.Context, _: click.Parameter, verbose: bool) -> None:
    if verbose and "log" not in context.meta:
        from evalrepo.app.logs import logging_to

        context.meta["log"] = context.find_root().with_resource(logging_to(sys.stderr))


_VERBOSE: dict[str, Any] = {"is_flag": True, "expose_value": False, "callback": _start_logging}


def _accept_verbose(command: click.Command) -> None:
    """Let `--verbose` stand after a command's name too, where people tend to type it."""
    command.params.append(click.Option(["-v", "--verbose"], hidden=True, **_VERBOSE))
    for child in command.commands.values() if isinstance(command, click.Group) else ():
        _accept_verbose(child)


class _Commands(click.Group):
    """Loads only the module of the command that is called, and lists the commands by job."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # A mistyped name loads them all, so that click can suggest one.
        for module in [_MODULES[cmd_name]] if cmd_name in _MODULES else set(_MODULES.values()):
            for command in import_module(f"evalrepo.cli.{module}").COMMANDS:
                if command.name not in self.commands:
                    _accept_verbose(command)
                    self.add_command(command)
        return super().get_command(ctx, cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        widest = max(map(len, _MODULES))
        for job, names in _JOBS.items():
            commands = {name: self.get_command(ctx, name) for name in names}
            with formatter.section(job):
                formatter.write_dl(
                    [
                        (name.ljust(widest), command.get_short_help_str(limit=200))
                        for name, command in commands.items()
                        if command and not command.hidden
                    ]
                )


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.option("-C", "folders", multiple=True, metavar="DIR", help="Work as if started in DIR.")
@click.option("-v", "--verbose", help="Log requests, queries and git calls to stderr.", **_VERBOSE)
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


def main() -> None:
    if "_EVALREPO_COMPLETE" in os.environ:
        complete(cli)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a cancelled CI job keeps its answers
    _tune_interpreter(sys.argv[1:])
    code = _COULD_NOT_MEASURE
    with suppress(OSError, KeyboardInterrupt, AttributeError):  # a closed stream is None
        code = call(sys.argv[1:])
        sys.stdout.flush()
        sys.stderr.flush()
    # Threads that a hung driver holds must not delay the exit, or abort it with another code.
    os._exit(code)


_TAKE_AN_ENVIRONMENT = ("switch", "merge", "delete")  # beneath `env`


def complete(cli: click.Command) -> None:
    """Answer the shell's request in `_EVALREPO_COMPLETE`, and exit."""
    _add_completers(click.Context(cli))
    cli(prog_name="evalrepo")


def _add_completers(context: click.Context) -> None:
    """Give each parameter a completer, chosen by its name in `--help`, so that a new command needs none."""
    command = context.command
    for parameter in command.params:
        if not isinstance(parameter.type, click.Choice):
            kinds = set(re.findall("[A-Z]+", parameter.make_metavar(context)))
            if parameter.name in ("env", "target", "targets") or (
                command.name in _TAKE_AN_ENVIRONMENT and "NAME" in kinds
            ):
                kinds = {"ENV"}
            elif kinds & {"OLD", "RUN"} and command.name in ("diff", "compare"):
                kinds |= {"ENV", "ID"} if "OLD" in kinds else {"ENV"}
            parameter.shell_complete = partial(_completions, kinds)  # type: ignore[method-assign]
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            if child := command.get_command(context, name):
                _add_completers(click.Context(child, parent=context))


def _completions(kinds: set[str], context: click.Context, typed: str) -> list[CompletionItem]:
    if names := [CompletionItem(name) for name in _names(kinds, context) if name.startswith(typed)]:
        return names
    if kinds & {"FILE", "PATH", "REPORT"}:
        return [CompletionItem(typed, type="file")]
    return [CompletionItem(typed, type="dir")] if "DIR" in kinds else []


def _names(kinds: set[str], context: click.Context) -> list[str]:
    invocation, names = Invocation(as_json=False), ["latest"] if "RUN" in kinds else []
    with suppress(EvalrepoError, OSError):  # a message would land in the line that is being typed
        for folder in context.find_root().params.get("folders") or ():
            invocation.enter(folder)
        if "ID" in kinds:
            names += invocation.project.catalog().evaluation_folder.paths
        if "ENV" in kinds:
            names += invocation.project.environment_names()
    return names
