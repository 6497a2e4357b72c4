"""The runs that count as an environment's score."""

from collections.abc import Iterator

from evalrepo.runs.run import Outline
from evalrepo.runs.store import Store


def scored_runs(store: Store) -> Iterator[Outline]:
    """Newest first, each with its newest grading on its own environment's committed files.

    Dirty, filtered, interrupted, `--target` and suite runs never count.
    """
    for outline in store.outlines():
        header = outline.header
        if not header.environment or header.is_partial or header.target or header.kind == "submitted":
            continue
        for number in range(outline.gradings, 0, -1):
            graded = outline if number == outline.number else store.outline(header.id, number)
            if not graded.dirty and graded.graded_on == header.branch:
                if graded.grading.status != "interrupted":
                    yield graded
                break
