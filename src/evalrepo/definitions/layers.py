"""The layers of an agent that can be tested apart, and the checks that belong to each."""

from collections.abc import Collection, Iterable, Iterator
from typing import get_args

from evalrepo.definitions.case import Case, Layer

LAYERS: tuple[Layer, ...] = get_args(Layer)
ALL = "all"


def in_layers(cases: Iterable[Case], layers: Collection[str]) -> Iterator[Case]:
    """One case for each layer in which a question checks something, and in generation for each context."""
    for case in cases:
        for layer in (each for each in LAYERS if each in layers):
            if layer == "e2e":
                yield case
                continue
            contexts = case.question.contexts
            names = (
                [name for name, passages in contexts or () if passages is not None]
                if layer == "generation"
                else [None]
            )
            layered = (case.model_copy(update={"layer": layer, "context": name}) for name in names)
            yield from (each for each in layered if each.expect.checks_something)
