"""A client that states the status it expects."""

import json
from typing import NamedTuple

SALES = """\
# Signed off by finance.
name: Sales
tolerance: 0
questions:
  - id: orders
    question: How many orders?
    tags: [volume]
    expect: 412  # from the board deck

  # Counted by hand.
  - id: refunds
    question: How many refunds?
    expect: 7
"""
QUESTIONS = "/evaluations/sales/questions"
ORDERS = f"{QUESTIONS}/orders"


class Event(NamedTuple):
    name: str
    id: str
    data: dict


class Api:
    def __init__(self, served):
        self.served = served

    def send(self, method, path, body=None, headers=None, **query):
        """`body` is data, or the very text to send."""
        text = body if isinstance(body, str | bytes | None) else json.dumps(body)
        headers = {"Content-Type": "application/json", **(headers or {})}
        return self.served.request(method, f"/api{path}", content=text, headers=headers, params=query)

    def __call__(self, code, method, path, body=None, /, **query):
        response = self.send(method, path, body, **query)
        assert response.status_code == code, response.text
        data = response.json()
        assert data["schema_version"] == 1
        assert ("error" in data) == (code >= 400)
        return data

    def get(self, path, /, **query):
        return self(200, "GET", path, **query)

    def refused(self, code, method, path, body=None, /, **query):
        """The error's words."""
        error = self(code, method, path, body, **query)["error"]
        return " ".join(f"{each['message']}. {each['fix']}" for each in (error, *error["problems"]))

    def events(self, run_id, last=None):
        headers = {"Last-Event-ID": last} if last else {}
        with self.served.stream("GET", f"/api/runs/{run_id}/events", headers=headers) as response:
            assert response.headers["content-type"].startswith("text/event-stream")
            fields = {}
            for line in response.iter_lines():
                if line:
                    fields.update([line.split(": ", 1)])
                elif "event" in fields:
                    yield Event(fields.pop("event"), fields["id"], json.loads(fields["data"]))

    def wait(self, run_id):
        *_, done = self.events(run_id)
        assert done.data == {"run": run_id, "error": None}
        return self.get(f"/runs/{run_id}")

    def run(self, body=None, **query):
        return self.wait(self(202, "POST", "/runs", body, **query)["run"]["id"])


def ids(items):
    return [each["id"] for each in items]


def verdicts(report):
    return {each["id"]: each["verdict"] for each in report["run"]["results"]}
