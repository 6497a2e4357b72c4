"""Name the layer behind each end-to-end failure, from the same question's results in the other layers."""

from collections.abc import Sequence
from dataclasses import replace

from evalrepo.grading.results import Result

_Layers = dict[tuple[str, str, str], Result]


def attributed(results: Sequence[Result]) -> list[Result]:
    layers = {(each.case.evaluation, each.case.question.id, each.case.condition): each for each in results}
    return [
        replace(
            each,
            grade=replace(each.grade, attribution=_cause(each, layers) if each.verdict == "fail" else None),
        )
        if each.case.layer == "e2e"
        else each
        for each in results
    ]


def _cause(result: Result, layers: _Layers) -> str:
    """No gold chunk found: retrieval. Fails with the ideal context too: generation. Wrong tools: action."""
    name, expect = (result.case.evaluation, result.case.question.id), result.case.expect
    retrieval, generation, action = (
        layers.get((*name, layer)) for layer in ("retrieval", "generation:ideal", "action")
    )
    if retrieval and any(check.scores.get("recall") == 0 for check in retrieval.grade.outcome.checks):
        return "retrieval"
    if generation and generation.verdict == "fail":
        return "generation"
    if action and action.verdict == "fail":
        return "action"
    # Composition is what is left once every layer that has a part in this question is cleared.
    concerned = [action] if expect.checks_tools else []
    concerned += (
        [retrieval, generation] if expect.in_layer("generation").checks_something or expect.chunks else []
    )
    return "composition" if all(each and each.verdict for each in concerned) else "unknown"
