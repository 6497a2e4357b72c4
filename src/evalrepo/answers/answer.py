"""An answer's text, as the readers and the checks take it."""

import re
from functools import cached_property

from evalrepo.answers import markdown

_REASONING = re.compile(r"<(think(?:ing)?)>.*?(?:</\1>|\Z)", re.DOTALL)


def without_reasoning(text: str) -> str:
    """Blank out a model's reasoning, which is no part of its answer. Every other character keeps its offset."""
    return _REASONING.sub(lambda found: "\n" * len(found[0]), text) if "<" in text else text


class Answer:
    """The text without its reasoning, and its Markdown, which is parsed once."""

    def __init__(self, text: str) -> None:
        self.text = without_reasoning(text)

    @cached_property
    def blocks(self) -> list[markdown.Block]:
        return markdown.parse(self.text)
