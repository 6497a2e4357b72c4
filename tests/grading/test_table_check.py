import json
from itertools import permutations

import pytest

from tests.project import RECORDED

TEA = "select * from (values ('tea'), ('tea'), ('jam')) t(item)"
CHANNELS = "select * from (values (null, 4), (null, 4), ('web', 9)) t(channel, n)"
DAYS = "select * from (values (date '2026-03-01', 9.50), (date '2026-03-02', 10.00)) t(day, net)"
TIED = "select * from (values ('a', 2), ('b', 2), ('c', 1)) t(item, n) order by n desc"
REGIONS = [{"region": "EMEA", "net_revenue": "$1,200.50"}, {"region": "APAC", "net_revenue": 900}]
MARKDOWN = (
    "| Region | Net revenue |\n|---|--:|\n| **apac** | $900 |\n| EMEA | %s |\n| **Total** | 2,100.50 |\n"
)


def rows(*cells, columns):
    return {"answer": "", "table": {"columns": columns.split(), "rows": cells}}


@pytest.fixture
def graded(project):
    project.settings(RECORDED.replace("}", ", run_sql: true}") + "warehouse: {url: 'duckdb:///:memory:'}\n")

    def run(expect, *responses, default_tolerance=False):
        expect = {"sql": expect} if isinstance(expect, str) else expect
        project.questions(**{f"q{n}": json.dumps(expect | {"type": "table"}) for n in range(len(responses))})
        if default_tolerance:
            questions = [
                {"id": f"q{n}", "question": f"What is q{n}?", "expect": expect | {"type": "table"}}
                for n in range(len(responses))
            ]
            project.write("evaluations/sales.yaml", json.dumps({"questions": questions}))
        project.answers(**{f"q{n}": each for n, each in enumerate(responses)})
        return list(project("run", "--json").results.values())

    return run


def failures(results):
    assert all(each["status"] == "ok" for each in results), results[0]["error"]
    return [each["failure"] for each in results]


def test_duplicates_count_and_order_only_when_asked(graded):
    answers = [
        rows(*([each] for each in items.split()), columns="item")
        for items in ("tea jam", "tea jam jam", "jam tea tea")
    ]
    assert failures(graded(TEA, *answers)) == ["wrong_rows", "wrong_rows", None]
    assert failures(graded({"sql": TEA, "ordered": True}, answers[2])) == ["wrong_order"]


def test_null_equals_null_and_nothing_else(graded):
    orders = [rows(*each, columns="channel n") for each in permutations([[None, 4], [None, 4], ["web", 9]])]
    others = [rows([other, 4], [other, 4], ["web", 9], columns="channel n") for other in (0, "")]
    written = "channel | n\n--|--\nNULL | 4\n— | 4\nweb | 9"
    assert failures(graded(CHANNELS, *orders, written, *others)) == [None] * 7 + ["wrong_rows"] * 2


def test_cells_are_compared_by_value(graded):
    typed = rows(["2026-03-02", 10], ["2026-03-01T00:00:00Z", 9.5], columns="day net")
    written = "| day | net |\n|-|-|\n| March 1, 2026 | $9.50 |\n| 2 Mar 2026 | 10 |"
    assert failures(graded(DAYS, typed, written, {"answer": "", "sql": DAYS})) == [None] * 3


def test_rows_tied_in_the_sort_may_swap(graded):
    cells = {"a": ["a", 2], "b": ["b", 2], "c": ["c", 1]}
    answers = [rows(*map(cells.get, order), columns="item n") for order in ("abc", "bac", "acb")]
    assert failures(graded({"sql": TIED, "ordered": True}, *answers)) == [None, None, "wrong_order"]


def test_rows_stay_whole_and_columns_match_by_name_or_content(graded):
    results = graded(
        {"value": REGIONS},
        rows([900, "x", "APAC"], [1200.5, "y", "EMEA"], columns="a note b"),
        rows(["APAC", 1200.5], ["EMEA", 900], columns="region net_revenue"),
        rows(["APAC", 1, 900], ["EMEA", 2, 1200.5], columns="region net_revenue other"),
        rows(["APAC"], ["EMEA"], columns="region"),
    )
    assert failures(results) == [None, "wrong_rows", "wrong_rows", "missing_column"]
    assert results[0]["checks"][0]["table"]["extra_columns"] == ["note"]


