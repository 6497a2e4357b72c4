import pytest

from evalrepo.grading.sql import query_facts


@pytest.mark.parametrize(
    ("sql", "columns", "counts", "grouped"),
    [
        ("select year(d), sum(r), count(*) from t group by 1", "y r n", {2}, {0}),
        ("select year(d) as y, count(distinct c)::int from t group by y", "y n", {1}, {0}),
        ("select t.a, b + 1, avg(r) from t group by a, b + 1", "a b r", set(), {0, 1}),
        ("select a, count(*) filter (where x) n, max(r) from t group by all", "a n r", {1}, {0}),
        ("select a, sum(r) from t group by rollup (a)", "a r", set(), {0}),
        ("with c as (select a, count(*) n from t group by a) select * from c", "a n", {1}, {0}),
        ("with c(k, m) as (select a, count(*) from t group by a) select m, c.k from c", "m k", {0}, {1}),
        ("select coalesce(n, 0) n, u.* from (select count(*) n from t) s, u", "n b c", {0}, set()),
        ("select sum(n), avg(n) from (select count(*) n from t group by a)", "s a", {0}, set()),
        ("select (select count(*) from t), count(*) / 7.0 from t", "n w", {0}, set()),
        ("select count(*) from t union all select sum(r) from t", "n", set(), set()),
        ("not sql (", "n", set(), set()),
    ],
)
def test_counts_and_groups(sql, columns, counts, grouped):
    facts = query_facts(sql, "duckdb", columns.split())
    assert (facts.counts, facts.grouped) == (counts, grouped)
