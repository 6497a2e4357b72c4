"""How long `history` takes in a repository with many commits, beside `git log` and the tool's start-up."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from benchmarks.processes import measure, rounds_option
from benchmarks.repository import Json, evalrepo, git, repository
from benchmarks.targets import at_most, exit_if_missed, show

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


@contextmanager
def long_history(commits: int, versions: int, questions: int) -> Iterator[Path]:
    with repository({"sales": evaluation(questions, 0)}, {}) as root:
        git(root, "fast-import", "--quiet", stdin="".join(stream(commits, versions, questions)).encode())
        yield root


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--commits", type=POSITIVE, default=20_000, help="Commits in the repository.")
@click.option("--versions", type=POSITIVE, default=100, help="How many of them change the evaluation.")
@click.option("--questions", type=POSITIVE, default=20, help="Questions in the evaluation.")
@rounds_option
def main(commits: int, versions: int, questions: int, rounds: int) -> None:
    with long_history(commits, versions, questions) as long, long_history(1, 1, questions) as short:
        log_command = ["git", "-C", str(long), "log", "--first-parent", "--", FILE]
        ours = [evalrepo(root, "history", "sales", "--json") for root in (short, long)]
        log, start, history = measure([log_command, *ours], rounds)

    listed = json.loads(history.outputs[0])["versions"]
    if len(listed) != versions or not all(version["changes"] for version in listed):
        sys.exit(f"history listed {len(listed)} versions, not {versions} that each changed something")
    show(
        f"{commits:,} commits, {versions:,} versions of {questions:,} questions",
        {"history": history, "start-up (history of one commit)": start, "git log --first-parent": log},
    )
    at_most("less start-up, times git log", (history.seconds - start.seconds) / log.seconds, 2)
    exit_if_missed()


if __name__ == "__main__":
    main()
