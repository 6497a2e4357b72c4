"""How long each type of answer takes to read, and how that time grows with a hostile answer's length."""

import json
import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import Any

import click

from benchmarks.answers import DATA_SETS
from benchmarks.repository import Json, read_lines
from evalrepo.answers import ladder, types
from evalrepo.answers.values import Trusted
from evalrepo.evaluations.expect import Expect

# A question, its `expect` and a typical right answer, for each reader.
TYPICAL: dict[str, tuple[str, Json, str]] = {
    "number": (
        "What were net sales in March 2025?",
        {"value": "$9,310"},
        "Net sales were **$9,310**, up 4% on February.\n\n- Web: $6,000\n- Shops: $3,310",
    ),
    "date": (
        "When did the last shipment leave?",
        {"value": "2025-05-09"},
        "It was ordered on 2 May 2025, and the last shipment left on 9 May 2025.",
    ),
    "boolean": (
        "Did net sales beat the target?",
        {"value": "yes", "type": "boolean"},
        "Yes, net sales beat the target by 4%.",
    ),
    "text": (
        "Which shop sold most?",
        {"value": "Leeds", "among": ["Hull", "York"]},
        "Leeds sold most, with $6,000, ahead of York.",
    ),
    "list": (
        "Which shops beat the target?",
        {"value": ["Leeds", "York"], "type": "list"},
        "Two shops beat the target:\n\n- Leeds ($6,000)\n- York ($3,310)",
    ),
    "table": (
        "What were sales by shop?",
        {"value": [{"shop": "Leeds", "sales": "6000"}, {"shop": "York", "sales": "3310"}], "type": "table"},
        "| Shop | Sales |\n|---|---|\n| Leeds | $6,000 |\n| York | $3,310 |",
    ),
    "values": (
        "What were sales and orders?",
        {"values": {"sales": "9310", "orders": "77"}},
        "Sales were $9,310, up 4% on February, from 77 orders.",
    ),
}
# Each is repeated to the size. The first two hold no value, so the limit on values cannot end them early.
HOSTILE = {
    "prose": "The state was checked and the entries were in order. ",
    "names with digits": "A1 v2 Q3 ",
    "sentences with numbers": "Net sales were $9,310 in Leeds and $8,200 in York. ",
    "one endless sentence": "Leeds and York, but not Hull, ",
    "dates": "It left on 9 May 2025 or 2025-05-10. ",
    "numbers alone": "1 2 3 ",
    "one run of digits": "7",
    "bullets": "- Leeds: 6,000\n",
    "tables": "| Shop | Sales ($M) |\n|---|---|\n| Leeds | 1.5 |\n\n",
    "unclosed markup": "**[`\\frac{<b ",
    "refusals": "I cannot find that. ",
}


def as_typed(node: Any) -> Any:
    """The same data with each scalar as text, as an evaluation's file gives it."""
    if isinstance(node, dict):
        return {key: as_typed(each) for key, each in node.items()}
    if isinstance(node, list):
        return [as_typed(each) for each in node]
    return node if node is None or isinstance(node, str) else json.dumps(node)


def trusted_answer(question: str, expect: Json, locale: str = "en") -> Trusted:
    return types.parse(Expect.model_validate(as_typed(expect)).given(question=question, locale=locale))


def seconds(answer: str, trusted: Trusted, repeats: int) -> float:
    """The least processor time of several readings, which a busy machine disturbs least."""
    times = []
    for _ in range(repeats):
        ladder.climb(ladder.Reply("Nothing."), trusted)  # some readers keep their last text
        start = time.process_time()
        ladder.climb(ladder.Reply(answer), trusted)
        times.append(time.process_time() - start)
    return min(times)


def time_data_set(path: Path) -> None:
    times = defaultdict(list)
    for row in read_lines(path):
        trusted = trusted_answer(row["question"], row["expect"], row.get("locale", "en"))
        times[trusted.type].append(seconds(row["answer"], trusted, 3))
    medians = (f"{name} {median(each) * 1e6:.0f} µs" for name, each in sorted(times.items()))
    print(f"{path.name}, the median answer: {', '.join(medians)}")


@click.command(help=__doc__)
@click.argument("data_dir", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--size", default=100, show_default=True, help="The longer hostile answers' size in kB.")
def main(data_dir: Path | None, size: int) -> None:
    for name, (question, expect, answer) in TYPICAL.items():
        trusted = trusted_answer(question, expect)
        if not ladder.climb(ladder.Reply(answer), trusted).passes:
            raise click.ClickException(f"the typical {name} answer does not pass")
        print(f"{name}: a typical answer takes {seconds(answer, trusted, 50) * 1e6:.0f} µs")
        for shape, piece in HOSTILE.items():
            short, long = (seconds(piece * (size * each // len(piece)), trusted, 2) for each in (100, 1000))
            print(
                f"  {shape}: {size} kB take {long:.3f} s, {long / short:.1f} times as long as a tenth of it"
            )
    if data_dir:
        for name in DATA_SETS:
            time_data_set(data_dir / name)


if __name__ == "__main__":
    main()
