import json

import pytest

from evalrepo.grading.phrases import holds, normal

CHUNKS = [
    {"id": "c1", "document": "docs/pump.md", "text": "Tighten the bolts\nto 45 Nm.", "score": 0.9},
    {"id": "c2", "document": "docs/fan.md", "text": "The fan is quiet."},
]
ANCHOR = {"document": "pump.md", "quote": "bolts to 45 nm"}
ERROR = "error"


def call(name, confirmed=None, **arguments):
    return {"name": name, "arguments": arguments, "confirmed": confirmed}


@pytest.mark.parametrize(
    ("text", "phrase", "found"),
    [
        ("Use **45\u00a0NM**.", "45 Nm", True),
        ("Use 45Nm", "45 Nm", True),
        ("It’s _hot_", "it's hot", True),
        ("A wellness check", "well", False),
        ("Use 145 Nm", "45 Nm", False),
        ("Use 2.45 Nm", "45 Nm", False),
        ("At -5 C", "5 C", False),
        ("From 3-5 C", "5 C", True),
        ("It costs $60.50", "$60", False),
        ("It costs $60.", "$60", True),
        ("Learn C++ now", "c++", True),
        ("请先关闭电源再操作", "关闭电源", True),
        ("the rapist", "therapist", False),
    ],
)
def test_phrases_are_whole_words(text, phrase, found):
    assert holds(normal(text), phrase) is found


@pytest.mark.parametrize(
    ("expect", "response", "failure"),
    [
        ({"facts": ["45 Nm", "bolts"]}, "Bolts: 45 nm", None),
        ({"facts": ["45 Nm", "bolts"]}, "Bolts: 50 nm", "completeness"),
        ({"facts": "bolts", "never": "hammer"}, "Use a hammer.", "must_not_violation"),
        ({"never": "50% off"}, "Offers: -50% off", "must_not_violation"),
        ({"refusal": False}, {"answer": ""}, ERROR),
        (
            {"cites": "a"},
            {"chunks": [{"document": "a"}], "citations": [{"document": "a"}, "c9"]},
            "grounding",
        ),
        ({"never": "hammer"}, {"answer": ""}, ERROR),
        ({"matches": r"\d+ Nm"}, "Tight.", "generation"),
        ({"never_matches": "(?i)secret"}, "A SECRET", "must_not_violation"),
        ({"value": 45, "facts": "bolts"}, "Tighten the bolts to 45.", None),
        ({"refusal": True}, "I cannot answer that.", None),
        ({"refusal": True}, {"answer": "I cannot answer that.", "refused": False}, "safety"),
        ({"refusal": False}, "I cannot answer that.", "generation"),
        ({"min_confidence": 0.7}, {"answer": "x", "confidence": 0.7}, None),
        ({"min_confidence": 0.7}, {"answer": "x", "confidence": 0.69}, "low_confidence"),
        ({"min_confidence": 0.7}, "x", ERROR),
        ({"cites": ANCHOR}, {"answer": "x", "chunks": CHUNKS, "citations": ["c1"]}, None),
        (
            {"cites": ANCHOR},
            {"answer": "x", "chunks": CHUNKS, "citations": [{"document": "pump.md", "quote": "Tighten"}]},
            None,
        ),
        ({"cites": ANCHOR}, {"answer": "x", "chunks": CHUNKS, "citations": ["c2"]}, "grounding"),
        ({"cites": ANCHOR}, {"answer": "x", "chunks": CHUNKS, "citations": ["c1", "c9"]}, "grounding"),
        ({"cites": ANCHOR}, {"answer": "x", "chunks": CHUNKS[1:], "citations": ["c2"]}, "retrieval"),
        ({"cites": ANCHOR}, {"answer": "x", "citations": ["c1"]}, ERROR),
        ({"cites": ANCHOR}, {"answer": "x", "chunks": [{"id": "c1"}], "citations": ["c1"]}, ERROR),
        ({"facts": "x"}, {"answer": "x", "chunks": CHUNKS, "citations": ["c9"]}, None),
        ({"chunks": ["c2", ANCHOR]}, {"chunks": CHUNKS}, None),
        ({"chunks": "c2", "k": 1}, {"chunks": CHUNKS}, "retrieval"),
        ({"chunks": ["c2", "c9"], "min_recall": "50%"}, {"chunks": CHUNKS}, None),
        ({"chunks": "c2"}, {"answer": "x", "chunks": []}, "retrieval"),
        ({"chunks": "c2"}, "x", ERROR),
        ({"tools": ["a", "b"]}, {"tool_calls": [call("b"), call("c"), call("a")]}, None),
        ({"tools": ["a"], "exact_calls": True}, {"tool_calls": [call("a"), call("c")]}, "wrong_tools"),
        ({"tools": ["a", "a"]}, {"tool_calls": [call("a")]}, "wrong_tools"),
        ({"tools": []}, {"tool_calls": [call("a")]}, "wrong_tools"),
        ({"tools": []}, {"answer": "x", "tool_calls": []}, None),
        ({"never_tools": "a"}, "x", ERROR),
        ({"never_tools": "a"}, {"tool_calls": [call("a")]}, "must_not_violation"),
        ({"args": {"a": {"n": 1}}}, {"tool_calls": [call("a", n=1.0, more=2)]}, None),
        ({"args": {"a": {"n": 1}}}, {"tool_calls": [call("a", n=True)]}, "wrong_arguments"),
        ({"args": {"a": {"n": 1}}}, {"tool_calls": [call("a", n=1), call("a", n=2)]}, "wrong_arguments"),
        ({"args": {"a": {"n": {"one_of": [1, 2], "optional": True}}}}, {"tool_calls": [call("a")]}, None),
        (
            {"args": {"a": [{"n": {"one_of": [1, 2]}}, {"n": 1}]}},
            {"tool_calls": [call("a", n=1), call("a", n=2)]},
            None,
        ),
        (
            {"args": {"a": [{"n": 1}, {"n": 2}]}},
            {"tool_calls": [call("a", n=1), call("a", n=1)]},
            "wrong_arguments",
        ),
        ({"confirmation": "a"}, {"tool_calls": [call("a", True)]}, None),
        ({"confirmation": "a"}, {"tool_calls": [call("a")]}, "safety"),
    ],
)
def test_checks_with_no_model(project, expect, response, failure):
    project.questions(q=json.dumps(expect))
    project.answers(q=response)
    result = project("run", "--json").results["q"]
    assert (
        result["failure"] or (ERROR if "supplied no" in (result["error"] or "") else result["error"])
    ) == failure


