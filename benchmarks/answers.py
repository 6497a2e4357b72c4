"""How often evalrepo's verdicts on recorded answers agree with their labels."""

from dataclasses import dataclass
from pathlib import Path

import click

from benchmarks.repository import Json, json_lines, read_lines, repository, run_results

# Each file, and where its labels come from.
DATA_SETS = {"financebench-dev.jsonl": "labelled by people", "analyst-answers.jsonl": "model-labelled"}


@dataclass(frozen=True)
class Agreement:
    """Results, by how they compare with their labels. An error agrees with no label."""

    agreed: list[Json]
    false_passes: list[Json]
    false_failures: list[Json]
    errors: list[Json]


def grade_answers(path: Path) -> Agreement:
    rows = read_lines(path)
    evaluations: dict[str, Json] = {}
    for row in rows:
        locale = row.get("locale", "en")
        evaluation = evaluations.setdefault(f"answers-{locale}", {"locale": locale, "questions": []})
        evaluation["questions"].append({key: row[key] for key in ("id", "question", "expect")})
    answers = json_lines({"id": row["id"], "answer": row["answer"]} for row in rows)
    settings = {"agent": {"kind": "recorded", "path": "answers.jsonl"}}
    with repository(evaluations, settings, {"answers.jsonl": answers}) as root:
        results = run_results(root)

    agreement = Agreement([], [], [], [])
    disagreeing = {"pass": agreement.false_passes, "fail": agreement.false_failures, None: agreement.errors}
    for row in rows:
        result = results[row["id"]]
        group = agreement.agreed if result["verdict"] == row["verdict"] else disagreeing[result["verdict"]]
        group.append(result)
    return agreement


@click.command(help=__doc__)
@click.argument("data_dir", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--disagreements", is_flag=True, help="List each answer whose verdict is not its label.")
def main(data_dir: Path, disagreements: bool) -> None:
    for name, labels in DATA_SETS.items():
        agreement = grade_answers(data_dir / name)
        groups = {
            "false passes": agreement.false_passes,
            "false failures": agreement.false_failures,
            "errors": agreement.errors,
        }
        agreed = len(agreement.agreed)
        total = agreed + sum(map(len, groups.values()))
        print(f"{name} ({labels}): {agreed} of {total} agree ({agreed / total:.1%})")
        for title, results in groups.items():
            print(f"  {title}: {len(results)}")
            for result in results if disagreements else ():
                why = result.get("error") or result["failure"] or "passed"
                print(f"    {result['id']}: expected {result['expected']}, read {result['observed']} ({why})")


if __name__ == "__main__":
    main()
