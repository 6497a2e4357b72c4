import pytest

from evalrepo.answers.answer import Answer
from evalrepo.answers.tables.written import written_tables


@pytest.mark.parametrize(
    "text",
    [
        "| item | n |\n|-|-|\n| **green tea** | 1 |\n| jam | 2 |",
        "```\n| item | n |\n|-|-|\n| green tea | 1 |\n| jam | 2 |\n```",
        "+------+---+\n| item | n |\n+------+---+\n| green tea | 1 |\n| jam  | 2 |\n+------+---+",
        "```\n item | n\n------+---\n green tea | 1\n jam  | 2\n(2 rows)\n```",
        "┌──┬──┐\n│ item │ n │\n│ varchar │ int64 │\n├──┼──┤\n│ green tea │ 1 │\n│ jam │ 2 │\n└──┴──┘",
        "```\n        item  n\n0  green tea  1\n1        jam  2\n```",
        "```\n           n\nitem\ngreen tea  1\njam        2\n```",
        "item       n\n---------  --\ngreen tea  1\njam        2",
        '```csv\nitem,n\n"green tea",1\njam,2\n```',
        "item\tn\ngreen tea\t1\njam\t2",
        '```json\n{"rows": [{"item": "green tea", "n": 1}, {"item": "jam", "n": 2}]}\n```',
        '{"columns": ["item", "n"], "data": [["green tea", 1], ["jam", 2]]}',
        '{"item": "green tea", "n": 1}\n{"item": "jam", "n": 2}',
    ],
)
def test_each_form_gives_the_same_table(text):
    answer = f"Stock today:\n\n{text}\n\nThat is all, for now."
    [found] = written_tables(Answer(answer))
    assert (found.table.columns, found.table.rows) == (("item", "n"), (("green tea", "1"), ("jam", "2")))
    assert (answer[slice(*found.span)], found.caption) == (text, "Stock today:")


@pytest.mark.parametrize(
    "text",
    ["```sql\nselect a, b\nfrom t, u\n```", "Tea, 1.\nJam, 2.\nOil, 3.", "[1]", "[" * 5000, "---\n---"],
)
def test_other_text_is_no_table(text):
    assert written_tables(Answer(text)) == []
