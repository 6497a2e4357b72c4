"""The ACME benchmark: its gold queries as `sql` references, and its verdicts on generated SQL."""

import sqlite3
from collections import Counter
from collections.abc import Iterable
from contextlib import closing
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


def run_questions(data_dir: Path, questions: list[Json], answers: Iterable[Json]) -> dict[str, Json]:
    settings = {
        "agent": {"kind": "recorded", "path": "answers.jsonl", "run_sql": True},
        "warehouse": {"url": "sqlite:///acme.sqlite"},
    }
    files = {
        "answers.jsonl": json_lines(answers),
        "acme.sqlite": (data_dir / "acme/acme.sqlite").read_bytes(),
    }
    with repository({"acme": {"tolerance": 0, "questions": questions}}, settings, files) as root:
        return run_results(root)


def run_gold_queries(data_dir: Path) -> Outcome:
    rows = read_lines(data_dir / "acme/questions.jsonl")
    questions = [
        {"id": row["id"], "question": row["question"], "expect": {"sql": row["sql"]}} for row in rows
    ]
    results = run_questions(data_dir, questions, map(published_answer, rows)).values()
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


@dataclass(frozen=True)
class Verdicts:
    total: int
    disagreements: dict[str, str]  # by prediction: both verdicts, and evalrepo's reason
    unordered_rows: int  # how many the baseline reproduces


def run_predictions(data_dir: Path) -> Verdicts:
    gold = {row["id"]: row for row in read_lines(data_dir / "acme/questions.jsonl")}
    rows = [(row, gold[row["question_id"]]) for row in read_lines(data_dir / "acme/predictions.jsonl")]
    questions = [
        {"id": row["id"], "question": asked["question"], "expect": {"sql": asked["sql"], "type": "table"}}
        for row, asked in rows
    ]
    results = run_questions(data_dir, questions, ({"id": row["id"], "sql": row["sql"]} for row, _ in rows))
    disagreements = {}
    for row, _ in rows:
        if (result := results[row["id"]])["verdict"] != row["verdict"]:
            reason = result["error"] or result["checks"][0]["message"] or "the same rows"
            disagreements[row["id"]] = f"published {row['verdict']}, here {result['verdict']}: {reason}"
    address = (data_dir / "acme/acme.sqlite").resolve().as_uri() + "?mode=ro"
    with closing(sqlite3.connect(address, uri=True)) as database:
        plain = sum(
            (Counter(database.execute(row["sql"])) == Counter(database.execute(asked["sql"])))
            == (row["verdict"] == "pass")
            for row, asked in rows
        )
    return Verdicts(len(rows), disagreements, plain)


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
    verdicts = run_predictions(data_dir)
    print(f"{verdicts.total} generated queries; published verdicts reproduced")
    agreed = verdicts.total - len(verdicts.disagreements)
    for name, count in (("evalrepo", agreed), ("unordered rows", verdicts.unordered_rows)):
        print(f"  {name}: {count} ({count / verdicts.total:.1%})")
    for name, reason in verdicts.disagreements.items():
        print(f"  {name}: {reason}")


if __name__ == "__main__":
    main()
