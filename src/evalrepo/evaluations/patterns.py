"""Users' regular expressions, with limits on size and time so that none can hang a run."""

import re
from functools import lru_cache
from math import prod
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator, BeforeValidator

from evalrepo import limits
from evalrepo.yamlfile.model import SCALAR, AlsoWritten, Scalar, as_list, invalid

if TYPE_CHECKING:
    import regex

_LEAST_REPEATS = re.compile(r"(?<!\\)(\)?)\{\s*(\d+)")


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> "regex.Pattern[str]":
    import regex

    return regex.compile(pattern)


def first_match(pattern: str, text: str) -> str | None:
    """The first text that matches, or None. Raises TimeoutError past the time limit."""
    match = _compiled(pattern).search(text, timeout=limits.PATTERN_SECONDS)
    return match[0] if match else None


def count_matches(pattern: str, text: str) -> int:
    """Count a pattern's matches. Raises TimeoutError past the time limit."""
    return sum(1 for _ in _compiled(pattern).finditer(text, timeout=limits.PATTERN_SECONDS))


def _checked(pattern: str) -> str:
    import regex

    # Compiling writes counted repeats out, and those of groups multiply.
    counts = [(bool(group), int(digits[:9]) or 1) for group, digits in _LEAST_REPEATS.findall(pattern)]
    size = prod(count for group, count in counts if group) * (
        1 + sum(count for group, count in counts if not group)
    )
    if max(size, len(pattern)) > limits.PATTERN_SIZE:
        raise invalid(
            f"the pattern, with its repeats written out, is longer than the limit of {limits.PATTERN_SIZE:,}"
        )
    try:
        _compiled(pattern)
    except (regex.error, RecursionError, OverflowError, ValueError, KeyError) as error:
        raise invalid(
            f"{pattern[:80]!r} is not a regular expression: {error}", "Put it in single quotes."
        ) from None
    return pattern


Pattern = Annotated[Scalar, AfterValidator(_checked)]
Patterns = Annotated[tuple[Pattern, ...], BeforeValidator(as_list), AlsoWritten(SCALAR)]
