"""The `fingerprint:` of an environment: something that changes when the agent's knowledge base does."""

import re
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from evalrepo.definitions.model import AlsoWritten, Model, Scalar, Text, Texts, invalid


class FingerprintSettings(Model):
    """Read before and after the agent answers. Written as plain text, it is a URL, a query or a pattern."""

    sql: Text | None = Field(None, description="A query on the warehouse.")
    url: Text | None = Field(None, description="An address to GET.")
    headers: dict[str, Scalar] = Field(
        {}, description="For `url`. Variables used here are treated as secrets."
    )
    files: Texts = Field((), description="File patterns, where `**` crosses folders.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(map(bool, (self.sql, self.url, self.files))) != 1:
            raise invalid("a fingerprint takes one of `sql`, `url` and `files`")
        return self


def _by_its_start(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    is_query = re.match(r"\s*(select|with|from)\s", value, re.I)
    return {"url" if re.match("https?://", value, re.I) else "sql" if is_query else "files": value}


WrittenFingerprint = Annotated[
    FingerprintSettings, BeforeValidator(_by_its_start), AlsoWritten({"type": "string"})
]
