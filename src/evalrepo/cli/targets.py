"""What `run` prints and writes when `--target` is repeated."""

import json
from collections.abc import Iterator, Sequence

from evalrepo.app.run import RunRequest
from evalrepo.app.targets import TargetRuns, run_targets
from evalrepo.cli.invocation import Invocation, json_bytes
from evalrepo.cli.outputs import Outputs, append_step_summary
from evalrepo.reports import for_programs
from evalrepo.reports.html import run_files
from evalrepo.reports.markdown import blocks_markdown
from evalrepo.reports.side_by_side import compared_blocks, compared_html
from evalrepo.reports.terminal import next_steps, section_lines, summary
from evalrepo.reports.text import bold, coloured, safe


def run_each(
    invocation: Invocation, outputs: Outputs, request: RunRequest, targets: Sequence[str], yes: bool
) -> None:
    done = run_targets(invocation.project, request, targets, invocation.caller(yes))
    invocation.exit_code = done.exit_code
    for run in done.runs.values():
        if run.kind == "submitted":
            append_step_summary(invocation, run)
    outputs.deliver(
        _lines(done),
        json=lambda: _json(done),
        junit=lambda: for_programs.junit_by_target(done.runs, done.not_run),
        csv=lambda: for_programs.csv_by_target(done.runs),
        folder=lambda _: _files(done),
    )


def _lines(done: TargetRuns) -> Iterator[str]:
    for target, run in done.runs.items():
        yield from (bold(f"Target {target}"), *summary(run), *next_steps(run), "")
    for target, reason in done.not_run.items():
        yield from (f"{coloured('NOT RUN', None)} {target}: {safe(reason)}", "")
    if len(done.runs) > 1:
        yield from section_lines(compared_blocks(done.figures))


def _json(done: TargetRuns) -> bytes:
    reports = [json.loads(for_programs.json_report(run)) for run in done.runs.values()]
    return json_bytes(
        {"exit_code": done.exit_code, "reports": reports, "not_run": done.not_run, "figures": done.figures}
    )


def _files(done: TargetRuns) -> dict[str, bytes]:
    files = {
        "comparison.json": json_bytes({"not_run": done.not_run, "figures": done.figures}),
        "comparison.md": f"{blocks_markdown(compared_blocks(done.figures))}\n".encode(),
        "comparison.html": compared_html(done.figures).encode(),
    }
    for target, run in done.runs.items():
        own = run_files(run, for_programs.json_report(run))
        files |= {f"targets/{target}/{name}": data for name, data in own.items()}
    return files
