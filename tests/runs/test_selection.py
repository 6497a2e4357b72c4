import pytest


@pytest.fixture
def shop(project):
    project.questions(a="1\ntags: [finance]", b="2\nstatus: trial\ntags: [ops]", c="3\nstatus: pending")
    project.questions("stock", d="4\nstatus: golden\ntags: [finance]")
    project.write("evaluations/old.yaml", "archived: true\nquestions: [{id: e, question: E, expect: 5}]\n")
    project.answers(a=1, b=2, c=3, d=4, e=5)
    return project


@pytest.mark.parametrize(
    ("arguments", "chosen"),
    [
        ((), "abd"),
        (("sales",), "ab"),
        (("sales", "evaluations/sales.yaml"), "ab"),
        (("old",), "e"),
        (("--archived",), "abde"),
        (("--tag", "finance"), "ad"),
        (("--tag", "finance", "--tag", "ops"), "abd"),
        (("--tag", "finance", "--status", "golden"), "d"),
        (("--question", "sales/a", "--question", "d"), "ad"),
    ],
)
def test_filters(shop, arguments, chosen):
    assert "".join(sorted(shop.ok("run", *arguments, "--json").results)) == chosen


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (
            ("--tag", "fnance"),
            "nothing was selected: no question has the tag 'fnance'. Did you mean 'finance'?",
        ),
        (("--tag", "ops", "--tag", "fnance"), "nothing was selected"),
        (("--tag", "ops", "--question", "a"), "nothing was selected"),
        (("--question", "c"), "1 pending"),
        (("--status", "pending"), "nothing was selected"),
        (("sale",), "Did you mean 'sales'?"),
        (("../sales",), "there is no evaluation"),
        (("--env", ""), "it is empty"),
        (("--resume", ""), "it is empty"),
        (("--timeout", "nan"), "finite number"),
        (("--no-such-flag",), "--no-such-flag"),
    ],
)
def test_selecting_nothing_is_never_green(shop, arguments, words):
    done = shop("run", *arguments, "--json")
    error = done.json["error"]
    assert (done.code, shop.run_refs()) == (2, [])
    assert words in f"{error['message']}. {error['fix']}"


def test_an_empty_folder_selects_nothing(project):
    done = project("run")
    assert done.code == 2
    assert "nothing was selected" in done.err


def test_pending_questions_alone_select_nothing(project):
    project.questions(a="1\nstatus: pending", b="2\nstatus: pending")
    done = project("run")
    assert (done.code, project.run_refs()) == (2, [])
    assert "nothing was selected" in done.err


def test_a_dry_run_asks_and_stores_nothing(project, http_agent):
    server = http_agent(lambda request: "1")
    project.questions(a=1, b=2)
    plan = project.ok("run", "--dry-run", "--repeat", "3", "--json").json["plan"]
    assert ([each["id"] for each in plan["questions"]], plan["attempts"]) == (["a", "b"], 6)
    assert (server.requests, project.run_refs()) == ([], [])
