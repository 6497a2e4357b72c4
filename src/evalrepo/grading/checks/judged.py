"""Checks that rest on the judge. Its judgments are evidence, so grading only looks them up."""

from collections.abc import Iterator

from evalrepo.evaluations.case import Case
from evalrepo.grading.checks.retrieval import chunks_of
from evalrepo.grading.evidence import Attempt, Judgment, JudgmentKind
from evalrepo.grading.results import Check, Unmeasured, unsupplied

Item = tuple[JudgmentKind, str]  # a claim has its words; groundedness and refusal have none


def refusal_needs_judge(case: Case, attempt: Attempt) -> bool:
    return case.expect.refusal is not None and attempt.exchanges[0].response.refused is None


def unjudged(case: Case, attempt: Attempt) -> list[Item]:
    """What a judge would still have to be asked about this answer."""
    expect = case.expect
    items: list[Item] = [("claim", claim) for claim in dict.fromkeys((*expect.must, *expect.should))]
    if _scores_groundedness(case) and _has_sources(case, attempt):
        items.append(("grounded", ""))
    if refusal_needs_judge(case, attempt):
        items.append(("refusal", ""))
    known = {(each.kind, each.claim) for each in attempt.judgments}
    return [item for item in items if item not in known]


def judgment_of(attempt: Attempt, kind: JudgmentKind, claim: str = "") -> Judgment | Unmeasured:
    found = next((each for each in attempt.judgments if (each.kind, each.claim) == (kind, claim)), None)
    return found or Unmeasured(attempt.judge_error or "the judge has not been asked about this answer")


def check_claims(case: Case, attempt: Attempt) -> Iterator[Check | Unmeasured]:
    for name, claims in (("must", case.expect.must), ("should", case.expect.should)):
        for claim in claims:
            if isinstance(judgment := judgment_of(attempt, "claim", claim), Unmeasured):
                yield judgment
                return
            failure = {"no": "completeness", "contradicted": "generation"}.get(judgment.verdict)
            verdict = "contradicts" if judgment.verdict == "contradicted" else "does not say"
            message = f"it {verdict}: {claim} ({judgment.reason})" if failure else judgment.reason
            yield Check(
                name,
                "fail" if failure else "pass",
                failure,
                message,
                source="judge",
                claim=claim,
                decides=name == "must",
            )


def check_groundedness(case: Case, attempt: Attempt) -> Iterator[Check | Unmeasured]:
    """It decides under `grounded: true`. Beside claims it is scored anyway, in the same call."""
    required = bool(case.expect.grounded)
    if not _scores_groundedness(case):
        return
    if not _has_sources(case, attempt):
        if required:
            yield unsupplied("`chunks` with their text", "grounded")
    elif isinstance(judgment := judgment_of(attempt, "grounded"), Unmeasured):
        yield judgment
    elif judgment.verdict == "yes":
        yield Check("grounded", "pass", message=judgment.reason, source="judge", decides=required)
    else:
        message = f"its sources do not support it ({judgment.reason})"
        yield Check("grounded", "fail", "grounding", message, source="judge", decides=required)


def _scores_groundedness(case: Case) -> bool:
    expect = case.expect
    return bool(expect.must or expect.should) if expect.grounded is None else expect.grounded


def _has_sources(case: Case, attempt: Attempt) -> bool:
    """Retrieving nothing is evidence too: then nothing supports the answer."""
    chunks = chunks_of(case, attempt)
    return chunks is not None and (not chunks or any(chunk.text for chunk in chunks))
