import json
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from evalrepo.reports.markdown import run_markdown
from evalrepo.runs.report import read_report

HOSTILE = "6 <script>alert(1)</script> @everyone [x](http://a.example) ![i](x) | `\n::error::x\n/close\n# Big"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def reports(project):
    project.questions(a="5\ntags: ['<b>']", b=5)
    project.answers(a=5, b=5)
    project.ok("run")
    project.answers(
        a={"answer": HOSTILE, "value": 6, "url": "javascript:alert(1)"},
        b={"answer": "7", "url": "https://example.com/c?a=<1>"},
    )
    assert project("run", "--baseline", "latest", "--report-dir", "reports").code == 1
    (folder,) = (project.root / "reports").iterdir()
    return folder


def test_each_run_gets_a_new_folder_that_git_ignores(quick_demo):
    for _ in range(2):
        quick_demo.ok("run", "--question", "january-net-revenue", "--report-dir", "reports")
    quick_demo.ok("runs", "show", "latest", "--report-dir", "reports")
    folders = list((quick_demo.root / "reports").iterdir())
    assert [sorted(path.name for path in each.iterdir()) for each in folders] == [
        ["report.html", "report.json", "report.md"]
    ] * 3
    assert len({json.loads((each / "report.json").read_bytes())["run"]["id"] for each in folders}) == 2
    assert quick_demo.git("status", "--porcelain") == ""


def test_an_answer_stays_text_in_html_and_nothing_is_loaded(reports):
    page = Page((reports / "report.html").read_text("utf-8"))
    assert not page.tags & {"script", "img", "link", "b"}
    assert page.addresses == ["https://example.com/c?a=<1>"]
    assert HOSTILE in page.text
    assert "2 regressions" in page.text


def test_an_answer_stays_text_in_markdown(reports):
    text = (reports / "report.md").read_text("utf-8")
    page = Page(MarkdownIt().enable("table").render(text))
    assert not page.tags & {"script", "img", "h1", "b"}
    assert page.addresses == ["https://example.com/c?a=%3C1%3E"]
    assert page.text.count("@everyone") == text.count(" `@everyone` ") > 0
    assert "6 <script>alert(1)</script> @everyone [x](http://a.example) ![i](x) | `" in page.text
    assert "\u2060" not in text
    assert not any(line.lstrip().startswith(("::", "/")) for line in text.splitlines())
    assert text.index("REGRESSION") < text.index("Needs attention")


@pytest.mark.parametrize("limit", [200, 700, 1500])
def test_markdown_keeps_to_a_limit_and_keeps_the_verdict(reports, limit):
    text = run_markdown(read_report(reports / "report.json"), limit)
    assert len(text.encode()) <= limit
    assert text.startswith("## evalrepo: Gate failed")
    assert "cut short" in text
