"""Find where an answer says yes or no in so many words."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

from evalrepo import limits
from evalrepo.answers.language.sentences import NEGATION, Stretch, asking, split, topic
from evalrepo.answers.locales import notation
from evalrepo.answers.values import NOTHING, Asked, Reading

_REACH = 100
_AUXILIARY = "is|are|was|were|do|does|did|has|have|had|will|can"
_WHO = r"(?:it|they|we|you|he|she|there)(?: (?:sure|certainly|really))?"
_YES = (
    rf"yes|indeed|absolutely|definitely|yep|yup|yeah|true|affirmative|(?:that['’]s |that is )?correct"
    r"|(?:unfortunately|sadly|(?:i['’]m )?afraid|happily) so"
    rf"|that['’]s right|(?:i['’]m afraid )?{_WHO} (?:{_AUXILIARY})"
)
_NO = (
    r"no|nope|nah|false|negative|incorrect|none|never|(?:definitely|absolutely|certainly|afraid|sadly"
    r"|unfortunately) not|(?:quite |just )?the opposite|far from it|on the contrary|no way"
    r"|not (?:yet|quite|really|at all|exactly|any ?more|currently|even close|this \w+|so far|at (?:present|the moment))"
    rf"|{_WHO}(?: (?:{_AUXILIARY})(?: not|n['’]t)|['’](?:s|re) not| won['’]t)"
    r"(?: yet| (?:appear|seem|look) (?:to be|to have|so|like it))?"
)
_LANGUAGES = {
    "de": ("ja", "nein|noch nicht"), "fr": ("oui", "non|pas encore"), "es": ("sí", "todavía no|aún no"),
    "pt": ("sim", "não|ainda não"), "it": ("sì", "non ancora"), "nl": ("ja", "nee|nog niet"), "sv": ("ja", "nej"),
    "da": ("ja", "nej"), "nb": ("ja", "nei"), "fi": ("kyllä", "ei"), "pl": ("tak", "nie"), "cs": ("ano", "ne"),
    "tr": ("evet", "hayır"), "ru": ("да", "нет"), "uk": ("так", "ні"), "ja": ("はい", "いいえ"),
    "zh": ("是的|是", "不是|否|没有"), "ko": ("네|예", "아니요|아니오"),
}  # fmt: skip
_SIGNS = {
    "✅": True,
    "✔": True,
    "✓": True,
    "👍": True,
    "❌": False,
    "✗": False,
    "✘": False,
    "👎": False,
    "t": True,
    "f": False,
}
_DECLARES = re.compile(
    r"\b(?:answer|verdict|conclusion|overall|result|bottom line|in short|in a word|tl;?dr|summary|antwort|réponse"
    r"|respuesta|resposta)(?: to (?:your|the) question)?(?:(?: is| was)(?: an?(?: \w+)?)?\W*|\s*[^\w\s]\W*)$"
)
_CONCLUDES = re.compile(r"\b(?:so|therefore|thus|hence|which means|that['’]s a)\W*$")
_CORRECTS = re.compile(
    r"\b(?:actually|wait|correction|on second thoughts?|scratch that|i was wrong|my mistake|i mean)\b"
)
_OPENS = re.compile(
    r"\W*(?:(?:well|unfortunately|sadly|happily|(?:good|bad|great) news|actually|wait|correction|sorry|oh"
    r"|(?:close|almost|nearly),? but|sorry to say|i['’]m afraid|hmm+|ok(?:ay)?|checked|technically|honestly)\W+)*"
)
_TAKES_BACK = re.compile(
    r"\W*(?:(?:correction|scratch that|i was wrong|my mistake|on second thoughts?)\b|(?:wait"
    r"|actually)[,:] (?:no|yes|that|i|sorry)\b|wait\b)"
)
_QUALIFIED = re.compile(
    r"\W*(?:(?:and|or|/) ?(?:no|yes)\b|(?:but )?(?:only )?if\b|(?:i|we) (?:can(?:not|['’]t)?"
    r"|could(?:n['’]t)?|don['’]t|do not) "
    r"(?:help|check|look|tell|say|see|have access|access|answer|know|find)|let me\b|i['’]ll\b|maybe|perhaps)"
)
_SEEMS = re.compile(
    r"\b(?:at first|on the surface|on paper|initially|if|might|may|could|would|expects?|whether)\b"
)


class _Said(NamedTuple):
    value: bool
    start: int
    end: int
    weight: int  # 3 declared as the answer, 2 opens the answer or concludes it, 1 stands free elsewhere


@cache
def _pattern(language: str) -> re.Pattern[str]:
    """A yes or no that stands by itself, unlike those of `no data`, `no-shows` and `No. 558`."""
    yes, no = _LANGUAGES.get(language, ("yes", "no"))
    return re.compile(
        rf"(?<![\w'’/-])(?:(?P<yes>{_YES}|{yes})|{_NO}|{no})"
        r"(?=[\"'”]?\s*(?:$|[,.!;:—–(}、。，！\u2600-\u27bf\U0001f300-\U0001faff])|\s-\s|--|(?:(?<=yes)"
        r"|(?<=no)) (?:it|we|they|there|indeed|because)\b)",
        re.IGNORECASE,
    )


def read(text: str, asked: Asked) -> Reading:
    """The yes or no that the answer leads with, declares or concludes, unless it goes on to take that back."""
    prose, sentences = split(text)
    found = list(islice(_find(sentences, asked, prose.is_original), limits.ANSWER_VALUES))
    if not found:
        return NOTHING
    # Only what follows the last correction stands.
    turn = max((each.start for each in sentences if _TAKES_BACK.match(each.text.lower())), default=0)
    standing = [each for each in found if each.start >= turn]
    best = max(standing or found, key=lambda each: each.weight)
    against = [each for each in standing if each.value != best.value and each.weight >= min(best.weight, 2)]
    if against or not standing:
        return Reading(
            "ambiguous", rivals=tuple(prose.text[each.start : each.end] for each in (best, *against[:1]))
        )
    return Reading("value", best.value, prose.span(best.start, best.end))


def _find(sentences: list[Stretch], asked: Asked, is_original: Callable[[int], bool]) -> Iterator[_Said]:
    pattern, about = _pattern(notation(asked.locale).language), topic(asking(asked.question))
    previous = ""
    for index, sentence in enumerate(sentences):
        lowered = sentence.text.lower()
        sign = _SIGNS.get(lowered.rpartition(":")[2].strip(" .\ufe0f"))
        if sign is not None and (
            len(sentences) == 1 or previous.endswith("--") or _DECLARES.search(lowered[:-1])
        ):
            yield _Said(sign, sentence.start, sentence.end, 1)
        for found in pattern.finditer(sentence.text):
            before, after = lowered[: found.start()][-_REACH:], lowered[found.end() :]
            if (
                _QUALIFIED.match(after)
                or lowered.endswith("?")
                or re.match(r"\. ?\d++(?![.,%]| [a-z]+s\b| of\b)", after)
            ):
                continue
            is_word = found[0].lower() in ("yes", "no", "true", "false")
            weight = _weight(before, previous, about, opening=index == 0, is_word=is_word)
            if weight and is_original(sentence.start + found.start()):
                yield _Said(
                    bool(found["yes"]), sentence.start + found.start(), sentence.start + found.end(), weight
                )
        previous = lowered


def _weight(before: str, previous: str, about: set[str], *, opening: bool, is_word: bool) -> int:
    """How surely a yes or no after these words answers the question. 0 where it is about something else."""
    if _OPENS.fullmatch(before):
        if _DECLARES.search(previous + ":") or _CORRECTS.search(before):
            return 3 if is_word else 2
        if previous.endswith("?") and not opening:
            return 2 if topic(previous) <= about else 0
        return 2 if opening else int(is_word or bool(before) or len(previous) < 60)
    is_sourced = re.fullmatch(r"(?:based on|according to|looking at|as of|from the) [^;]*, ", before)
    if not is_word:
        return int(bool(is_sourced) and opening and before.count(",") == 1)
    if re.search(r"\bbut\b.*[,:] $", before) and re.search(r"\b(?:yes|no)\b", before):
        return 3 if _SEEMS.search(before) else 2
    if _SEEMS.search(before[-60:]):
        return 0
    if _DECLARES.search(before):
        return 3
    if _CONCLUDES.search(before) or (_CORRECTS.search(before) and before.endswith((", ", ": "))):
        return 2
    # A label, such as `Target met: no`, or a field of JSON.
    label = re.search(r"(?:^|[,:{=])([^,:{=]*+)[:=]\W*+$", before)
    if label and (named := topic(label[1])) and named <= about:
        return 1
    # A flag that ends in the question's word, as `two_factor_enabled` does.
    flag = re.fullmatch(r"\W*(\w+)_([a-z]+ed)\W*[:=]\W*", before)
    if flag and opening and topic(flag[2]) <= about and not NEGATION.search(flag[1].replace("_", " ")):
        return 1
    return int(bool(is_sourced))
