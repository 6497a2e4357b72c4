"""The order of keys or items after a merge."""

from collections.abc import Sequence
from difflib import SequenceMatcher


def merged_order(base: Sequence[str], ours: Sequence[str], theirs: Sequence[str]) -> list[str]:
    """All names of both sides: ours, with what they added or moved put after its neighbour."""
    in_base, in_ours = set(base), set(ours)
    blocks = SequenceMatcher(None, base, theirs, autojunk=False).get_matching_blocks()
    unmoved = {name for start, _, size in blocks for name in base[start : start + size]}
    following: dict[str | None, list[str]] = {}
    neighbour = None
    for name in theirs:
        if name in in_ours and (name in unmoved or name not in in_base):
            neighbour = name
        else:
            following.setdefault(neighbour, []).append(name)
    placed = {name for names in following.values() for name in names}
    at_the_end = following.pop(neighbour, [])
    order, waiting, in_theirs = [], following.get(None, []), set(theirs)
    for name in ours:
        if name in placed:
            continue
        if name in in_base or name in in_theirs:  # where both added at one place, ours come first
            order += waiting
            waiting = following.get(name, [])
        order.append(name)
    return order + waiting + at_the_end
