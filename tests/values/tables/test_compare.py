from decimal import Decimal
from itertools import permutations

from hypothesis import given, settings
from hypothesis import strategies as st

from evalrepo.values.table import Table
from evalrepo.values.tables.cells import TableRules
from evalrepo.values.tables.compare import compare_tables
from evalrepo.values.tolerance import Tolerance

AMOUNT = st.integers(-2, 3)
ROW = st.tuples(st.sampled_from(["a", "a", "a", None]), AMOUNT, AMOUNT)
TOLERANCES = st.sampled_from(
    [Tolerance(), Tolerance(absolute=Decimal(1)), Tolerance(absolute=Decimal(2)), Tolerance(Decimal("1.5"))]
)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.tuples(ROW, st.integers(-2, 2), st.integers(-1, 1)), min_size=1, max_size=5), TOLERANCES)
def test_the_verdict_is_that_of_trying_every_pairing(nudged, tolerance):
    trusted = [row for row, _, _ in nudged]
    observed = [(key, x + dx, y + dy) for (key, x, y), dx, dy in reversed(nudged)]

    def fits(one, other):
        return one[0] == other[0] and all(
            tolerance.allows(Decimal(one[n]), Decimal(other[n])) for n in (1, 2)
        )

    possible = any(all(map(fits, order, trusted)) for order in permutations(observed))
    difference = compare_tables(Table.of("kxy", observed), Table.of("kxy", trusted), TableRules(tolerance))
    assert difference.outcome == ("same" if possible else "wrong_rows")
    assert possible != bool(difference.missing_count + difference.extra_count + difference.differing_count)


def test_columns_with_the_same_values_are_told_apart_by_their_rows():
    trusted = Table.of(["a", "b", "c"], [[1, 2, "x"], [2, 3, "y"], [3, 1, "z"]])
    observed = Table.of(["p", "q", "r"], [[2, 1, "x"], [3, 2, "y"], [1, 3, "z"]])
    assert compare_tables(observed, trusted, TableRules(Tolerance())).outcome == "same"
