"""Whether a text holds a phrase: in whole words, whatever the case, spacing and Markdown emphasis."""

import re
import unicodedata
from functools import lru_cache
from itertools import pairwise

_PLAIN = str.maketrans("‘’“”‐‑–−", "''\"\"----", "*`\u00ad\u200b")
_EMPHASIS = re.compile(r"(?<![^\W_])_+|_+(?![^\W_])")
_TOKEN = re.compile(r"\d+|[^\W\d]+|\S")
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # scripts that write no spaces between words
_LETTER = rf"[^\W{_UNSPACED}]"


def normal(text: str) -> str:
    """Normalise a text's case, spacing, quotes and emphasis for matching."""
    return " ".join(
        _EMPHASIS.sub("", unicodedata.normalize("NFKC", text).casefold().translate(_PLAIN)).split()
    )


def holds(normal_text: str, phrase: str, *, signed: bool = True) -> bool:
    """Whether a normalised text contains a phrase. With `signed`, a minus makes a number another number."""
    return bool(_pattern(phrase, signed).search(normal_text))


@lru_cache(maxsize=4096)
def _pattern(phrase: str, signed: bool) -> re.Pattern[str]:
    """Compile a phrase to match whole words: `5 bar` is in `5bar`, and not in `15 bar`, `2.5 bar` or `-5 bar`."""
    tokens = _TOKEN.findall(normal(phrase)) or [phrase]
    body = re.escape(tokens[0])
    for before, token in pairwise(tokens):
        alike = (before[-1].isdigit(), before[-1].isalpha()) == (token[0].isdigit(), token[0].isalpha())
        body += (" " if alike and token[0].isalnum() else " ?") + re.escape(token)
    first, last = tokens[0][0], tokens[-1][-1]
    start = rf"(?<!{_LETTER})" if re.match(_LETTER, first) else ""
    end = rf"(?!{_LETTER})" if re.match(_LETTER, last) else ""
    if first.isdigit():
        start += r"(?<!\d[.,])" + (r"(?<![^\w]-)(?<!^-)" if signed else "")
    end += r"(?![.,]\d)" if last.isdigit() else ""
    return re.compile(start + body + end)
