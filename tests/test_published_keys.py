"""Retrieval metrics and tool checks against other people's answer keys, which are kept outside the repository."""

import json
from pathlib import Path
from statistics import fmean

import pytest

from benchmarks.repository import read_lines

DATA = Path(__file__).parents[2] / "shared" / "data"

pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="the data sets are not in ../shared/data")


def run(project, cases, layer):
    """`cases` maps an id to an expectation and a response."""
    questions = [{"id": name, "question": "?", "expect": expect} for name, (expect, _) in cases.items()]
    project.write("evaluations/keys.yaml", json.dumps({"questions": questions}))
    project.answers(**{name: response for name, (_, response) in cases.items()})
    return project("run", "--layer", layer, "--json").results


def test_retrieval_metrics_equal_the_published_ones(project):
    cases, wanted = {}, {}
    for row in read_lines(DATA / "retrieval.jsonl"):
        relevant = set(row["relevant"])
        grades = row.get("grades") or dict.fromkeys(relevant, 1)
        golds = [
            {"id": name, "grade": grade, "required": name in relevant}
            for name, grade in grades.items()
            if grade > 0
        ]
        for published, value in (row.get("published") or row["published_mean"]).items():
            metric, _, k = published.partition("@")
            if metric in ("recall", "precision", "ndcg", "reciprocal_rank"):
                name = f"{row['id']}-{k or 'all'}"
                expect = {
                    "chunks": golds or [{"id": "none", "grade": 0, "required": False}],
                    "k": int(k or 100_000),
                }
                cases[name] = expect, {"answer": "", "chunks": [{"id": each} for each in row["ranked"]]}
                group = row["id"] if "published" in row else row["set"]
                wanted.setdefault((group, published, metric, value), []).append(name)
    results = run(project, cases, "retrieval")
    assert len(wanted) > 100
    for (group, published, metric, value), names in wanted.items():
        measured = fmean(results[name]["checks"][0]["scores"][metric] for name in names)
        assert measured == pytest.approx(value, abs=0.00006), (group, published)


def accepted(values, optional=False):
    return {"one_of": [inner(each) for each in values], "optional": optional}


def inner(value):
    """Inside an object, each field has its own list of accepted values."""
    if isinstance(value, dict):
        return {key: accepted(each) for key, each in value.items()}
    return [inner(each) for each in value] if isinstance(value, list) else value


def first(value):
    if isinstance(value, dict):
        return {key: first(each[0]) for key, each in value.items()}
    return [first(each) for each in value] if isinstance(value, list) else value


def test_the_tool_call_keys_pass_and_fail_once_changed(project):
    cases = {}
    for row in read_lines(DATA / "tool-calls.jsonl"):
        expect = {"tools": [each["name"] for each in row["calls"]], "args": {}, "exact_calls": True}
        for each in row["calls"]:
            spec = {
                name: accepted(values, name in each["optional"]) if values else {"optional": True}
                for name, values in each["arguments"].items()
            }
            expect["args"].setdefault(each["name"], []).append(spec)
        calls = [
            {
                "name": each["name"],
                "arguments": first({name: values for name, values in each["arguments"].items() if values}),
            }
            for each in reversed(row["calls"])
        ]
        variants = {"key": calls, "added": [*calls, {"name": "other"}]}
        if calls:
            one, *rest = calls
            variants |= {"dropped": rest, "renamed": [one | {"name": "other"}, *rest]}
            for number, name in enumerate(one["arguments"]):
                variants[f"changed{number}"] = [
                    one | {"arguments": one["arguments"] | {name: "something else"}},
                    *rest,
                ]
        cases |= {
            f"{row['id']}.{name}": (expect, {"answer": "", "tool_calls": each})
            for name, each in variants.items()
        }
    verdicts = {name: result["verdict"] for name, result in run(project, cases, "action").items()}
    assert verdicts == {name: "pass" if name.endswith(".key") else "fail" for name in cases}
    assert sum(name.endswith(".key") for name in cases) == 100
