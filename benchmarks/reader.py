"""How long the reader takes on typical answers, and how its time grows from 100 kB to 1 MB."""

import time
from pathlib import Path
from statistics import median

import click

from benchmarks.answers import DATA_SETS, asked_in
from benchmarks.repository import read_lines
from evalrepo.answers.reader import read_answer
from evalrepo.answers.values import Asked

SALES = Asked("What were net sales in March 2025?", "currency", "$")
TYPICAL = {
    "a bare number": "$9,310.50",
    "one sentence": "Net sales in March 2025 were $9,310.",
    "a headline and its parts": "Net sales were **$9,310**, up 4% on February.\n\n- Web: $6,000\n- Shops: $3,310",
}
# Each is repeated to the size. The first two hold no value, so the limit on values cannot end them early.
SHAPES = {
    "prose": "The state was checked and the entries were in order. ",
    "names with digits": "A1 v2 Q3 ",
    "sentences with numbers": "Net sales were $9,310 in the north and $8,200 in the south. ",
    "numbers alone": "1 2 3 ",
    "one run of digits": "7",
    "tables": "| Shop | Sales ($M) |\n|---|---|\n| Leeds | 1.5 |\n\n",
    "unclosed markup": "**[`\\frac{<b ",
    "refusals": "I cannot find that. ",
}


def seconds(answer: str, asked: Asked, repeats: int) -> float:
    """The least processor time of several readings, which a busy machine disturbs least."""
    times = []
    for _ in range(repeats):
        read_answer("", asked)  # the reader keeps its last text
        start = time.process_time()
        read_answer(answer, asked)
        times.append(time.process_time() - start)
    return min(times)


@click.command(help=__doc__)
@click.argument("data_dir", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(data_dir: Path | None) -> None:
    for name, answer in TYPICAL.items():
        print(f"{name}: {seconds(answer, SALES, 200) * 1e6:.0f} µs")
    for path in [data_dir / name for name in DATA_SETS] if data_dir else ():
        times = [seconds(row["answer"], asked_in(row), 5) for row in read_lines(path)]
        print(f"{path.name}: median {median(times) * 1e6:.0f} µs for each answer")
    for name, piece in SHAPES.items():
        small, large = (seconds(piece * (size // len(piece)), SALES, 2) for size in (100_000, 1_000_000))
        print(f"{name}: 1 MB takes {large:.2f} s, {large / small:.1f} times as long as 100 kB")


if __name__ == "__main__":
    main()
