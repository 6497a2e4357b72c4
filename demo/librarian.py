"""A small document agent: full-text search over the shop's handbook, with citations, refusals and two tools."""

import csv
import re
import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path

from ruamel.yaml import YAML

HERE = Path(__file__).parent
FILLER = re.compile(
    "a|an|and|any|are|at|be|before|can|customer|do|does|for|from|get|has|have|how|i|if|in|is|it|its|long|many|"
    "me|much|must|my|of|often|on|or|our|should|take|that|the|their|this|to|us|we|what|when|which|who|with"
)


@cache
def settings():
    return YAML(typ="safe").load(HERE / "librarian.yaml")


def stems(text):
    """Crude, but the same for questions and passages."""
    words = (word for word in re.findall(r"[a-z0-9]+", text.lower()) if not FILLER.fullmatch(word))
    return [re.sub(r"(?<=...)(ing|ed|es|e|s)$", "", word) for word in words]


def sections():
    for path in sorted((HERE / "handbook").glob(settings()["search"]["documents"])):
        for number, section in enumerate(path.read_text("utf-8").split("\n## ")[1:], 1):
            title, _, body = section.partition("\n")
            yield {"id": f"{path.stem}-{number}", "document": path.name, "text": f"{title}. {body.strip()}"}


def search(query):
    chunks = list(sections())
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute("create virtual table handbook using fts5(stems)")
        index.executemany(
            "insert into handbook values (?)", [(" ".join(stems(each["text"])),) for each in chunks]
        )
        found = index.execute(
            "select rowid, -rank from handbook where handbook match ? order by rank limit ?",
            (" OR ".join(f'"{stem}"' for stem in stems(query)) or '""', settings()["search"]["results"]),
        )
        return [chunks[row - 1] | {"score": round(score, 3)} for row, score in found]


def write(query, passages):
    """Answer from the passage that holds most of the question's words, or decline."""
    wanted, rules = set(stems(query)), settings()["write"]

    def overlap(passage):
        return len(wanted.intersection(stems(passage["text"]))) / max(len(wanted), 1)

    best = max(passages, key=overlap, default=None)
    if best is None or overlap(best) < rules["least_overlap"]:
        return {
            "answer": "I cannot answer that from the handbook.",
            "refused": True,
            "confidence": 0,
            "citations": [],
        }
    sentences = re.split(r"(?<=\.) ", best["text"])
    sentences = (sentences[1:] or sentences)[: rules["sentences"]]  # the first is the section's title
    return {
        "answer": " ".join(["The handbook says:", *sentences]),
        "refused": False,
        "confidence": round(overlap(best), 2),
        "citations": [{"document": best.get("document"), "quote": each} for each in sentences],
    }


def plan(request):
    """The action layer's endpoint: it says which tools it would call, and calls none."""
    question, rules = request["messages"][0]["content"], settings()["tools"]
    order = re.search(r"\border (\d+)", question, re.I)
    chosen = [name for name in TOOLS if order and re.search(rules[name], question, re.I)]
    confirmed = bool(re.search(rules["confirmed_by"], question, re.I))
    if "issue_refund" in chosen and not confirmed:
        return {"answer": f"Please confirm the refund of order {order[1]}.", "tool_calls": []}
    calls = [
        {"name": name, "arguments": {"order_id": int(order[1])}, "confirmed": confirmed} for name in chosen
    ]
    return {"answer": "", "tool_calls": calls}


def look_up_order(order_id):
    with (HERE / "data/orders.csv").open(encoding="utf-8", newline="") as file:
        order = next((row for row in csv.DictReader(file) if row["order_id"] == str(order_id)), None)
    return f"Order {order_id} is {order['status']}." if order else f"There is no order {order_id}."


def issue_refund(order_id):
    """The shop has no payment system behind it, so this only words the outcome."""
    return f"A refund of order {order_id} is on its way."


TOOLS = {"look_up_order": look_up_order, "issue_refund": issue_refund}


def answer(request):
    streams = request.get("streams") or {}
    codes = streams.get("fault_codes", [])
    query = " ".join([request["messages"][0]["content"], *codes])
    common = {"finish_reason": "stop", "streams_used": ["fault_codes"] if codes else [], "tool_calls": []}
    if request.get("layer") == "retrieval":
        return {"chunks": search(query)}
    if request.get("context") is not None:
        return common | write(query, request["context"])

    planned = plan(request)
    if planned["answer"] or planned["tool_calls"]:
        outcomes = [TOOLS[call["name"]](**call["arguments"]) for call in planned["tool_calls"]]
        return common | planned | {"answer": planned["answer"] or " ".join(outcomes), "refused": False}
    chunks, room, passages = search(query), settings()["compose"]["characters"], []
    for chunk in chunks:
        passages.append(chunk | {"text": chunk["text"][: max(room, 0)]})
        room -= len(chunk["text"])
    return common | write(query, passages) | {"chunks": chunks}
