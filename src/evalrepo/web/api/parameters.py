"""The parts that the routes' requests share."""

from typing import Annotated, Any

from fastapi import Query
from pydantic import BaseModel, ConfigDict, Field, PlainValidator

LONGEST_NAME = 500
LONGEST_WORDS = 10_000

Name = Annotated[str, Field(min_length=1, max_length=LONGEST_NAME)]
Words = Annotated[str, Field(pattern=r"\S", max_length=LONGEST_WORDS)]
Env = Annotated[Name, Query(description="The environment whose branch is read or changed.")]


class Asked(BaseModel):
    model_config = ConfigDict(extra="forbid")


def described_by(model: type[BaseModel]) -> PlainValidator:
    """For an object that is checked once it is a file's text, so that the messages are those of `validate`."""

    def mapping(given: Any) -> dict[str, Any]:
        if not isinstance(given, dict):
            raise ValueError("it must be a JSON object")
        return given

    return PlainValidator(mapping, json_schema_input_type=model)
