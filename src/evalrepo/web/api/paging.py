"""The one way in which lists are paged."""

from collections.abc import Sequence, Sized
from dataclasses import dataclass
from typing import Annotated, TypedDict, TypeVar

from fastapi import Depends, Query
from pydantic import Field

from evalrepo.web.api.replies import Reply

T = TypeVar("T")


class Paged(Reply):
    total: int = Field(description="The items on all pages together.")
    more: bool = Field(description="Whether any come after this page.")


class _Extent(TypedDict):
    total: int
    more: bool


@dataclass(frozen=True)
class Window:
    limit: Annotated[int, Query(ge=1, le=1000)] = 100
    offset: Annotated[int, Query(ge=0)] = 0

    def of(self, items: Sequence[T]) -> Sequence[T]:
        return items[self.offset : self.offset + self.limit]

    def extent(self, items: Sized) -> _Extent:
        return {"total": len(items), "more": self.offset + self.limit < len(items)}


Page = Annotated[Window, Depends()]
