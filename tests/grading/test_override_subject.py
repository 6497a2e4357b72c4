import pytest


@pytest.mark.parametrize(
    ("expect", "answer", "subject"),
    [
        ("{value: EMEA}", "APAC", "6c6e227faa8d0eb0a4479b72"),
        ("{value: 10, type: count}", "20", "8d60d882abb3f15cc385f36f"),
    ],
)
def test_an_override_keeps_the_subject_that_stored_ones_have(project, expect, answer, subject):
    project.settings("agent: {kind: recorded, path: answers.jsonl}\n")
    project.write("evaluations/sales.yaml", f"questions:\n  - {{id: q, question: Which, expect: {expect}}}\n")
    project.answers(q=answer)
    project("run")
    project.ok("override", "latest", "sales/q", "pass", "--reason", "Checked by hand")
    assert subject.encode() in project.stored_bytes()
