"""Take from several groups in turn, so that the first few do not all come from one."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import TypeVar

T = TypeVar("T")


def in_turn(groups: Iterable[Iterable[T]]) -> Iterator[T]:
    return (each for turn in zip_longest(*groups) for each in turn if each is not None)
