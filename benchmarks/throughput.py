"""How much time and memory a run adds to a bare script that makes the same requests."""

import json
import sys

import click

from benchmarks import floor
from benchmarks.loopback_agent import loopback_agent, orders_of
from benchmarks.processes import measure
from benchmarks.repository import repository, run_command

MAX_RATIO = 2
MAX_MEGABYTES = 150
POSITIVE = click.IntRange(min=1)


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--questions", type=POSITIVE, default=1000, help="How many questions to ask.")
@click.option("--delay", type=click.IntRange(min=0), default=200, help="Milliseconds that an answer takes.")
@click.option("--concurrency", type=POSITIVE, default=100, help="Questions in flight at once.")
@click.option("--rounds", type=POSITIVE, default=5, help="Runs of each process.")
def main(questions: int, delay: int, concurrency: int, rounds: int) -> None:
    asked = [{**floor.question(shop), "expect": orders_of(shop)} for shop in range(questions)]
    evaluations = {floor.EVALUATION: {"tolerance": 0, "questions": asked}}
    with (
        loopback_agent(delay / 1000) as url,
        repository(evaluations, {"agent": {"kind": "http", "url": url}, "concurrency": concurrency}) as root,
    ):
        floor_command = [sys.executable, floor.__file__, url, str(questions), str(concurrency)]
        ours, bare = measure([run_command(root), floor_command], rounds)

    for output in ours.outputs:
        passed = sum(result["verdict"] == "pass" for result in json.loads(output)["run"]["results"])
        if passed != questions:
            raise click.ClickException(f"only {passed} of {questions} questions passed")

    ratio = ours.seconds / bare.seconds
    print(f"{questions:,} questions, {delay} ms each, concurrency {concurrency}, median of {rounds}")
    print(f"evalrepo  {ours.seconds:6.2f} s  {ours.megabytes:4.0f} MB (limit {MAX_MEGABYTES})")
    print(f"floor     {bare.seconds:6.2f} s  {bare.megabytes:4.0f} MB")
    print(f"ratio     {ratio:6.2f}   (limit {MAX_RATIO})")
    if ratio > MAX_RATIO or ours.megabytes > MAX_MEGABYTES:
        raise click.ClickException("past a limit")


if __name__ == "__main__":
    main()
