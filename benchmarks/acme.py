"""What becomes of the ACME benchmark's gold queries as `sql` references."""

from dataclasses import dataclass
from pathlib import Path

import click

from benchmarks.repository import Json, json_lines, read_lines, repository, run_results


@dataclass(frozen=True)
class Outcome:
    """Question ids. `one_value` comes from the published results, and the others from the run."""

    asked: set[str]
    one_value: set[str]
    graded: set[str]
    passed: set[str]
    told_to_use_table: set[str]


def gives_one_value(row: Json) -> bool:
    return len(row["rows"]) == len(row["columns"]) == 1


def published_answer(row: Json) -> Json:
    if not gives_one_value(row):
        return {"id": row["id"], "answer": "The result is a table."}
    [[cell]] = row["rows"]
    response = {"id": row["id"], "answer": f"According to the warehouse, it is {cell}."}
    return response | {"value": cell} if isinstance(cell, str) else response


def run_gold_queries(data_dir: Path) -> Outcome:
    rows = read_lines(data_dir / "acme/questions.jsonl")
    questions = [
        {"id": row["id"], "question": row["question"], "expect": {"sql": row["sql"]}} for row in rows
    ]
    settings = {
        "agent": {"kind": "recorded", "path": "answers.jsonl"},
        "warehouse": {"url": "sqlite:///acme.sqlite"},
    }
    files = {
        "answers.jsonl": json_lines(map(published_answer, rows)),
        "acme.sqlite": (data_dir / "acme/acme.sqlite").read_bytes(),
    }
    with repository({"acme": {"tolerance": 0, "questions": questions}}, settings, files) as root:
        results = run_results(root).values()
    return Outcome(
        asked={result["id"] for result in results},
        one_value={row["id"] for row in rows if gives_one_value(row)},
        graded={result["id"] for result in results if result["status"] == "ok"},
        passed={result["id"] for result in results if result["verdict"] == "pass"},
        told_to_use_table={
            result["id"]
            for result in results
            if result["status"] == "error" and "type: table" in result["error"]
        },
    )


@click.command(help=__doc__)
@click.argument("data_dir", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(data_dir: Path) -> None:
    outcome = run_gold_queries(data_dir)
    others = sorted(outcome.asked - outcome.graded - outcome.told_to_use_table)
    print(f"{len(outcome.asked)} gold queries, of which {len(outcome.one_value)} give one value")
    print(f"  graded: {len(outcome.graded)}")
    print(f"  passed: {len(outcome.passed)}")
    print(f"  errors that suggest `type: table`: {len(outcome.told_to_use_table)}")
    print(f"  other errors: {len(others)}", *others)


if __name__ == "__main__":
    main()
