"""How a question names passages: the anchors to cite or retrieve, and the contexts to answer from."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from evalrepo.definitions.model import SCALAR, AlsoWritten, Model, Scalar, invalid, short_for


class Anchor(Model):
    """A passage. A document and a quote survive re-ingestion; a chunk's id may not."""

    id: Scalar | None = Field(None, description="A chunk's id.")
    document: Scalar | None = Field(None, description="A document's name, or the end of its path.")
    quote: Scalar | None = Field(None, description="Words of the passage, whatever their case and spacing.")
    grade: int = Field(1, ge=0, le=100, description="Under `chunks`: its gain in nDCG.")
    required: bool = Field(True, description="Under `chunks`: false counts it for nDCG alone.")

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not (self.id or self.document or self.quote):
            raise invalid("an anchor needs an `id`, or a `document` and a `quote`")
        return self

    def __str__(self) -> str:
        return self.id or ": ".join(filter(None, (self.document, self.quote and f"“{self.quote}”")))


class Passage(Model):
    """One chunk of a frozen context."""

    text: Scalar = Field(description="Its text.")
    id: Scalar | None = Field(None, description="Its id.")
    document: Scalar | None = Field(None, description="Its document.")


def _one_or_more(value: Any) -> Any:
    return [value] if isinstance(value, str | dict) else value


ONE_OR_MORE = (BeforeValidator(_one_or_more), AlsoWritten(SCALAR, {"type": "object"}))
Passages = Annotated[tuple[Annotated[Passage, short_for("text"), AlsoWritten(SCALAR)], ...], *ONE_OR_MORE]
Citations = Annotated[tuple[Annotated[Anchor, short_for("document"), AlsoWritten(SCALAR)], ...], *ONE_OR_MORE]
GoldChunks = Annotated[tuple[Annotated[Anchor, short_for("id"), AlsoWritten(SCALAR)], ...], *ONE_OR_MORE]


class Contexts(Model):
    """Frozen passages that the generation layer sends with the question. Each is scored apart."""

    ideal: Passages | None = Field(None, description="Just the right passages.")
    realistic: Passages | None = Field(None, description="What retrieval gave; `evalrepo capture` writes it.")
    adversarial: Passages | None = Field(None, description="The right passages among misleading ones.")
