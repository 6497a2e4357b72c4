"""An answer's text, as the readers and the checks take it."""

from functools import cached_property

from evalrepo.answers import markdown
from evalrepo.answers.language.reasoning import without_reasoning


class Answer:
    """The text without its reasoning, and its Markdown, which is parsed once."""

    def __init__(self, text: str) -> None:
        self.text = without_reasoning(text)

    @cached_property
    def blocks(self) -> list[markdown.Block]:
        return markdown.parse(self.text)
