"""Checks on what was retrieved and cited. Anchors are resolved against the chunks of this very run."""

from collections.abc import Sequence
from math import log2

from evalrepo.evaluations.case import Case
from evalrepo.evaluations.expect import Anchor
from evalrepo.grading.evidence import Attempt, Chunk, Citation
from evalrepo.grading.phrases import holds, normal
from evalrepo.grading.results import Checks, make_check, not_supplied


def chunks_of(case: Case, attempt: Attempt) -> Sequence[Chunk] | None:
    """What the answer was made from: the frozen context, or else what the agent retrieved."""
    if case.passages is not None:
        return [Chunk(each.id, each.document, each.text) for each in case.passages]
    return attempt.exchanges[0].response.chunks


def check_chunks(case: Case, attempt: Attempt) -> Checks:
    expect, chunks = case.expect, attempt.exchanges[0].response.chunks
    if not expect.chunks:
        return
    if chunks is None or (lacking := _missing_field(expect.chunks, chunks)):
        yield not_supplied("`chunks`" if chunks is None else f"`{lacking}` in its chunks", "chunks")
        return
    found = _ranks(expect.chunks, chunks)
    scores = ranking_scores(expect.chunks, found, expect.k)
    missed = [
        str(gold)
        for gold, rank in zip(expect.chunks, found, strict=True)
        if gold.required and not 0 < rank <= expect.k
    ]
    wanted = sum(gold.required for gold in expect.chunks)
    enough = scores["recall"] > 0 and (wanted - len(missed)) * 100 >= expect.min_recall * wanted
    faults = [] if enough else missed or ["any required chunk"]
    yield make_check("chunks", "retrieval", f"not in the first {expect.k}", faults, scores)


def ranking_scores(golds: Sequence[Anchor], ranks: Sequence[int], k: int) -> dict[str, float]:
    """Score a ranking as trec_eval does. `ranks` has each gold chunk's first rank from 1, or 0."""
    required = [rank for gold, rank in zip(golds, ranks, strict=True) if gold.required]
    hits = [rank for rank in required if 0 < rank <= k]
    gains: dict[int, int] = {}
    for gold, rank in zip(golds, ranks, strict=True):
        if 0 < rank <= k:  # a chunk that holds two gold passages gains once
            gains[rank] = max(gains.get(rank, 0), gold.grade)
    best = sorted((gold.grade for gold in golds), reverse=True)[:k]
    ideal = sum(gain / log2(rank + 1) for rank, gain in enumerate(best, 1))
    return {
        "recall": len(hits) / len(required) if required else 0.0,
        "precision": len(set(hits)) / k,
        "reciprocal_rank": 1 / min(filter(None, required), default=float("inf")),
        "ndcg": sum(gain / log2(rank + 1) for rank, gain in gains.items()) / ideal if ideal else 0.0,
    }


def check_citations(case: Case, attempt: Attempt) -> Checks:
    """Check `cites`, which decides the verdict, and score the share of citations that were really retrieved."""
    anchors, chunks = case.expect.cites, chunks_of(case, attempt)
    citations = attempt.exchanges[0].response.citations
    if citations is None or chunks is None:
        if anchors:
            yield not_supplied("`citations`" if citations is None else "`chunks`", "cites")
        return
    if lacking := _missing_field(anchors, chunks):
        yield not_supplied(f"`{lacking}` in its chunks", "cites")
        return
    cited = [[chunk for chunk in chunks if _matches(citation, chunk)] for citation in citations]
    if anchors:
        unretrieved = [str(each) for each in anchors if not any(_matches(each, chunk) for chunk in chunks)]
        uncited = [
            str(each)
            for each in anchors
            if not any(_matches(each, chunk) for some in cited for chunk in some)
        ]
        if unretrieved:
            yield make_check("cites", "retrieval", "not retrieved", unretrieved)
        else:
            yield make_check("cites", "grounding", "not cited", uncited)
    if citations and (anchors or not _missing_field(citations, chunks)):
        invented = [
            each.id or each.quote or each.document or ""
            for each, some in zip(citations, cited, strict=True)
            if not some
        ]
        scores = {"valid": float(len(citations) - len(invented)), "citations": float(len(citations))}
        label = "it cites what it did not retrieve"
        yield make_check("citations", "grounding", label, invented, scores, decides=bool(anchors))


def _ranks(golds: Sequence[Anchor], chunks: Sequence[Chunk]) -> list[int]:
    by_id = {chunk.id: rank for rank, chunk in reversed(list(enumerate(chunks, 1)))}
    return [
        by_id.get(gold.id, 0)
        if not (gold.document or gold.quote)
        else next((rank for rank, chunk in enumerate(chunks, 1) if _matches(gold, chunk)), 0)
        for gold in golds
    ]


def _missing_field(anchors: Sequence[Anchor | Citation], chunks: Sequence[Chunk]) -> str | None:
    """A field that these anchors need, and that no chunk has."""
    for wanted, field in (("id", "id"), ("document", "document"), ("quote", "text")):
        if (
            chunks
            and any(getattr(each, wanted) for each in anchors)
            and not any(getattr(each, field) for each in chunks)
        ):
            return field
    return None


def _matches(anchor: Anchor | Citation, chunk: Chunk) -> bool:
    if anchor.id and anchor.id != chunk.id:
        return False
    if anchor.document and not f"/{chunk.document}".casefold().endswith(f"/{anchor.document}".casefold()):
        return False
    if anchor.quote:
        return holds(normal(chunk.text or ""), anchor.quote)
    return bool(anchor.id or anchor.document)
