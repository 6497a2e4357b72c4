import pytest


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ("-7", "prompt"),
        ("7000", "prompt"),
        ({"answer": "3", "sql": "select sum(n) from signups"}, "generation"),
        ({"answer": "3", "sql": "select sum(n) from factories"}, "generation"),
    ],
)
def test_only_a_slip_of_sign_or_scale_is_called_one(project, answer, cause):
    project.write("orders.csv", "n\n7\n")
    project.settings("agent: {kind: recorded, path: answers.jsonl}\nwarehouse: {files: orders.csv}\n")
    project.questions(q="{sql: select sum(n) from orders}")
    project.answers(q=answer)
    assert project("run").code == 1
    [fix] = project.ok("diagnose", "latest", "--no-ask", "--json").json["fixes"]
    assert (fix["cause"], "scale and sign" in fix["advice"]) == (cause, cause == "prompt")


def test_a_column_can_slip_too(project):
    project.questions(q="{type: table, value: [{region: a, n: 7}, {region: b, n: 5}]}")
    project.answers(q={"table": {"columns": ["region", "n"], "rows": [["a", -7], ["b", -5]]}})
    assert project("run").code == 1
    [fix] = project.ok("diagnose", "latest", "--no-ask", "--json").json["fixes"]
    assert "scale and sign" in fix["advice"]
