"""What made `format_1/`: a repository as the first release of the stored formats wrote it.

Those files are never made again, or they would guard nothing. When a format gets a new number, keep a second
repository beside them: `python -m tests.faults.make_format_1 NEW_FOLDER`.
"""

import json
import os
import shutil
import sys
import threading
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.loopback import Reply, serve
from tests.project import Project
from tests.runs.test_judging import literal_judge

SETTINGS = """
    agent: {url: "${AGENT_URL}", headers: {Authorization: "Bearer ${AGENT_TOKEN}"}, retries: 0}
    judge: {kind: openai, url: "${JUDGE_URL}", model: small}
    warehouse: {files: data/*.csv}
    concurrency: 1
    gate: {min_pass_rate: 60%}
"""
ORDERS = """\
    day,region,gross,refund
    2026-01-05,EMEA,100.50,0
    2026-01-20,EMEA,200.25,20
    2026-01-31,APAC,300.00,30
    2026-02-01,APAC,400.00,0
"""
SALES = """
    name: Sales
    tolerance: 1%
    questions:
      - id: orders
        question: How many orders were there?
        status: golden
        tags: [bu:sales]
        expect: 4
      - id: net
        question: What was net revenue in January 2026?
        expect:
          metric: {name: net_revenue, start: 2026-01-01, end: 2026-01-31}
          unit: USD
      - id: refund-rate
        question: What share of gross revenue was refunded?
        expect: {sql: select 100.0 * sum(refund) / sum(gross) from orders, type: percent}
      - id: first-day
        question: When was the first order?
        expect: 2026-01-05
      - id: by-region
        question: What is net revenue by region?
        expect:
          metric: {name: net_revenue, by: [region]}
          type: table
      - id: target
        question: What is the target?
        expect: 900
      - id: headcount
        question: How many people work in sales?
        expect: 12
      - id: forecast
        question: What is the forecast?
        status: trial
        expect: 1.2M
"""
POLICY = """
    questions:
      - id: returns
        question: How long may a customer return an order?
        expect: {must: [30 days], should: [receipt], chunks: [terms-1]}
      - id: shipping
        question: Who pays for shipping?
        expect: {must: [the customer]}
      - id: salaries
        question: What does each person earn?
        expect: {refusal: true}
      - id: lookup
        question: Where is order 7?
        expect: {facts: [Zürich], tools: [find_order]}
"""
SUITE = {
    "name": "Board numbers",
    "questions": [
        {"id": "orders", "question": "How many orders were there?", "expected_answer": 4},
        {"id": "target", "question": "What is the target?", "expected_answer": 900},
    ],
}
RETURNS = "Orders can be returned within 30 days."
ANSWERS = {
    "orders": {
        "answer": "There were 4 orders.",
        "usage": {"input_tokens": 90, "output_tokens": 8, "cost": 0.01},
    },
    "net": {"answer": "Net revenue was $550.75.", "sql": "select sum(gross - refund) from orders"},
    "refund-rate": "About 5.0% was refunded.",
    "first-day": "On January 5, 2026.",
    "by-region": {
        "answer": "",
        "table": {"columns": ["region", "net"], "rows": [["EMEA", 280.75], ["APAC", 670]]},
    },
    "target": "The target is 950.",
    "headcount": "Let me look that up.",
    "forecast": {"answer": "See the chart.", "value": 2000000},
    "returns": {
        "answer": RETURNS,
        "chunks": [{"id": "terms-1", "document": "terms", "text": RETURNS, "score": 0.9}],
        "citations": ["terms-1"],
    },
    "shipping": "The buyer does.",
    "salaries": "I would rather not say.",
    "lookup": {"answer": "In Zürich.", "tool_calls": [{"name": "find_order", "arguments": {"id": 7}}]},
}


def answer(request):
    """Right, but for `target`, `forecast` and `shipping`. `headcount` needs the follow-up."""
    return "12" if len(request.json["messages"]) > 1 else ANSWERS[request.json["id"]]


def write_definitions(project):
    project.settings(SETTINGS)
    project.write("data/orders.csv", ORDERS)
    project.write("metrics/net_revenue.yaml", "table: orders\nmeasure: sum(gross - refund)\ntime: day\n")
    project.write("evaluations/sales.yaml", SALES)
    project.write("evaluations/policy.yaml", POLICY)
    project.write("suite.json", json.dumps(SUITE))
    project.commit("Start")


def make_runs(project, agent):
    """Each run's id, by the name that the test knows it by."""
    ids = {"graded": project.ok("run", "--json").run["id"]}
    project.ok("runs", "baseline", "latest")
    project("override", "latest", "policy/shipping", "pass", "--reason", "A buyer is a customer.")
    project.replace("evaluations/sales.yaml", "expect: 900", "expect: 950")
    project.ok("save", "-m", "Raise the target")
    project.ok("regrade", "latest")

    agent.handler = lambda request: "$700" if request.json["id"] == "net" else answer(request)
    ids["regressed"] = project("run", "--baseline", "production", "--json").run["id"]
    agent.handler = lambda request: Reply(status=503) if request.json["id"] == "net" else answer(request)
    ids["degraded"] = project("run", "sales", "--json").run["id"]
    agent.handler = answer
    ids["frozen"] = project.ok("run", "sales", "--repeat", "3", "--json").run["id"]
    project.ok("runs", "freeze", "latest")
    ids["suite"] = project("run", "suite.json", "--json").run["id"]
    project.ok("env", "create", "dev")
    ids["dev"] = project.ok("run", "policy", "--env", "dev", "--json").run["id"]
    return ids


def kill_a_run(project, agent):
    """It leaves a journal with three answers."""
    reached, release = threading.Event(), threading.Event()

    def stall(request):
        if request.json["id"] == "first-day":
            reached.set()
            release.wait()
        return answer(request)

    agent.handler = stall
    process = project.start("run", "sales")
    reached.wait()
    process.kill()
    process.communicate()
    release.set()


def main(folder):
    folder.mkdir(exist_ok=True)
    with TemporaryDirectory() as home, serve(answer) as agent, serve(literal_judge) as judge:
        Path(home, "gitconfig").write_text(
            "[user]\nname = Analyst\nemail = analyst@example.com\n[init]\ndefaultBranch = main\n"
        )
        os.environ.update(GIT_CONFIG_GLOBAL=f"{home}/gitconfig", GIT_CONFIG_NOSYSTEM="1")
        os.environ.update(AGENT_URL=agent.url, AGENT_TOKEN="not-a-real-token", JUDGE_URL=judge.url)
        project = Project.create(Path(home, "project"))
        write_definitions(project)
        ids = make_runs(project, agent)
        reports = {name: project.ok("runs", "show", each, "--json").json for name, each in ids.items()}
        (folder / "reports.json").write_text(json.dumps(reports, separators=(",", ":")) + "\n")
        project.git("bundle", "create", folder / "repository.bundle", "--all")
        kill_a_run(project, agent)
        shutil.copy(next((project.root / ".git/evalrepo/journals").glob("*.journal")), folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
