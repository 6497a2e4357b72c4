"""Share out the words of the prose among its mentions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from evalrepo.values.reader import cues
from evalrepo.values.reader.cues import Cue
from evalrepo.values.reader.markup import Prose
from evalrepo.values.reader.mention import Mention
from evalrepo.values.reader.wording import tokens

# Words further than this from a mention say nothing about it, which also keeps the time linear.
_REACH = 300
_SENTENCE_END = re.compile(r"[.!?。](?<!\bvs\.)(?<!\bNo\.)(?<!\bp\.)(?<!approx\.)(?<!\be\.g\.)[\"”)]?\s|\n")
_BREAKS = cues.words(
    ", ; ( ) — – = ≈ → and but so while whereas which or vs versus against compared from to with across "
    "after including excluding because although though than if when out bringing giving leaving making"
)


@dataclass(slots=True)
class Clause:
    """A mention with the words that describe it."""

    mention: Mention
    text: str  # the mention's own words
    before: list[str]
    after: list[str]
    link: list[str] | None  # every word since the previous mention, if that is in the same sentence
    next_words: list[str]  # what follows, even past the end of the clause
    earlier: list[str]  # sentences without a mention that lead up to this one
    cue: Cue | None  # what the words just before it say
    next_cue: Cue | None
    in_brackets: bool
    stressed: bool

    @property
    def lead(self) -> list[str]:
        return self.before if self.link is None else self.link


def clauses(prose: Prose, mentions: list[Mention]) -> Iterator[Clause]:
    if not mentions:
        return
    text = prose.text
    depth = 0
    gap = _SENTENCE_END.split(text[: mentions[0].start])
    taken = 0
    for index, mention in enumerate(mentions):
        same_sentence = index > 0 and len(gap) == 1
        if not same_sentence:
            depth = taken = 0
        lead = tokens(gap[-1][-_REACH:])
        depth = max(0, depth + lead.count("(") - lead.count(")"))
        earlier = tokens(gap[-2][-_REACH:]) if len(gap) > (2 if index else 1) else []
        gap = _SENTENCE_END.split(
            text[mention.end : mentions[index + 1].start if index + 1 < len(mentions) else None]
        )
        following = tokens(gap[0][:_REACH])
        own = next((place for place, word in enumerate(following) if word in _BREAKS), len(following))
        yield Clause(
            mention=mention,
            text=text[mention.start : mention.end],
            before=_after_but(lead[taken:]),
            after=following[:own],
            link=lead if same_sentence else None,
            next_words=following[:4],
            earlier=earlier,
            cue=_cue_before(lead, same_sentence),
            next_cue=_cue_after(following),
            in_brackets=depth > 0,
            stressed=prose.is_stressed(mention.start),
        )
        # With no break between two mentions, the words there describe both.
        taken = own if own < len(following) else 0


def _after_but(words: list[str]) -> list[str]:
    """What precedes `but` is about something else."""
    return words[len(words) - words[::-1].index("but") :] if "but" in words else words


def _cue_before(lead: list[str], follows_a_mention: bool) -> Cue | None:
    if lead[-1:] in (["-"], ["–"]) and not follows_a_mention:
        return "states"  # `Revenue - 420`
    words = [word for word in lead[-7:] if word not in cues.SKIPPED]
    for size in (3, 2, 1):
        if cue := cues.BEFORE.get(" ".join(words[-size:])):
            return "states" if cue == "bounds" and not cues.SOFTENERS.isdisjoint(lead[-3:]) else cue
    return None


def _cue_after(following: list[str]) -> Cue | None:
    if following[:1] == ["+"] and following[1:2] and following[1].isalpha():
        return "bounds"  # `400+ orders`
    if following[:1] == ["/"] and following[2:3] == [":"]:
        return None  # `sales: 420 / returns: 12`
    for size in (3, 2, 1):
        if cue := cues.AFTER.get(" ".join(following[:size])):
            return cue
    return None
