"""How the time to compare two tables grows from 10,000 rows to 100,000."""

import gc
import math
import random
import time
from collections.abc import Iterator
from decimal import Decimal

from evalrepo.answers.table import Table
from evalrepo.answers.tables.cells import TableRules
from evalrepo.answers.tables.compare import compare_tables
from evalrepo.answers.values import Tolerance

SMALL, LARGE = 10_000, 100_000
RULES = TableRules(Tolerance(relative=Decimal("0.001")))
NAMES = ("customer", "gross", "net")

Case = tuple[Table, Table, list[int] | None, str]  # observed, trusted, order, the right outcome


def cases(count: int) -> Iterator[tuple[str, Case]]:
    chance = random.Random(count)
    rows = [(f"customer {n}", chance.uniform(1, 1e6), chance.uniform(1, 1e6)) for n in range(count)]
    rows.sort(key=lambda row: row[1])

    def noisy(amount: float) -> float:
        return amount * chance.uniform(0.9995, 1.0005)

    near = [(name, noisy(gross), noisy(net)) for name, gross, net in rows]
    mixed = chance.sample(near, count)
    trusted = Table.of(NAMES, rows)
    yield "keyed", (Table.of(NAMES, mixed), trusted, None, "same")
    observed, amounts = (Table.of(NAMES[1:], [row[1:] for row in side]) for side in (mixed, rows))
    yield "all numeric, with noise", (observed, amounts, None, "same")
    wrong = [(name, gross * 2, net * 2) for name, gross, net in mixed]
    yield "all wrong", (Table.of(NAMES, wrong), trusted, None, "wrong_rows")
    yield "columns by content", (Table.of("abc", [row[::-1] for row in mixed]), trusted, None, "same")
    yield "ordered", (Table.of(NAMES, near), trusted, [1], "same")


def seconds(case: Case) -> float:
    observed, trusted, order, outcome = case
    gc.collect()
    gc.freeze()  # or the collector would be timed walking the other cases' rows
    start = time.process_time()
    found = compare_tables(observed, trusted, RULES, order).outcome
    if found != outcome:
        raise RuntimeError(f"{len(trusted.rows):,} rows gave {found}, not {outcome}")
    return time.process_time() - start


def main() -> None:
    ideal = LARGE * math.log(LARGE) / (SMALL * math.log(SMALL))
    print(
        f"CPU time for {SMALL:,} and {LARGE:,} rows. n log n is {ideal:.1f}x, and n² {(LARGE // SMALL) ** 2}x."
    )
    for (name, small), (_, large) in zip(cases(SMALL), cases(LARGE), strict=True):
        short, long = seconds(small), seconds(large)
        print(f"  {name}: {short:.2f} s, {long:.2f} s, {long / short:.1f}x", flush=True)


if __name__ == "__main__":
    main()
