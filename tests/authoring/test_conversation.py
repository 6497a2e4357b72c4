from tests.terminal import Terminal

FIRST = [
    ("ask the agent?", "What was net revenue last month?"),
    ("come from?", ""),
    ("Which metric?", "net_revenue"),
]


def test_a_new_evaluation_by_conversation(quick_demo):
    terminal = Terminal(quick_demo, "new", "board")
    terminal.talk(
        *FIRST,
        ("First day", "soon"),
        ("Last day", ""),
        ("A filter", ""),
        ("Tolerance", ""),
        ("Try again?", "y"),
    )
    terminal.talk(
        *FIRST[1:],
        ("First day", "2026-02-01"),
        ("Last day", "2026-02-28"),
        ("A filter", "region=EMEA"),
        ("A filter", ""),
        ("Tolerance", ""),
    )
    terminal.wait_for("The trusted answer is 7620.25")
    terminal.talk(
        ("moves with the calendar", "What was net revenue in EMEA in February 2026?"), ("Keep it?", "y")
    )
    assert not (quick_demo.root / "evaluations/board.yaml").exists()
    terminal.talk(("Another question?", "n"))
    assert terminal.end() == 0
    quick_demo.ok("run", "board")


def test_a_conversation_takes_a_list_and_a_name(project):
    terminal = Terminal(project, "new", "board")
    terminal.talk(("ask the agent?", "What sold in 2026?"), ("come from?", "list"))
    terminal.talk(("A member", "tea"), ("A member", "rum"), ("A member", ""), ("order count?", "y"))
    terminal.talk(("give instead", ""), ("Keep it?", "y"), ("Another question?", "y"))
    terminal.talk(("ask the agent?", "Which led in 2026?"), ("come from?", "value"), ("The value", "UK"))
    terminal.talk(("Tolerance", ""), ("right too", "GB"), ("right too", ""))
    terminal.talk(
        ("give instead", "Peru"), ("give instead", ""), ("Keep it?", "y"), ("Another question?", "n")
    )
    assert terminal.end() == 0
    assert [each["expect"] for each in project.ok("list", "board", "--json").json["questions"]] == [
        {"value": [["tea"], ["rum"]], "type": "list", "ordered": True},
        {"value": "UK", "tolerance": "0", "also": ["GB"], "among": ["Peru"]},
    ]


def test_an_interrupted_conversation_writes_nothing(quick_demo):
    terminal = Terminal(quick_demo, "new", "board")
    terminal.talk(*FIRST)
    terminal.wait_for("First day of the period, such as 2026-01-31 (Enter for none): ")
    terminal.interrupt()
    assert (terminal.end(), quick_demo.git("status", "--porcelain")) == (2, "")


def test_new_refuses_a_taken_id_and_needs_a_terminal(project):
    project.questions(a=1)
    project.commit()
    project.questions(a=2)
    before = project.state()
    for name, words in (("Sales", "already"), ("other", "no terminal")):
        done = project("new", name)
        assert (done.code, words in done.err, project.state()) == (2, True, before)


def test_review_walks_through_the_pending_questions(project):
    project.questions(a="1\nstatus: pending", b=2, c="3\nstatus: pending", d="4\nstatus: pending")
    terminal = Terminal(project, "review", "sales")
    terminal.talk(("1 of 3", "g"), ("2 of 3", "r"), ("3 of 3", "q"))
    assert terminal.end() == 0
    assert [each["status"] for each in project.ok("list", "sales", "--json").json["questions"]] == [
        "golden",
        "approved",
        "rejected",
        "pending",
    ]


def test_a_promoted_answer_is_edited_and_approved(project):
    project.questions(a="{value: 1, tolerance: 10%}")
    project.answers(a="It was 1.05.")
    project.ok("run")
    assert project.ok("promote", "latest", "sales/a", "--json").json["written"] is False
    terminal = Terminal(project, "promote", "latest", "sales/a", VISUAL="sed -i s/10%/2%/")
    terminal.talk(("drop it?", "edit"), ("drop it?", "approve"))
    assert terminal.end() == 0
    (question,) = project.ok("list", "promoted", "--json").json["questions"]
    assert (question["status"], question["expect"]["value"], question["tolerance"]) == (
        "approved",
        "1.05",
        "2%",
    )
