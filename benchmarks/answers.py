"""How often evalrepo's verdicts on recorded answers agree with their labels."""

from dataclasses import dataclass
from pathlib import Path

import click

from benchmarks.repository import Json, json_lines, read_lines, repository, run_results
from evalrepo.answers.reader.mention import find_dates
from evalrepo.answers.reader.numbers import find_numbers
from evalrepo.answers.reader.question import understand
from evalrepo.answers.types import parse_typed
from evalrepo.answers.types.number import compare
from evalrepo.answers.values import Asked, Tolerance, Trusted
from evalrepo.evaluations.expect import Expect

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


def _expected(row: Json) -> tuple[Trusted, Tolerance]:
    expect = Expect.model_validate(row["expect"])
    trusted = parse_typed(str(expect.value), expect.type, expect.unit, expect.scale)
    return trusted, expect.tolerance or Tolerance()


def asked_in(row: Json) -> Asked:
    trusted, _ = _expected(row)
    return Asked(row["question"], trusted.type, trusted.unit, trusted.scale, row.get("locale", "en"))


def matches(row: Json) -> list[bool]:
    """Whether each number in the answer, with its written sign, scale and unit, is the trusted one."""
    trusted, tolerance = _expected(row)
    question = understand(asked_in(row))
    if trusted.type == "date":
        found = find_dates(row["answer"], question.notation, question.year)
    else:
        found = find_numbers(row["answer"], question)
    values = [each.value for each in found if each.value is not None and not each.in_words]
    return [not compare(value, trusted, tolerance).failure for value in values]


def print_baselines(path: Path) -> None:
    rows = [(row["verdict"] == "pass", matches(row)) for row in read_lines(path)]
    for name, considered in {"last number": slice(-1, None), "any number": slice(None)}.items():
        verdicts = [(label, any(found[considered])) for label, found in rows]
        agreed = sum(label == passed for label, passed in verdicts)
        wrong = verdicts.count((False, True))
        print(f"  baseline, {name}: {agreed} agree ({agreed / len(rows):.1%}), false passes: {wrong}")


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
        print_baselines(data_dir / name)


if __name__ == "__main__":
    main()
