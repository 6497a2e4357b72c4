"""A change from a base is judged by the base's gate, and may weaken an expectation only if it says why."""

from collections.abc import Sequence

from evalrepo.definitions.diff import Change
from evalrepo.errors import EvalrepoError
from evalrepo.git.commits import trailers
from evalrepo.grading.gate import Acceptance, Review, Rules, Weakening
from evalrepo.runs.source import Source

TRAILER = "Accept-Changes"


def with_trailers(message: str, accept: str | None, *more: str) -> str:
    if not message.strip():
        raise EvalrepoError("the message is empty", fix="Say why this changed, with -m.")
    lines = [*more, *([f"{TRAILER}: {' '.join(accept.split())}"] if accept else [])]
    return "\n\n".join(filter(None, (message.strip(), "\n".join(lines))))


def rules_from_base(
    base: Source, changes: Sequence[Change], tip: str | None, accept: str | None = None
) -> Rules:
    """`changes` lead from the base to what is run, and the commits from the base to `tip` may accept them."""
    assert base.commit is not None
    weakened = tuple(
        Weakening(each.path, each.evaluation, each.question, each.words, each.weakens)
        for each in changes
        if each.weakens
    )
    accepted = [
        Acceptance(reason, commit)
        for commit, reason in trailers(base.repository, TRAILER, base.commit, tip or base.commit)
    ]
    accepted += [Acceptance(accept, None)] if accept else []
    gate = base.catalog.check_settings(base.environment)[0].read("gate").gate
    return Rules(gate.min_pass_rate, review=Review(base.commit, weakened, tuple(accepted)))
