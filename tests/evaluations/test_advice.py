import pytest


def warnings(project, question, expect, top=""):
    text = f"questions:\n  - id: a\n    question: {question}\n    expect: {expect}\n{top}"
    project.write("evaluations/sales.yaml", text)
    return project.ok("validate", "--json").json["problems"]


@pytest.mark.parametrize(
    ("question", "expect", "top", "kind"),
    [
        ("How many orders came in?", "412", "", "a count"),
        ("Orders in May?", "{value: 412, type: count}", "", None),
        ("Orders in May?", "{sql: select count(*) from orders}", "", None),
        ("In which year did we open?", "2019", "", None),
        ("When did we open?", "2019", "", None),
        ("When did we open?", "2019-03-01", "", None),
        ("How many orders came in?", "{value: 412, tolerance: 0}", "", None),
        ("How many orders came in?", "{value: 412, tolerance: 3%}", "", None),
        ("How many orders came in?", "412", "tolerance: 3%", None),
        ("How many orders per day, on average?", "13.3", "", None),
        ("What was revenue?", "2019", "", None),
    ],
)
def test_only_a_count_that_still_gets_three_percent_is_warned_of(project, question, expect, top, kind):
    found = warnings(project, question, expect, top)
    assert [(each["severity"], each["line"], f"expects {kind}" in each["message"]) for each in found] == (
        [("warning", 2, True)] if kind else []
    )


@pytest.mark.parametrize(
    ("question", "expect", "lines"),
    [
        ("What was the total of order #12?", "5", [3]),
        ("What was the total of order # 12?", "5", [3]),
        ("What sold best?", "Blend #5", [4]),
        ("'What was the total of order #12?'", "5", []),
        ("What was the total?  # from the deck", "5  # checked", []),
    ],
)
def test_text_that_a_comment_cuts(project, question, expect, lines):
    found = warnings(project, question, expect)
    assert [each["line"] for each in found] == lines
    assert all("quote" in each["fix"] for each in found)
