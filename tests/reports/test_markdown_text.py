import pytest
from markdown_it import MarkdownIt

from evalrepo.reports.text import escape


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
    ],
)
def test_text_renders_as_it_was_typed(text):
    _, inline, _ = MarkdownIt().enable("strikethrough").parse(escape(text))
    assert [(each.type, each.content.replace("\u2060", "")) for each in inline.children] == [("text", text)]


@pytest.mark.parametrize(
    "live", ["@everyone", "#12", "!12", "GH-12", "https://a.example", "www.a.example", ":tada:", "\n"]
)
def test_a_host_finds_nothing_to_act_on(live):
    assert live not in escape(f"see {live} now").replace("\\", "")
