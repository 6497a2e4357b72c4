"""Commands that set things up: init, doctor, serve, ci."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from evalrepo import limits
from evalrepo.cli.invocation import WORD, Invocation, env_option, json_option, target_option
from evalrepo.errors import EvalrepoError, problem_data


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


COMMANDS = (init, doctor, serve, ci)
