"""JUnit XML: a test case for each question, and one for a gate that did not pass."""

from collections import defaultdict
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from evalrepo.grading.gate import UNMEASURED
from evalrepo.grading.results import Result
from evalrepo.reports.run_blocks import facts, headline, verdict_word
from evalrepo.reports.text import clip, visible
from evalrepo.runs.run import Run


def junit(run: Run) -> bytes:
    suites: dict[str, list[Element]] = defaultdict(list)
    for result in run.results:
        suites[result.case.evaluation].append(_case(result))
    gate = run.grading.gate
    kind = "error" if gate.exit_code == UNMEASURED else "failure"
    # A question that is red already tells the story; the gate gets a case only where none does, or in a suite.
    told = any(case.find(kind) is not None for cases in suites.values() for case in cases)
    if not gate.passed and (not told or run.kind == "submitted"):
        suites["(gate)"].append(_extra_case("gate", kind, "; ".join(gate.reasons)))
    return _document(f"evalrepo {run.header.id}", suites)


def junit_without_run(message: str) -> bytes:
    """A JUnit file with one error, so that an earlier run's file is not taken for this one's."""
    return _document("evalrepo", {"(gate)": [_extra_case("start", "error", message)]})


def _case(result: Result) -> Element:
    case, attempt = result.case, result.deciding_attempt
    seconds = sum(exchange.seconds for exchange in attempt.exchanges) if attempt else 0
    element = Element("testcase", classname=case.evaluation, name=case.key[1], time=f"{seconds:.3f}")
    if case.path:
        element.attrib |= {"file": visible(case.path), "line": str(case.line or 1)}
    if result.verdict != "pass":
        message = visible(clip(headline(result), 500))
        if not case.official:  # it never gates, so it must not turn a CI page red
            detail = SubElement(
                element, "skipped", message=f"{case.question.status}, {verdict_word(result)}: {message}"
            )
        else:
            kind = "failure" if result.verdict else "error"
            detail = SubElement(
                element, kind, message=message, type=result.grade.outcome.failure or verdict_word(result)
            )
        detail.text = visible("\n".join(f"{label}: {text}" for label, text in facts(result)))
    return element


def _extra_case(name: str, kind: str, message: str) -> Element:
    element = Element("testcase", classname="evalrepo", name=name, time="0")
    SubElement(element, kind, message=visible(clip(message, 500)), type=name).text = visible(message)
    return element


def _document(name: str, suites: dict[str, list[Element]]) -> bytes:
    root = Element("testsuites", _counts([case for cases in suites.values() for case in cases]), name=name)
    for suite, cases in suites.items():
        SubElement(root, "testsuite", _counts(cases), name=suite).extend(cases)
    indent(root)
    document: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return document + b"\n"


def _counts(cases: list[Element]) -> dict[str, str]:
    tags = {"failures": "failure", "errors": "error", "skipped": "skipped"}
    counts = {name: sum(case.find(tag) is not None for case in cases) for name, tag in tags.items()}
    return {name: str(count) for name, count in {"tests": len(cases), **counts}.items()}
