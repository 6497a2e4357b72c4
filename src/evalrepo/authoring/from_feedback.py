"""Users' negative feedback, as pending troubleshooting questions."""

from collections.abc import Sequence
from io import StringIO
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError, field_validator, model_validator

from evalrepo.authoring.drafting import Draft, Known, without_empty
from evalrepo.errors import EvalrepoError, Location, Problem, raise_errors
from evalrepo.files import decode, read_file

_FORM = 'Write one object on each line, such as {"question": "...", "rating": "negative"}.'
_RATINGS = {
    "negative": True,
    "down": True,
    "bad": True,
    "-1": True,
    "false": True,
    "positive": False,
    "up": False,
    "good": False,
    "true": False,
}


def _is_negative(rating: object) -> bool | None:
    return _RATINGS.get(str(rating).strip().lower())


class Feedback(BaseModel):
    """Other fields are ignored."""

    question: str = Field(pattern=r"\S", max_length=10_000)
    rating: str | bool | int = Field(
        "negative", description="negative, down, bad, false or -1; or a positive one, which is skipped."
    )
    comment: str | None = Field(None, max_length=10_000)
    url: str | None = Field(None, max_length=2000)

    @model_validator(mode="before")
    @classmethod
    def _in_any_case(cls, given: object) -> object:
        return (
            {key.strip().lower(): each for key, each in given.items()} if isinstance(given, dict) else given
        )

    @field_validator("rating")
    @classmethod
    def _known(cls, rating: object) -> object:
        if _is_negative(rating) is None:  # 1 is the worst of five stars, and a thumb up
            raise ValueError(f"write one of {', '.join(_RATINGS)}")
        return rating


def read_feedback(path: Path, shown: str) -> list[Feedback]:
    items, problems = [], []
    text = decode(read_file(path, shown), shown)
    if text.lstrip().startswith("["):
        raise EvalrepoError("this is a JSON list, not JSON Lines", where=Location(shown), fix=_FORM)
    for number, line in enumerate(StringIO(text, newline=None), 1):
        try:
            if line.strip():
                items.append(Feedback.model_validate_json(line))
        except ValidationError as error:
            fault = error.errors()[0]
            cause = (*map(str, fault["loc"][:1]), fault["msg"].removeprefix("Value error, "))
            problems.append(Problem(": ".join(cause), Location(shown, number), _FORM))
    raise_errors(problems)
    return items


def from_feedback(items: Sequence[Feedback], known: Known) -> tuple[list[Draft], list[str]]:
    drafts, notes = [], []
    if unrated := sum("rating" not in each.model_fields_set for each in items):
        notes.append(f"Feedback with no `rating` was taken as negative: {unrated:,} of {len(items):,}.")
    for item in (each for each in items if _is_negative(each.rating)):
        if known.asks(item.question):
            notes.append(f"“{item.question[:100]}” is asked already.")
            continue
        known.add(item.question)
        source = f"Negative feedback: {item.comment}" if item.comment else "Negative feedback"
        if item.url:
            source += f" {item.url}"
        about = {"status": "pending", "category": "troubleshooting", "source": source}
        drafts.append(without_empty({"question": item.question.strip(), **about}))
    return drafts, notes