def test_a_markdown_table(graded):
    answers = (
        MARKDOWN % "$1.2K",
        MARKDOWN % "€1,200.50",
        MARKDOWN % "1,300",
        MARKDOWN % 1 + "\n" + MARKDOWN % 2,
        "Lots.",
    )
    expect = {"value": REGIONS, "tolerance": "1%", "unit": "USD"}
    assert failures(graded(expect, *answers)) == [None, "wrong_rows", "wrong_rows", "ambiguous", "no_value"]


@pytest.mark.parametrize(
    ("name", "keys", "failure"),
    [
        ("year", {}, "wrong_rows"),
        ("customerId", {}, "wrong_rows"),
        ("paid", {}, None),
        ("paid", {"keys": ["paid"]}, "wrong_rows"),
    ],
)
def test_keys_are_exact(graded, name, keys, failure):
    expect = {"value": [{name: 2025}], "tolerance": "3%"} | keys
    assert failures(graded(expect, rows([2026], columns=name))) == [failure]


def test_expecting_no_rows(graded):
    answers = (rows(columns="a"), rows([1], columns="a"), "There were 0.", "I cannot answer that.")
    assert failures(graded({"value": []}, *answers)) == [None, "wrong_rows", None, "no_value"]


def test_an_unknown_key_is_an_error(graded):
    assert "Did you mean 'item'?" in graded({"sql": TEA, "keys": ["itme"]}, "x")[0]["error"]


def test_the_rows_that_differ_are_shown(graded, project):
    graded({"value": [["tea", 1], ["jam", 2]]}, rows(["tea", 5], ["oil", 2], columns="item n"))
    out = " ".join(project("runs", "show", "latest").out.split())
    assert "Missing row jam | 2 Extra row oil | 2 Differs tea | 5, expected tea | 1" in out


def test_markdown_as_agents_write_it(graded):
    table = "| item | n |\n|---|---|\n| tea | 1 |\n| jam | 2 |\n"
    right = [
        f"```\n{table}```",
        "".join(f"> {line}\r\n" for line in table.splitlines()),
        table.replace("|---|---|", "|---|").replace("tea", "[tea](https://example.com/tea)"),
        table + "|---|---|\n| Total | 3 |",
        "I don't have access to the data for March.\n\n" + table,
        table + "\n| Source | Note |\n|-|-|\n| orders | daily |",
    ]
    wrong = [
        table.replace("| jam | 2 |", "| ... | ... |"),
        table.replace("| 2 |", "| 2 | 3 |"),
        table.replace(" 2 |", ""),
    ]
    expect = {"value": [{"item": "tea", "n": 1}, {"item": "jam", "n": 2}]}
    assert failures(graded(expect, *right, *wrong)) == [None] * len(right) + ["wrong_rows"] * len(wrong)


def test_a_table_is_explained(graded):
    answers = ([["a", 2], ["z", 1]], [["a", 2000], ["b", 2000]])
    results = graded(TIED + " limit 2", *(rows(*each, columns="item n") for each in answers))
    assert failures(results) == ["wrong_rows"] * 2
    other, scaled = (each["explanations"] for each in results)
    assert (other, scaled) == ([], ["n, in the rows shown: it is too large by a factor of 1,000."])


def written(header, *lines):
    return "\n".join(f"| {line} |" for line in (header, "---|---", *lines))


YEARS = "select sum(r) r, y from (values (2024, 1000), (2025, 1010)) t(y, r) group by 2"
COUNTS = "select 'tea' item, count(*) sold, sum(1) weight from range(1000)"
GROSS = [{"shop": "a", "gross_revenue": 1200, "net_revenue": 900}]
ONE = [{"shop": "a", "revenue": 1200}]
TWO = [*ONE, {"shop": "b", "revenue": 900}]


