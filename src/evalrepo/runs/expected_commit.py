"""`--expect-commit`: whether the thing that answered is the one that was meant."""

import re
from collections.abc import Collection

from evalrepo.grading.gate import listed

_COMMIT = re.compile(r"[0-9a-fA-F]{7,64}")


def matches(expected: str, actual: str) -> bool:
    """Either may be a commit's short form. Any other version must be equal."""
    if not (_COMMIT.fullmatch(expected) and _COMMIT.fullmatch(actual)):
        return expected == actual
    short, long = sorted((expected.lower(), actual.lower()), key=len)
    return long.startswith(short)


def mismatch(expected: str | None, versions: Collection[str], commit: str | None) -> str | None:
    """The agent's versions decide where it has any, else the commit under test."""
    if expected is None:
        return None
    if others := sorted(each for each in versions if not matches(expected, each)):
        return f"the agent's version is {listed(others)}, and {expected} was expected"
    if versions or (commit and matches(expected, commit)):
        return None
    return f"the commit under test is {commit or 'not made yet'}, and {expected} was expected"
