"""Share out the words of the prose among its mentions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from evalrepo.values.reader import cues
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
    sentence: int
    in_brackets: bool
    stressed: bool

    @property
    def lead(self) -> list[str]:
        return self.before if self.link is None else self.link


def clauses(prose: Prose, mentions: list[Mention]) -> Iterator[Clause]:
    if not mentions:
        return
    text = prose.text
    sentence = depth = 0
    gap = _sentences(text[: mentions[0].start])
    taken = 0
    for index, mention in enumerate(mentions):
        same_sentence = index > 0 and len(gap) == 1
        if not same_sentence:
            sentence, depth, taken = sentence + 1, 0, 0
        lead = tokens(gap[-1][-_REACH:])
        depth = max(0, depth + lead.count("(") - lead.count(")"))
        earlier = tokens(gap[-2][-_REACH:]) if len(gap) > (2 if index else 1) else []
        gap = _sentences(text[mention.end : mentions[index + 1].start if index + 1 < len(mentions) else None])
        following = tokens(gap[0][:_REACH])
        own = next((place for place, word in enumerate(following) if word in _BREAKS), len(following))
        yield Clause(
            mention=mention,
            text=text[mention.start : mention.end],
            before=lead[taken:],
            after=following[:own],
            link=lead if same_sentence else None,
            next_words=following[:4],
            earlier=earlier,
            sentence=sentence,
            in_brackets=depth > 0,
            stressed=prose.is_stressed(mention.start),
        )
        # With no break between two mentions, the words there describe both.
        taken = own if own < len(following) else 0


def _sentences(gap: str) -> list[str]:
    return _SENTENCE_END.split(gap)
