"""Other people's text, made harmless for Markdown on a hosting site."""

import re

from evalrepo.reports.text import visible

_MARKUP = re.compile(r"[\\`*_\[\]|~$#!{}]|^[-+=]|(?<=\d)[.)](?= |$)")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
# Hosts find mentions, references, emoji and addresses in the rendered text, where no backslash is left.
_LINKED = re.compile(r"[@#](?=\S)|[!&~%$](?=[\w\"])|:(?=[/a-z+-])|\bwww(?=\.)|\bGH(?=-\d)", re.I)
_WORD_JOINER = "\u2060"


def escape(text: str) -> str:
    """One line that reads as it was typed, in a paragraph, a list or a table's cell."""
    line = _LINKED.sub(rf"\g<0>{_WORD_JOINER}", " ".join(visible(text).split()))
    return _MARKUP.sub(r"\\\g<0>", line).translate(_ENTITIES)
