"""`evalrepo ci`: generate pipelines, and run the steps that they call. No step decides the verdict."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from evalrepo import limits
from evalrepo.cli.invocation import WORD, Invocation, json_option
from evalrepo.errors import problem_data

if TYPE_CHECKING:
    from evalrepo.app.pipelines import Generated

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
        from evalrepo.app.pipelines import PipelineRequest, generate_pipeline
        from evalrepo.reports.text import safe

        if chosen.pop("drift"):
            if chosen["job"]:
                raise click.UsageError("--drift and --layer write different pipelines")
            chosen["job"] = "drift"
        request = PipelineRequest(host, **chosen)
        done = generate_pipeline(invocation.project, request, check=check, force=force)
        pipeline, written, include = done.pipeline, done.written, done.include

        lines = [f"Wrote {path}" for path in written] or [f"{pipeline.path} {_STATES[pipeline.state]}."]
        if check and pipeline.state != "up_to_date":
            invocation.exit_code = 1
            flag = " --force" if pipeline.state == "edited" else ""
            options = "" if request == PipelineRequest(host) else " and these same options"
            lines.append(f"Write it with `evalrepo ci {host}{flag}`{options}.")
        if written:
            lines += _next_steps(done)
        if include:
            lines += ["Add this to your .gitlab-ci.yml:", *include.splitlines()]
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


def _next_steps(done: "Generated") -> Iterator[str]:
    pipeline = done.pipeline
    yield f"It installs evalrepo from {pipeline.options.install}"
    if done.absent:
        yield f"Warning: {done.absent} holds no Python package, so the pipeline can install it only once it does."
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


@ci.command("fetch-baseline")
@click.option("--branch", type=WORD, required=True, metavar="BRANCH", help="The branch to compare with.")
@click.option(
    "--name",
    type=WORD,
    required=True,
    metavar="NAME",
    help="On GitHub the artifact's name, or its start before a hyphen; on GitLab the job's name.",
)
@click.option("--output", type=WORD, required=True, metavar="FILE", help="Write the report to FILE.")
@json_option
@click.pass_obj
def fetch_baseline(invocation: Invocation, branch: str, name: str, output: str) -> None:
    """Download the report of a branch's latest complete run from the CI system.

    Where there is none, or the host fails, it says which, removes FILE, and still exits 0.
    """
    from evalrepo.app import pipelines
    from evalrepo.reports.text import one_line

    search = pipelines.fetch_baseline(invocation.project, branch, name, output)
    if search.run:
        outcome = f"The baseline is run {search.run} of {branch}, from {search.origin}."
    elif search.failure:
        outcome = f"No baseline: the runs of {branch} could not be searched: {search.failure}"
    else:
        outcome = f"No baseline: no complete run of {branch} was found."
    lines = [*(f"Skipped {each}" for each in search.skipped), outcome, search.caveat]
    invocation.emit({"baseline": asdict(search)}, (one_line(line, 500) for line in lines if line))


@ci.command()
@click.argument("report", type=WORD)
@click.option(
    "--name",
    type=WORD,
    default="evalrepo",
    show_default=True,
    metavar="NAME",
    help="Each name keeps a comment of its own.",
)
@json_option
@click.pass_obj
def publish(invocation: Invocation, report: str, name: str) -> None:
    """Show a JSON report as annotations, a step summary and one pull- or merge-request comment.

    It exits 0 whatever the report says, and also where the comment cannot be posted.
    """
    from evalrepo.app import pipelines

    done, lines = pipelines.publish(invocation.project, report, name)
    if done.left_out:
        lines.append(f"Left out: {done.left_out:,} more, which the report holds.")
    if done.summary:
        lines.append("Wrote the step summary.")
    if done.comment:
        lines.append("The comment is up to date.")
    invocation.emit({"published": asdict(done)}, lines)


ci.add_command(_generator("github", "a GitHub Actions workflow"))
ci.add_command(_generator("gitlab", "a GitLab pipeline"))

COMMANDS = (ci,)