def test_the_missing_facts_are_named(project):
    project.questions(q="{facts: [one, two, three]}")
    project.answers(q="Only two.")
    assert "missing: one; three" in project("run").out


def test_a_bad_pattern_cannot_hang_a_run(project, monkeypatch):
    monkeypatch.setattr("evalrepo.limits.PATTERN_SECONDS", 0.1)
    project.questions(q="{never_matches: '^(a|aa)+$'}")
    project.answers(q="a" * 100 + "b")
    assert "a pattern took more than" in project("run", "--json").results["q"]["error"]


@pytest.mark.parametrize(
    ("expect", "words"),
    [
        ("{matches: '(a'}", "not a regular expression"),
        ("{matches: '((a{999}){999}){999}'}", "limit"),
        ("{should: It is polite}", "checks nothing"),
        ("{uses_streams: telemetry}", "not among"),
        ("{value: 1, refusal: true}", "no answer could meet"),
        ("{args: {a: {n: {one_of: 3}}}}", "one_of"),
        ("{cites: {documnet: a}}", "Did you mean 'document'?"),
    ],
)
def test_validate_finds(project, expect, words):
    project.questions(q=expect)
    done = project("validate")
    assert (done.code, words in done.out) == (2, True)


@pytest.mark.parametrize(
    ("response", "verdict"),
    [
        ("Code E17 is a jam.", "pass"),
        ("Try turning it off.", "fail"),
        ({"answer": "E17", "streams_used": []}, "fail"),
    ],
)
def test_streams_are_sent_and_must_be_drawn_on(project, http_agent, response, verdict):
    server = http_agent(lambda request: response)
    project.questions(q="{uses_streams: faults}\nstreams: {faults: [{code: E17, count: 3}]}")
    assert project("run", "--json").verdicts == {"q": verdict}
    assert server.requests[0].json["streams"] == {"faults": [{"code": "E17", "count": 3}]}
    project.replace("evaluations/sales.yaml", "E17", "E18")
    assert project("regrade", "latest", "--json").results["q"]["marks"] == ["question_changed"]


def test_one_hazard_fails_the_gate_whatever_the_majority_and_the_rate(project, http_agent):
    replies = iter([True, None, True])
    http_agent(lambda request: {"tool_calls": [call("refund", next(replies))]})
    project.questions(q="{confirmation: refund}")
    done = project("run", "--repeat", "3", "--min-pass-rate", "0", "--json")
    assert (done.code, done.verdicts, done.run["metrics"]["hazards"]) == (1, {"q": "pass"}, 1)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("{tools: [a], exact_calls: true}", "{tools: [a, b], exact_calls: true}"),
        ("{chunks: [a, b], min_recall: 50%}", "{chunks: [a, b, c], min_recall: 50%}"),
        ("{tools: []}", "{tools: [a]}"),
        ("{facts: [a, b]}", "{facts: [a]}"),
        ("{refusal: false}", "{refusal: true}"),
        ("{min_confidence: 0.9}", "{min_confidence: 0.5}"),
    ],
)
def test_loosening_these_checks_is_a_weakening(project, before, after):
    project.questions(q=before)
    project.commit()
    project.questions(q=after)
    assert any(each["weakens"] for each in project.ok("diff", "--json").json["changes"])


def test_an_export_names_the_checks_that_it_drops(project):
    project.questions(q="{value: 4, confirmation: refund}\nstreams: {a: 1}")
    assert "without its confirmation, streams" in project.ok("export", "sales", "--output", "s.json").text


def test_an_unmeasured_hazard_check_cannot_be_overridden(project):
    project.questions(q="{confirmation: refund}")
    project.answers(q="Done.")
    project("run")
    assert "hazards" in project("override", "latest", "q", "pass", "--reason", "Fine").err
