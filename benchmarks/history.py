"""How long `history` takes in a repository with many commits, beside `git log` and the tool's start-up."""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from benchmarks.processes import measure
from benchmarks.repository import EVALREPO, Json, clean_environment, repository

MAX_RATIO = 2
FILE = "evaluations/sales.yaml"
POSITIVE = click.IntRange(min=1)


def evaluation(questions: int, version: int) -> Json:
    """Each version changes one expected answer."""
    asked = [
        {
            "id": f"shop-{shop}",
            "question": f"How many orders did shop {shop} take?",
            "expect": 100 + (version + shop) // questions,
        }
        for shop in range(questions)
    ]
    return {"tolerance": 0, "questions": asked}


def stream(commits: int, versions: int, questions: int) -> Iterator[str]:
    """For git fast-import: the versions are spread evenly among commits to other files."""
    edits = {number * commits // versions: number for number in range(1, versions)}
    for number in range(1, commits):
        path, text = f"models/group-{number % 20}/model-{number % 400}.sql", f"select {number}\n"
        if number in edits:
            path, text = FILE, json.dumps(evaluation(questions, edits[number]), indent=1)
        yield f"commit refs/heads/main\ncommitter Benchmark <benchmark@example.com> {2_000_000_000 + number} +0000\n"
        yield "data 6\nChange\n" + "from refs/heads/main^0\n" * (number == 1)
        yield f"M 100644 inline {path}\ndata {len(text)}\n{text}\n"


def history_command(root: Path) -> list[str]:
    return [str(EVALREPO), "-C", str(root), "history", "sales", "--json"]


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--commits", type=POSITIVE, default=20_000, help="Commits in the repository.")
@click.option("--versions", type=POSITIVE, default=100, help="How many of them change the evaluation.")
@click.option("--questions", type=POSITIVE, default=20, help="Questions in the evaluation.")
@click.option("--rounds", type=POSITIVE, default=5, help="Runs of each process.")
def main(commits: int, versions: int, questions: int, rounds: int) -> None:
    first = {"sales": evaluation(questions, 0)}
    with repository(first, {}) as long, repository(first, {}) as short:
        data = "".join(stream(commits, versions, questions)).encode()
        subprocess.run(
            ["git", "fast-import", "--quiet"], cwd=long, input=data, env=clean_environment(), check=True
        )
        log_command = ["git", "-C", str(long), "log", "--first-parent", "--", FILE]
        log, start, history = measure([log_command, history_command(short), history_command(long)], rounds)

    listed = json.loads(history.outputs[0])["versions"]
    if len(listed) != versions or not all(version["changes"] for version in listed):
        sys.exit(f"history listed {len(listed)} versions, not {versions} that each changed something")
    allowed = MAX_RATIO * log.seconds + start.seconds
    click.echo(f"{commits:,} commits, {versions:,} versions of {questions:,} questions; median of {rounds}")
    click.echo(f"git log --first-parent            {log.seconds:.2f} s")
    click.echo(f"start-up (history of one commit)  {start.seconds:.2f} s")
    click.echo(f"history                           {history.seconds:.2f} s (at most {allowed:.2f} s)")
    click.echo(
        f"less start-up, over git log       {(history.seconds - start.seconds) / log.seconds:.2f} (at most {MAX_RATIO})"
    )
    sys.exit(history.seconds > allowed)


if __name__ == "__main__":
    main()
