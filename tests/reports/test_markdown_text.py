import pytest
from markdown_it import MarkdownIt

from evalrepo.reports.markdown import blocks_markdown
from evalrepo.reports.text import Note, escape


@pytest.mark.parametrize(
    "text",
    [
        "a | b",
        "<img src=x> &amp;",
        "[a](http://b) ![c](d)",
        "**a** _b_ `c` ~~d~~ \\",
        "# a",
        "- a",
        "1. a",
        "> a",
        "``a` `b | c` \\| <`d`",
        "---",
    ],
)
def test_text_renders_as_it_was_typed(text):
    assert {each.type for each in rendered(text)} <= {"text", "code_inline"}
    assert "".join(each.content for each in rendered(text)) == text


def rendered(text):
    _, inline, _ = MarkdownIt().enable("strikethrough").parse(escape(text))
    return inline.children


@pytest.mark.parametrize(
    "live", ["@everyone", "#12", "!12", "GH-12", "https://a.example", "www.a.example", ":tada:", "\n"]
)
def test_a_host_finds_nothing_to_act_on(live):
    assert not [
        each for each in rendered(f"see {live} now") if each.type != "code_inline" and live in each.content
    ]


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("sales/net_revenue (3 of 4). Up 5%!", "sales/net_revenue (3 of 4). Up 5%!"),
        ("-5 in 2025.", "-5 in 2025."),
        ("$1,200 for bu:finance", "`$1,200` for `bu:finance`"),
        ("52.0933014354067, 0.000000123456789012 and 1234.5678", "52.093301…, 0.000000123456… and 1234.5678"),
    ],
)
def test_a_report_can_be_searched_and_pasted(text, written):
    assert blocks_markdown([Note(text)]) == written
