"""What weakens each type of trusted answer, and how two changes to one are merged."""

import pytest

from evalrepo.changes.merge import merge_definition
from evalrepo.yamlfile.document import Document

FILE = "evaluations/sales.yaml"
COUNT, SUM = "sql: select count(*) from t", "sql: select sum(x) from t"
COUNTS = "sql: 'select k, count(*) as n from t group by k', type: table"
FIGURES = "sql: 'select sum(x) as net, count(*) as n from t', type: values"


def file(expect):
    return f"questions:\n  - id: a\n    question: What is it?\n    expect: {{{expect}}}\n".encode()


def reasons(project):
    return [each["weakens"] for each in project.ok("diff", "--json").json["changes"]]


@pytest.mark.parametrize(
    ("old", "new", "wanted"),
    [
        ("value: UK", "value: UK, also: [GB]", ["more names are accepted"]),
        ("value: UK, also: [GB]", "value: UK", [None]),
        ("value: UK, among: [a, b]", "value: UK, among: [b, a]", []),
        ("value: UK, among: [a, b]", "value: UK, among: [a]", ["the names to choose from changed"]),
        ("value: UK", "value: UK, among: [a]", ["the names to choose from changed"]),
        ("value: [a, b], ordered: true", "value: [a, b]", ["a check was removed"]),
        ("value: [a, b]", "value: [b, a], ordered: true", [None]),
        ("value: 2026-01-01", "value: 2026-01", ["the trusted value changed"]),
        ("value: 2026-01", "value: 2026-Q1", ["the trusted value changed"]),
        ("value: yes", "value: true", []),
        ("values: {a: 1, b: 2}", "values: {a: 1}", ["a figure was removed"]),
        ("values: {a: 1}", "values: {b: 2, a: {value: 1}}", [None]),
        ("values: {a: 1}", "values: {a: 2}", ["the trusted value changed"]),
        ("values: {a: 1}", "values: {a: {value: 1, tolerance: 9%}}", ["the tolerance is wider"]),
        ("values: {a: 1}", "facts: [a]", [None, "the figures changed"]),
        ("value: 5, type: count", "value: 5, type: count, tolerance: 3%", ["the tolerance is wider"]),
        ("value: 5, type: count", "value: 5, type: count, tolerance: 0", []),
        ("value: 5, type: count", "value: 5", ["the type changed", "the tolerance is wider"]),
        (COUNT, f"{COUNT}, tolerance: 1%", ["the tolerance is wider"]),
        (COUNTS, f"{COUNTS}, tolerance: 3%", ["the tolerance is wider"]),
        (FIGURES, f"{FIGURES}, tolerance: 3%", ["the tolerance is wider"]),
        (SUM, f"{SUM}, tolerance: 1%", [None]),
    ],
)
def test_what_weakens(project, old, new, wanted):
    project.write(FILE, file(old))
    project.commit()
    project.write(FILE, file(new))
    assert sorted(reasons(project), key=str) == sorted(wanted, key=str)


def test_a_default_for_the_file_weakens_a_metric_that_counts(project):
    project.write("metrics/orders.yaml", "table: t\nmeasure: count(*)\n")
    project.write(FILE, file("metric: {name: orders}"))
    project.commit()
    project.replace(FILE, "questions:", "tolerance: 3%\nquestions:")
    assert reasons(project) == ["the tolerance is wider"]


def test_a_figure_is_weakened_through_its_metric(project):
    project.write("metrics/net.yaml", "table: t\nmeasure: sum(x)\n")
    project.write(FILE, file("values: {a: {metric: {name: net}}}"))
    project.commit()
    project.replace("metrics/net.yaml", "(x)", "(y)")
    assert "the metric's definition changed" in reasons(project)


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "merged"),
    [
        ("value: UK", "value: UK, also: GB", "value: UK, also: [B]", "value: UK, also: [GB, B]"),
        ("sql: q, among: [a, b]", "sql: q, among: [b]", "sql: q, among: [a, b, c]", "sql: q, among: [b, c]"),
        ("values: {a: 1}", "values: {a: 2}", "values: {a: 1, b: 3}", "values: {a: 2, b: 3}"),
        (
            "values: {a: 1}",
            "values: {a: 2}",
            "values: {a: {value: 1, unit: EUR}}",
            "values: {a: {value: 2, unit: EUR}}",
        ),
        ("values: {a: 1}", "values: {a: 2}", "values: {a: 3}", None),
        ("values: {a: 1}", "values: {a: 2}", "values: {a: {value: 1, scale: millions}}", None),
    ],
)
def test_merging(base, ours, theirs, merged):
    done = merge_definition(file(base), file(ours), file(theirs), FILE)
    found, wanted = (
        each and Document.of(each, "").root.data for each in (done.data, merged and file(merged))
    )
    assert found == wanted
