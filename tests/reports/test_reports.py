from xml.etree import ElementTree

import pytest

from evalrepo.reports.text import safe

HOSTILE = "It was 6. \x1b[2J \x1bc \x00 ]]> <& \ud83d [bold]\n::error::boom\n##[error]boom"


def test_a_failure_is_explained_first(project):
    project.questions(q="{value: $500, tolerance: 1%}", fine=1)
    project.answers(q={"answer": "In 2026 it was $1.2K.", "url": "https://example.com/c/1"}, fine=1)
    out = " ".join(project("run").out.split())
    assert out.startswith("Needs attention (1) FAIL sales/q wrong_value · evaluations/sales.yaml:3")
    for words in (
        "Question What is q?",
        "Expected $500",
        "Observed $1200",
        "Difference +700 (+140%)",
        "Tolerance 1%",
        "Read from “$1.2K”",
        "Conversation https://example.com/c/1",
        "1 of 2 passed (50%), 1 failed",
    ):
        assert words in out


def test_one_question_is_shown_with_its_conversation_and_both_queries(quick_demo):
    quick_demo.ok("run", "--question", "january-net-revenue")
    (result,) = quick_demo.ok("runs", "show", "latest", "--json").results.values()
    out = quick_demo.ok("runs", "show", "latest", "revenue/january-net-revenue").out
    response = result["attempts"][0]["exchanges"][0]["response"]
    for text in (
        result["question"],
        response["answer"],
        response["sql"],
        result["reference"]["result"]["sql"],
    ):
        assert all(line in out for line in text.splitlines())


def test_an_answer_stays_text_in_xml_and_the_terminal(project):
    project.questions(q=5, trial="5\nstatus: trial")
    project.answers(q=HOSTILE, trial=6)
    done = project("run", "--junit", "out.xml")
    tree = ElementTree.parse(project.root / "out.xml")
    assert (done.code, len(project.run_refs())) == (1, 1)
    assert [len(tree.findall(f".//{tag}")) for tag in ("failure", "error", "skipped")] == [1, 0, 1]
    assert "]]> <&" in tree.find(".//failure").text
    printed = done.text + project("runs", "show", "latest", "q").text
    assert not any(text in printed for text in ("\x1b", "\x00", "##["))
    assert not any(line.lstrip().startswith("::") for line in printed.splitlines())
    assert "[bold]" in printed


@pytest.mark.parametrize(
    ("text", "shown"), [("a\rb", "a\\rb"), ("a\r\nb", "a\nb"), (" ::x", " : :x"), ("a::b", "a::b")]
)
def test_safe_text(text, shown):
    assert safe(text) == shown


def test_output_holds_what_json_prints(project):
    project.questions(q=5)
    project.answers(q=5)
    assert project.ok("run", "--json", "--output", "r.json").out == project.read("r.json")


def test_a_run_that_cannot_start_replaces_an_earlier_green_report(project):
    project.questions(q=5)
    project.answers(q=5)
    project.ok("run", "--output", "r.json", "--junit", "r.xml")
    done = project("run", "--tag", "none", "--json", "--output", "r.json", "--junit", "r.xml")
    assert (list(done.json), done.out) == (["schema_version", "error"], project.read("r.json"))
    assert ElementTree.parse(project.root / "r.xml").getroot().get("errors") == "1"
    project.ok("run", "--output", "r.json")
    project("run", "--concurrency", "0", "--output", "r.json")
    assert '"error"' in project.read("r.json")


@pytest.mark.parametrize(
    "path",
    ["evaluations/sales.yaml", "evaluations", "evaluations/sales.yaml/r.json", ".git/HEAD", "--json", ""],
)
def test_a_bad_report_path_is_refused_before_the_run(project, http_agent, path):
    server = http_agent(lambda request: "5")
    project.questions(q=5)
    before = project.read("evaluations/sales.yaml")
    assert (project("run", "--output", path).code, server.requests) == (2, [])
    assert project.read("evaluations/sales.yaml") == before
