"""How many right answers pass and how many wrong ones, among recorded answers with labels."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import click

from benchmarks.repository import Json, json_lines, read_lines, repository, run_results

DATA_SETS = ("everyday-answers.jsonl", "evouna-dev.jsonl", "financebench-dev.jsonl", "analyst-answers.jsonl")
_UNREAD = ("no_value", "ambiguous")


@dataclass(frozen=True)
class Graded:
    """The results of a file's answers, by their labels."""

    right: list[Json]
    wrong: list[Json]

    @property
    def missed(self) -> list[Json]:
        return [each for each in self.right if each["verdict"] != "pass"]

    @property
    def false_passes(self) -> list[Json]:
        return [each for each in self.wrong if each["verdict"] == "pass"]


def grade_answers(path: Path) -> Graded:
    """Replay the answers through a `recorded` agent, with no judge and no follow-up."""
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
    return Graded(
        *([results[row["id"]] for row in rows if row["verdict"] == label] for label in ("pass", "fail"))
    )


@click.command(help=__doc__ + "\n\nDATA is the folder of the data sets, or one such file.")
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--disagreements", is_flag=True, help="List each answer whose verdict is not its label.")
def main(data: Path, disagreements: bool) -> None:
    for path in [data / name for name in DATA_SETS] if data.is_dir() else [data]:
        graded = grade_answers(path)
        passed = len(graded.right) - len(graded.missed)
        causes = Counter("unread" if each["failure"] in _UNREAD else "called wrong" for each in graded.missed)
        print(path.name)
        print(f"  right answers that pass: {passed} of {len(graded.right)}; the others: {dict(causes)}")
        print(f"  wrong answers that pass: {len(graded.false_passes)} of {len(graded.wrong)}")
        for result in graded.missed + graded.false_passes if disagreements else ():
            why = result.get("error") or result["failure"] or "passed"
            print(f"    {result['id']}: expected {result['expected']}, read {result['observed']} ({why})")


if __name__ == "__main__":
    main()