@pytest.mark.parametrize(
    ("expect", "right", "wrong"),
    [
        (
            {"sql": YEARS},
            rows([1001, 2024], [1010, 2025], columns="r y"),
            rows([1000, 2026], [1010, 2025], columns="r y"),
        ),
        (
            {"value": [{"shop": "a", "cohort": 202401, "spend": 100}]},
            rows(["a", 202401, 101], columns="shop cohort spend"),
            rows(["a", 202402, 100], columns="shop cohort spend"),
        ),
        (
            {"value": [{"till": 1001, "spend": 100}, {"till": 1002, "spend": 500}]},
            rows([1001, 101], [1002, 500], columns="till spend"),
            rows([1002, 100], [1001, 500], columns="till spend"),
        ),
        (
            {"sql": COUNTS},
            rows(["tea", 1000, 1001], columns="item sold weight"),
            rows(["tea", 1001, 1000], columns="item sold weight"),
        ),
        (
            {"sql": COUNTS, "tolerance": "1%"},
            rows(["tea", 1001, 1000], columns="item sold weight"),
            rows(["tea", 1020, 1000], columns="item sold weight"),
        ),
        ({"value": GROSS}, written("Shop|Net|Gross", "a|900|1200"), written("Shop|Gross|Net", "a|900|1200")),
        (
            {"value": ONE},
            written("Shop|Revenue (USD)|Cost (USD)", "a|1200|5"),
            written("Shop|Revenue (USD)|Cost (USD)", "a|5|1200"),
        ),
        (
            {"value": ONE},
            written("Shop|Target|Actual", "a|5|1200"),
            written("Shop|Target|Actual", "a|1200|5"),
        ),
        ({"value": ONE}, written("Shop|Revenue ($k)", "a|1.2"), written("Shop|Revenue ($M)", "a|1,200")),
        (
            {"value": ONE, "unit": "USD"},
            written("Shop|Revenue (USD)", "a|1200"),
            written("Shop|Revenue (EUR)", "a|1200"),
        ),
        (
            {"value": TWO},
            rows(["a", 1200], ["b", 900], ["Total", 2100], columns="shop revenue"),
            written("Shop|Revenue", "a|1,200", "b|900", "Total|99,999"),
        ),
        (
            {"value": [{"shop": "a", "score": 4}, {"shop": "b", "score": 5}]},
            written("Shop|Score", "a|4", "b|5", "Overall|4.4"),
            written("Shop|Score", "a|4", "b|5", "Overall|7"),
        ),
        (
            {"sql": "select ['a', 'b c'] tags, {'n': 1.50, 'day': date '2026-03-01'} about"},
            rows([["a", "b c"], {"day": "2026-03-01", "n": 1.5}], columns="tags about"),
            rows([["a", "b", "c"], {"day": "2026-03-01", "n": 1.5}], columns="tags about"),
        ),
        (
            {"sql": "select 1 id, ['a', 'b'] tags"},
            written("id|tags", "1|a, b"),
            written("id|tags", "1|[a]"),
        ),
    ],
)
def test_what_a_table_is_held_to(graded, expect, right, wrong):
    assert failures(graded(expect, right, wrong, default_tolerance=True)) == [None, "wrong_rows"]


def test_any_row_that_ties_at_the_limit_is_accepted(graded):
    sql = "select * from (values ('tea', 9), ('jam', 5), ('oil', 5), ('rye', 1)) t(item, n) order by n desc limit 2"
    cells = {"a": ["tea", 9], "b": ["jam", 5], "c": ["oil", 5], "d": ["rye", 1]}
    answers = [rows(*map(cells.get, each), columns="item n") for each in ("ab", "ac", "bc", "ad", "abc")]
    results = graded({"sql": sql, "ordered": True}, "- tea: 9\n- oil: 5", "- tea: 9\n- jam: 5", *answers)
    assert failures(results) == [None] * 4 + ["wrong_rows"] * 3


def test_a_summary_beside_right_rows_may_say_less_but_nothing_else(graded):
    table = rows(["tea", 1234], ["jam", 900], columns="shop revenue")
    summaries = ("Tea leads with $1,234.", "- tea: about $1.2K\n- jam: $900", "- tea: $900\n- jam: $1,234")
    expect = {"value": [{"shop": "tea", "revenue": 1234}, {"shop": "jam", "revenue": 900}], "tolerance": 0}
    results = graded(expect, *(table | {"answer": each} for each in summaries))
    assert failures(results) == [None, None, "wrong_rows"]
