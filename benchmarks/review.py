"""A bulk status change on one large file, against `validate` of that file."""

import statistics
import sys

import click

from benchmarks.processes import run_once
from benchmarks.repository import evalrepo, repository
from benchmarks.targets import at_most, exit_if_missed

QUESTION = """  - id: q{0}   # number {0}
    question: What was the revenue of shop {0} in January 2026?
    status: trial
    tags: [bu:finance, topic:revenue]
    expect: ${0}.50
"""


@click.command(help=__doc__)
@click.option("--questions", default=1000)
@click.option("--rounds", default=5)
def main(questions: int, rounds: int) -> None:
    before = "questions:\n" + "".join(map(QUESTION.format, range(questions)))
    commands = {"review": ["review", "big", "--to", "golden"], "validate": ["validate"]}
    seconds: dict[str, list[float]] = {name: [] for name in commands}
    with repository({"big": {"questions": []}}, {}) as root:
        file = root / "evaluations/big.yaml"
        for _ in range(rounds):
            file.write_text(before, "utf-8")
            for name, arguments in commands.items():
                seconds[name].append(run_once(evalrepo(root, *arguments))[0])
            if file.read_text("utf-8") != before.replace("status: trial", "status: golden"):
                sys.exit("more than the status lines changed")
    review, validate = map(statistics.median, seconds.values())
    print(f"\n{questions:,} questions, median of {rounds}; only the status lines changed")
    at_most(f"review, {review:.2f} s, times validate", review / validate, 2)
    exit_if_missed()


if __name__ == "__main__":
    main()
