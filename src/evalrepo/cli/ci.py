"""`evalrepo ci`: generate pipelines."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from evalrepo import limits
from evalrepo.cli.ci_steps import STEPS
from evalrepo.cli.invocation import WORD, Invocation, json_option
from evalrepo.errors import problem_data

if TYPE_CHECKING:
    from evalrepo.ci.generator import Pipeline

_HELP = """Write {what}.

It runs the named evaluations or suite files, or else all evaluations. Given none of them, and no option that shapes
the pipeline other than --install, it keeps those that the file was made with.
"""
_STATES = {
    "missing": "is missing",
    "up_to_date": "is up to date",
    "out_of_date": "is out of date",
    "edited": "was edited or written by hand",
}


@click.group()
def ci() -> None:
    """Generate a pipeline for GitHub or GitLab, and run its steps."""


def _generator(host: str, what: str) -> click.Command:
    @click.command(host, help=_HELP.format(what=what))
    @click.argument("evaluations", nargs=-1, metavar="[ID|SUITE-FILE]...")
    @click.option(
        "--install",
        type=WORD,
        metavar="SPEC",
        help="A URL or path for pip. Default: where this copy came from.",
    )
    @click.option(
        "--shards", type=click.IntRange(1, limits.SHARDS), metavar="N", help="Ask in N parallel jobs."
    )
    @click.option(
        "--branches", multiple=True, metavar="PATTERN", help="Also run on pushes to these branches."
    )
    @click.option("--schedule", metavar="CRON", help="Also run on this schedule.")
    @click.option(
        "--layer",
        "job",
        type=click.Choice(["retrieval", "generation", "action", "e2e", "all"]),
        help="Write that layer's own pipeline, with its own cadence.",
    )
    @click.option("--drift", is_flag=True, help="Write the pipeline that runs `drift` on --schedule.")
    @click.option(
        "--paths", multiple=True, metavar="PATTERN", help="With --layer: run when these files change."
    )
    @click.option("--on-release", is_flag=True, help="With --layer: run on each release.")
    @click.option("--share-runs", is_flag=True, help="Push each run to the remote. Runs hold business data.")
    @click.option("--check", is_flag=True, help="Write nothing; exit 1 unless the file is up to date.")
    @click.option("--force", is_flag=True, help="Replace a file that was edited by hand.")
    @json_option
    @click.pass_obj
    def generate(invocation: Invocation, /, check: bool, force: bool, **chosen: Any) -> None:
        from evalrepo.ci.generator import GITLAB_FILE, include_of, lacks_include, plan, write
        from evalrepo.ci.options import Options
        from evalrepo.reports.text import safe

        repository = invocation.project.repository
        chosen["evaluations"] = tuple(_from_root(invocation, word) for word in chosen["evaluations"])
        if chosen.pop("drift"):
            if chosen["job"]:
                raise click.UsageError("--drift and --layer write different pipelines")
            chosen["job"] = "drift"
        given = Options(**{name: value for name, value in chosen.items() if value not in (None, False, ())})
        pipeline = plan(repository, host, given, checking=check)
        written = [] if check else write(repository, pipeline, force=force)
        include = include_of(pipeline) if lacks_include(repository, pipeline) else None

        lines = [f"Wrote {path}" for path in written] or [f"{pipeline.path} {_STATES[pipeline.state]}."]
        if check and pipeline.state != "up_to_date":
            invocation.exit_code = 1
            command = f"evalrepo ci {host}{' --force' * (pipeline.state == 'edited')}"
            lines.append(
                f"Write it with `{command}`{' and these same options' * bool(given.model_fields_set)}."
            )
        if written:
            lines += _next_steps(repository.top, pipeline)
        if include:
            lines += [f"Add this to your {GITLAB_FILE}:", *include.splitlines()]
        invocation.warn(pipeline.needs.warnings)
        data = {
            "path": pipeline.path,
            "state": pipeline.state if check else "up_to_date",
            "written": written,
            "options": pipeline.options,
            "dropped": pipeline.dropped,
            "variables": pipeline.needs.variables,
            "include": include,
            "problems": [*map(problem_data, pipeline.needs.warnings)],
        }
        invocation.emit(data, map(safe, lines))

    return generate


def _from_root(invocation: Invocation, word: str) -> str:
    """The pipeline works in the root, wherever it was generated."""
    word = invocation.project.evaluation_id(word)
    file = invocation.folder / word
    return (
        Path(os.path.relpath(file.resolve(), invocation.project.root)).as_posix() if file.is_file() else word
    )


def _next_steps(top: Path, pipeline: "Pipeline") -> Iterator[str]:
    from evalrepo.ci.install_spec import absent_path

    yield f"It installs evalrepo from {pipeline.options.install}"
    if missing := absent_path(top, pipeline.options.install):
        yield f"Warning: {missing} holds no Python package, so the pipeline can install it only once it does."
    if pipeline.dropped:
        flags = (
            "the ids" if each == "evaluations" else f"--{each.replace('_', '-')}" for each in pipeline.dropped
        )
        yield f"Dropped, because they were not given again: {', '.join(flags)}"
    if names := ", ".join(pipeline.needs.variables):
        yield f"Set these as secrets or variables on the host: {names}"
    if job := pipeline.options.job:
        yield (
            f"On GitLab, its schedule needs the variable EVALREPO_JOB={job}."
            if pipeline.host == "gitlab"
            else "Commit it."
        )
    elif pipeline.host == "github":
        yield f"Commit it, and make `{pipeline.name} run` a required check."
    if pipeline.host == "github":
        return
    yield "For comments on merge requests, set EVALREPO_GITLAB_TOKEN to an access token with the api scope."
    if pipeline.options.schedule:
        yield f"Add the schedule under Build > Pipeline schedules: {pipeline.options.schedule}"


for command in (
    _generator("github", "a GitHub Actions workflow"),
    _generator("gitlab", "a GitLab pipeline"),
    *STEPS,
):
    ci.add_command(command)

COMMANDS = (ci,)
