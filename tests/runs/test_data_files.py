import sqlite3
from contextlib import closing

import pytest

from tests.project import RECORDED

SUM = "{sql: select sum(n) from Orders}"


def start(project, warehouse="{files: data/*.csv}", expect=SUM):
    project.settings(f"{RECORDED}warehouse: {warehouse}\n")
    project.write("data/orders.csv", "n\n1\n2\n")
    project.write("data/unread.csv", "n\n1\n")
    project.write("metrics/total.yaml", "table: orders\nmeasure: sum(n)\n")
    project.questions(a=expect)
    project.answers(a=9)
    project.commit()
    project.git("switch", "-c", "env/x")


def weakened(project, *names):
    return [each["path"] for each in project("diff", "--json", *names).json["changes"] if each["weakens"]]


def test_editing_the_data_to_match_a_wrong_answer_needs_a_reason(project):
    start(project)
    project.write("data/orders.csv", "n\n1\n8\n")
    assert project("run", "--base", "main").code == 1
    project.commit()
    assert weakened(project, "x") == ["data/orders.csv"]
    assert project("env", "merge", "x", "--json").json["outcome"] == "weakened"
    project.commit("Explain\n\nAccept-Changes: restated")
    project.ok("run", "--base", "main")
    project.write("data/orders.csv", "n\n2\n7\n")
    assert project("run", "--base", "main").code == 1
    project.commit()
    assert project("env", "merge", "x").code == 1
    project.ok("env", "merge", "x", "--accept-changes", "again")


@pytest.mark.parametrize(
    ("warehouse", "expect", "weakens"),
    [
        ("{files: [./data/orders.csv, data/unread.csv]}", SUM, True),
        ("{files: '**/*.csv'}", "{metric: {name: total}}", True),
        ("{files: '${UNSET_FOLDER:-data}/*'}", f"{{values: {{x: {SUM}, y: {{value: 1}}}}}}", True),
        ("{files: linked/*.csv}", SUM, True),
        ("{files: data/orders.csv, setup: create temp view v as from orders}", "{sql: from v}", True),
        ("{url: 'duckdb://', setup: \"create table v as from 'data/orders.csv'\"}", "{sql: from v}", True),
        ("{files: data/*.csv}", f"{SUM}\nstatus: trial", False),
        ("{files: data/*.csv}", "3", False),
        ("{files: '*.csv'}", SUM, False),
    ],
)
def test_only_a_file_that_an_official_question_reads_weakens(project, warehouse, expect, weakens):
    (project.root / "linked").symlink_to("data")
    start(project, warehouse, expect)
    project.write("data/orders.csv", "n\n1\n2\n")  # touched, and the same
    assert weakened(project) == []
    project.write("data/orders.csv", "n\n9\n")
    project.write("data/unread.csv", "n\n9\n")
    assert weakened(project) == (["data/orders.csv"] if weakens else [])


def test_a_database_file_counts_whole(project):
    with closing(sqlite3.connect(project.root / "shop.db", isolation_level=None)) as database:
        database.execute("create table orders (n)")
        start(project, "{url: 'sqlite:///shop.db'}")
        database.execute("insert into orders values (9)")
    assert weakened(project) == ["shop.db"]
