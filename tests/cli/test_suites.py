import json

import pytest

from tests.project import Project

HELD = {
    "money": ('"$1,250.50"', "$1250.50"),
    "rate": ("12.5%", "12.5%"),
    "tiny": ("{value: 0.25, type: percent}", "0.25%"),
    "share": ("{value: 25%, type: ratio}", 0.25),
    "big": ("{value: 1.2, scale: millions, unit: EUR}", 1200000),
    "loss": ('"-$5"', "-$5"),
    "day": ("2026-01-31", "2026-01-31"),
    "long": ("12345678901234567891", "12345678901234567891"),
    "zero": ("{value: 0, tolerance: 100%}", 0),
}
LEFT_OUT = {
    "na": "N/A",
    "none": "None",
    "code": "{value: '0042', type: text}",
    "rows": "{value: [[1]], type: table}",
    "near": "{value: 5, tolerance: {absolute: 1}}",
    "loose": "{value: 5, tolerance: 200%}",
    "trial": "1\nstatus: trial",
    "pending": "{}\nstatus: pending",
}


@pytest.mark.parametrize("name", ["out/suite.json", "suite.yaml"])
def test_values_keep_their_meaning_out_and_in(project, name):
    project.questions(**{key: row[0] for key, row in HELD.items()}, **LEFT_OUT)
    told = project.ok("export", "sales", "--output", name, "--json").json
    assert [each["id"] for each in told["left_out"]] == [*LEFT_OUT]
    assert "cannot hold text" in told["left_out"][0]["reason"]
    assert any("millions" in note for note in told["notes"])

    project.ok("import", name, "--id", "back")
    project.ok("export", "back", "--output", "again.json")
    questions = json.loads(project.read("again.json"))["questions"]
    assert {each["id"]: each["expected_answer"] for each in questions} == {k: v[1] for k, v in HELD.items()}
    assert "    expect: 12.5%\n" in project.read("evaluations/back.yaml")

    project.answers(**{key: row[1] for key, row in HELD.items()} | {"zero": 3})
    for what, evaluation in ((name, "sales"), ("back", "back")):
        results = project("run", what, "--json").results
        assert [key for key, each in results.items() if each["verdict"] != "pass"] == ["zero"]
        assert results["zero"]["evaluation"] == evaluation


def test_queries_are_resolved_and_a_failing_one_stops_the_export(quick_demo):
    quick_demo.ok("export", "orders", "--output", "orders.yaml")
    assert "select" not in quick_demo.read("orders.yaml")
    quick_demo.ok("run", "orders.yaml")
    quick_demo.replace("evaluations/orders.yaml", "count(*) from orders", "count(*) from nowhere")
    assert quick_demo("export", "orders", "--output", "less.yaml").code == 2
    assert not (quick_demo.root / "less.yaml").exists()


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("export sales --output twins.yaml", "never overwrites"),
        ("export sales --output evaluations/new.yaml", "inside evaluations/"),
        ("export sales --output x/../Evaluations/deep/new.json", "inside evaluations/"),
        ("export sales --output new.txt", "known format"),
        ("export words --output new.json", "cannot hold text"),
        ("import twins.yaml --id SALES", "already an evaluation"),
        ("import twins.yaml --id ../new", "cannot be the name"),
        ("import twins.yaml --id new", "valid evaluation"),
    ],
)
def test_a_refusal_writes_nothing(project, arguments, said):
    project.questions(a=1)
    project.questions("words", a="web")
    twins = [{"id": each, "question": "How much?", "expected_answer": 1} for each in "aA"]
    project.write("twins.yaml", json.dumps({"name": "Twins", "questions": twins}))
    project.commit()
    done = project(*arguments.split())
    assert (done.code, project.git("status", "--porcelain")) == (2, "")
    assert said in done.err


def test_a_suite_is_validated_outside_a_repository(tmp_path):
    folder = Project(tmp_path)
    folder.write("suite.yaml", "name: A\nquestions: [{question: How much?, expected_answer: 0}]\n")
    assert folder.ok("validate", "suite.yaml", "--json").json["questions"] == 1
