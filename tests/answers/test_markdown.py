import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalrepo.answers.answer import Answer
from evalrepo.answers.markdown import Code, Heading, ListItem, Paragraph, parse
from evalrepo.answers.tables.written import written_tables

ANSWER = """## Top *shops*

The best is **Nord**, by [far](https://x.test/a_(b) "why").
2. Nord
    - up `4%`
3) Süd
• West

> ```SQL
> select 1```
"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_blocks_are_plain_values_that_index_the_answer(line_end):
    answer = ANSWER.replace("\n", line_end)
    heading, paragraph, *items, code = blocks = parse(answer)
    assert list(map(type, blocks)) == [Heading, Paragraph, *[ListItem] * 4, Code]
    assert (heading.level, heading.text.plain) == (2, "Top shops")
    assert paragraph.text.plain == "The best is Nord, by far."
    assert [answer[start:end] for start, end in paragraph.text.bold] == ["Nord"]
    assert [(item.depth, item.number, answer[item.text.start : item.text.end]) for item in items] == [
        (0, 2, "Nord"),
        (1, None, "up `4%`"),
        (0, 3, "Süd"),
        (0, None, "West"),
    ]
    assert (code.language, answer[code.start : code.end].endswith("select 1```")) == ("sql", True)


@pytest.mark.parametrize(
    ("answer", "last"),
    [
        ("412.\n", "412."),
        ("1. Add them\n\n9310. That is all", "9310. That is all"),
        ("3. März 2025", "3. März 2025"),
        ("2*3*4 and net_sales_2", "2*3*4 and net_sales_2"),
        ("**Total:**$5", "Total:$5"),
        ("~~7~~ 8 \\* 2", "8 * 2"),
        (">500", ">500"),
        ("``` Sales were 5\n", "``` Sales were 5"),
        ("    5 orders\n", "5 orders"),
        ("```sql\nselect 1```\nIt is 5", "It is 5"),
        ("|a|\n|-|\n|1|\nThat is all", "That is all"),
    ],
)
def test_what_only_looks_like_markup_stays_text(answer, last):
    block = parse(answer)[-1]
    assert (type(block), block.text.plain) == (Paragraph, last)


def test_a_list_may_count_past_99():
    assert [item.number for item in parse("99. a\n100. b\n101. c")] == [99, 100, 101]


@pytest.mark.parametrize(
    ("answer", "row"),
    [
        ("Here:\n      a | b\n      - | -\n      **x** y | 1", ("x y", "1")),
        ("> |a|b|\n> |-|\n> |x\\|y|", ("x|y", "")),
        ("```markdown\n|a|b|\n|-|-|\n||1|2|\n```", ("", "1 | 2")),
        ("|a|b|\n|---||\n|x|1|", ("x", "1")),
        ("1. Rows:\n   |a|b|\n   |-|-|\n|x|1|", ("x", "1")),
    ],
)
def test_tables(answer, row):
    assert [(each.table.columns, each.table.rows) for each in written_tables(Answer(answer))] == [
        (("a", "b"), (row,))
    ]


def test_deep_nesting_hides_nothing_that_follows():
    assert parse("- " * 500 + "a\n\nIt is 5")[-1].text.plain == "It is 5"


@given(st.lists(st.sampled_from([*"*_`~[]\\\n a|#", "**", "~~", "](u)", "- ", "1. ", "```", "\r\n", "|-|"])))
def test_marks_stand_at_their_offsets(pieces):
    answer = "".join(pieces)
    signs = {"bold": "*_", "italic": "*_", "link": "[", "code": "`", "struck": "~", "escape": "\\"}
    for block in parse(answer):
        for text in [block.text] if hasattr(block, "text") else block.header:
            for mark in text.marks:
                assert text.start <= mark.start < mark.inner_start <= mark.inner_end <= mark.end <= text.end
                assert set(answer[mark.start : mark.inner_start]) <= set(signs[mark.kind])


def test_a_plain_line_loads_no_parser():
    code = (
        "import sys; from evalrepo.answers.numbers.reading import read_answer;"
        "from evalrepo.answers.values import Asked;"
        "print(read_answer('We had 412 orders (net_new).\\n', Asked('How many orders?', 'count')).outcome,"
        "'markdown_it' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["value", "False"]
