"""`override`: add a person's verdict to a run, as a new grading."""

from dataclasses import replace

from evalrepo.errors import EvalrepoError
from evalrepo.grading.overrides import subject_of, with_overrides
from evalrepo.grading.results import Override, Result, Verdict
from evalrepo.names import did_you_mean
from evalrepo.runs.run import Run, new_id, now
from evalrepo.runs.score import regraded
from evalrepo.runs.store.refs import Store


def override(store: Store, name: str, question: str, verdict: Verdict, reason: str, claim: str | None) -> Run:
    run = store.load(store.resolve(name))
    if run.kind == "submitted":
        raise EvalrepoError(f"run {run.header.id} is submitted: it keeps its questions and results")
    result = run.result(question)
    if result.response is None:
        raise EvalrepoError(
            f"{result.case.name} has no answer to judge",
            fix=f"Ask for it with `run --resume {run.header.id}`.",
        )
    if result.case.expect.confirmation and all(
        check.name != "confirmation" for check in result.grade.original.checks
    ):
        raise EvalrepoError(
            f"{result.case.name} could not be checked for hazards, which no override can settle"
        )
    claim = claim and _claim_named(result, claim)
    by, at = " <".join(store.repository.identity()) + ">", now()
    new = Override(*result.case.key, verdict, claim, reason.strip(), by, at, subject_of(result, claim))
    overrides = [*store.overrides(run.header.id), new]
    previous = run.grading.occasion
    occasion = replace(
        previous, id=new_id(previous.id), reason="override", at=at, by=store.repository.identity()[0]
    )
    return store.add(
        regraded(run, occasion, [with_overrides(each, overrides) for each in run.results]), onto=previous.id
    )


def _claim_named(result: Result, words: str) -> str:
    """By its words, a part of them, or its number."""
    claims = list(dict.fromkeys(check.claim for check in result.grade.outcome.checks if check.claim))
    if result.grade.original.status != "ok" or not claims:
        raise EvalrepoError(
            f"{result.case.name} has no judged claims", fix="Override its verdict, without --claim."
        )
    found = [each for number, each in enumerate(claims, 1) if words in (each, str(number))]
    if len(found := found or [each for each in claims if words.casefold() in each.casefold()]) == 1:
        return found[0]
    raise EvalrepoError(
        f"{words!r} names {len(found)} of its claims", fix=did_you_mean(words, claims, "claims")
    )
