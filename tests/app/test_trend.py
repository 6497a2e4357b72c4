from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import pytest

import evalrepo
from evalrepo.app.project import Project
from evalrepo.runs.store.refs import RUNS
from tests.project import RECORDED

TODAY = datetime.now(UTC).date()


@pytest.fixture
def shop(project):
    project.write(".gitignore", "answers.jsonl\n")
    project.questions(a="{value: 1}\ntags: [money]", b="{value: 2}")
    project.commit()
    return project


def run(shop, *options, on=None, change=None, **answers):
    """Run with these answers. With `on` or `change`, the stored run is moved to that day, or changed."""
    shop.answers(**answers)
    run_id = shop("run", "--json", *options).run["id"]
    if on or change:
        store = Project(shop.root).store
        made = store.load(run_id)
        shop.git("update-ref", "-d", RUNS + run_id)
        if on:
            moved = f"{on.replace('-', '')}{run_id[8:]}"
            made = replace(
                made, header=replace(made.header, id=moved, started_at=on + made.header.started_at[10:])
            )
        store.add(change(made) if change else made)


def trend(shop, *options):
    return shop.ok("trend", "--json", *options).json


def rates(periods):
    return {each["start"]: each["pass_rate"] for each in periods}


def findings(shop, *options):
    found = trend(shop, *options)
    return {each["name"]: kind for kind in ("broke", "recovered", "flaky") for each in found[kind]}


def test_runs_are_grouped_by_day_week_and_tag(shop):
    run(shop, on="2025-03-02", a=1, b=2)
    run(shop, on="2025-03-03", a=9, b=2)
    run(shop, on="2025-03-09", a=9, b=9)
    assert rates(trend(shop)["periods"]) == {"2025-03-02": 100, "2025-03-03": 50, "2025-03-09": 0}
    weekly = trend(shop, "--by", "week")
    assert rates(weekly["periods"]) == {"2025-02-24": 100, "2025-03-03": 25}
    assert rates(weekly["tags"]["money"]) == {"2025-02-24": 100, "2025-03-03": 0}
    assert trend(shop, "--by", "week", "--tag", "money")["periods"] == weekly["tags"]["money"]
    assert findings(shop, "--since", "2025-03-09") == {"sales/b": "broke"}
    found = evalrepo.trend(root=shop.root, since=date(2025, 3, 3))
    assert [each.pass_rate for each in found.periods] == [50, 0]
    assert [(each.name, each.since.day) for each in found.broke] == [("sales/b", 9), ("sales/a", 3)]
    assert "money" in shop("trend", "--tag", "mony").err


def test_only_real_measurements_count(shop):
    shop.settings(RECORDED, "other")
    shop.commit()
    run(shop, a=1, b=2)
    run(shop, "--tag", "money", a=9)
    run(shop, "--target", "other", a=9, b=9)
    run(shop, neither=0)
    run(shop, a=9)
    run(
        shop, change=lambda made: replace(made, grading=replace(made.grading, status="interrupted")), a=9, b=9
    )
    shop.questions(a="{value: 5}")
    run(shop, a=9)
    found = trend(shop)
    assert (found["runs"], rates(found["periods"]), found["broke"]) == (1, {str(TODAY): 100}, [])
    assert found["left_out"] == {
        "filtered": 1,
        "other_target": 1,
        "outage": 2,
        "interrupted": 1,
        "uncommitted": 1,
    }
    assert "2 hit by an outage" in shop.ok("trend").out


def test_a_question_that_is_never_measured_is_no_outage(shop):
    run(shop, a=1)
    (period,) = trend(shop)["periods"]
    assert (period["pass_rate"], period["errors"]) == (100, 1)


@pytest.mark.parametrize(
    ("answers", "kind"),
    [
        ("99", None),
        ("19", "broke"),
        ("91", "recovered"),
        ("1991", "recovered"),
        ("191", "flaky"),
        ("19919", "flaky"),
        ("19199999", "broke"),
        ("1911111", None),
    ],
)
def test_a_question_is_named_by_its_record(shop, answers, kind):
    for answer in answers:
        run(shop, a=answer, b=2)
    assert findings(shop).get("sales/a") == kind


def test_a_failure_that_a_commit_mends_has_recovered(shop):
    for answer in "191":
        shop.commit()
        run(shop, a=answer, b=2)
    assert findings(shop) == {"sales/a": "recovered"}


@pytest.mark.parametrize("edit", [("value: 1", "value: 7"), ("What is a?", "What was a?")])
def test_a_changed_question_did_not_break(shop, edit):
    run(shop, a=1, b=2)
    shop.replace("evaluations/sales.yaml", *edit)
    shop.commit()
    run(shop, a=9, b=2)
    assert findings(shop) == {}


def test_a_regrade_or_an_override_is_no_new_measurement(shop):
    run(shop, a=1, b=2)
    run(shop, a=1, b=2)
    shop.replace("evaluations/sales.yaml", "value: 1", "value: 7")
    shop.commit()
    assert shop("regrade", "latest").code == 1
    assert shop("override", "latest", "sales/b", "fail", "--reason", "Wrong currency").code == 1
    found = trend(shop)
    assert (found["runs"], rates(found["periods"]), found["broke"]) == (2, {str(TODAY): 50}, [])


def test_an_unknown_cost_is_not_zero(shop):
    paid = {"answer": "1", "usage": {"cost": 0.1}}
    run(shop, on="2025-03-01", a=1, b=2)
    run(shop, on="2025-03-02", a=paid, b=2)
    run(shop, on="2025-03-03", a=paid, b={"answer": "2", "usage": {"cost": 0.2}})
    costs = [(each["cost"], each["cost_per_ask"]) for each in trend(shop)["periods"]]
    assert costs == [(None, None), (None, 0.1), (0.3, 0.15)]
    assert "| 2025-03-02 | 1 | 100% | 2 of 2 | 0 | unknown | 0.1 |" in shop.ok("trend", "--markdown").out


@pytest.mark.parametrize(("span", "days"), [("30d", 30), ("8w", 56), ("0d", 0)])
def test_a_span_goes_back_from_today(shop, span, days):
    assert trend(shop, "--since", span)["since"] == str(TODAY - timedelta(days=days))


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        ([], 0, "evalrepo sync --runs"),
        (["--html"], 0, "No run counts yet"),
        (["--since", "30"], 2, "30d or 8w"),
        (["--since", "2025-02-30"], 2, "30d or 8w"),
        (["--since", "99999999999w"], 2, "30d or 8w"),
        (["--env", "prod"], 2, "there is no environment"),
        (["--html", "--markdown"], 2, "only one of"),
    ],
)
def test_no_runs_or_bad_options_get_a_way_out(shop, options, code, words):
    done = shop("trend", *options)
    assert (done.code, words in done.text) == (code, True), done.text


def test_the_page_stands_alone_and_text_stays_text(shop):
    shop.replace("evaluations/sales.yaml", "What is a?", "Is <script>a</script> up?")
    shop.commit()
    run(shop, a=1, b=2)
    run(shop, a=9, b=2)
    page = shop.ok("trend", "--html").out
    assert "Is &lt;script&gt;a" in page
    assert f"Pass rate: 75% ({TODAY})" in page
    assert not [each for each in ("<script", "src=", "href=") if each in page]
