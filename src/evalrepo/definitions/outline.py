"""As much as can be read of a definition's file, valid or not."""

import pickle
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from evalrepo.definitions.checking import check, salvage
from evalrepo.definitions.document import Document
from evalrepo.definitions.evaluation import OFFICIAL, Evaluation, Question
from evalrepo.definitions.files import Files
from evalrepo.errors import EvalrepoError

_QUESTIONS_KEPT = 20_000
_questions: dict[bytes, Question | None] = {}


@dataclass(frozen=True)
class Outline:
    header: Evaluation | None  # None where nothing can be read
    questions: dict[str, Question] = field(default_factory=dict)
    faulty: dict[str, Any] = field(default_factory=dict)  # the other questions, as written
    fault: str | None = None

    def guards(self, question: Question) -> bool:
        """Whether a gate rests on this question."""
        return bool(self.header and not self.header.archived) and question.status in OFFICIAL

    @property
    def guards_any(self) -> bool:
        return any(map(self.guards, self.questions.values()))


def content(files: Files, path: str) -> bytes | str:
    """A file's bytes, or why there are none."""
    try:
        data = files.read(path)
    except EvalrepoError as error:
        return error.problem.message
    return "this link leads to no file" if data is None else data


def mapping(data: bytes | str) -> tuple[dict[str, Any] | None, str | None]:
    """A file's keys, and its first fault as YAML."""
    if isinstance(data, str):
        return None, data
    try:
        document = Document.of(data, "")
    except EvalrepoError as error:
        return None, error.problem.message
    if not isinstance(document.root.data, dict | None):
        return None, "the file must be a mapping of keys"
    return document.root.data or {}, next((problem.message for problem in document.problems), None)


@lru_cache(maxsize=4)  # in a history, each version is the new side and then the old one
def outline(data: bytes | str) -> Outline:
    tree, fault = mapping(data)
    if tree is None:
        return Outline(None, fault=fault)
    written = tree.get("questions")
    known = {"questions": [*map(_known, written)]} if isinstance(written, list) else {}
    header, problems = check(Evaluation, tree | known, [])
    fault = fault or next((problem.message for problem in problems), None)
    if not isinstance(written, list):
        return Outline(header, fault=fault)
    read = header.questions if header else [salvage(Question, each) for each in written]
    questions: dict[str, Question] = {}
    faulty: dict[str, Any] = {}
    for question, raw in zip(read, written, strict=True):
        if question and questions.setdefault(question.id, question) is not question:
            fault = fault or f"the id {question.id!r} is taken"
        elif not question and isinstance(raw, dict) and isinstance(raw.get("id"), str):
            faulty[raw["id"]] = raw
    if header is None:
        sound = {
            key: item for key, item in tree.items() if check(Evaluation, {key: item, "questions": []}, [])[0]
        }
        header = Evaluation.model_validate(sound | {"questions": []})
    return Outline(header, questions, faulty, fault)


def _known(written: Any) -> Any:
    """Most questions are the same from one version to the next, and are checked once."""
    # Unlike equality, a pickle tells 1 from "1". It is only a key, and is never loaded.
    key = pickle.dumps(written)
    if key not in _questions:
        if len(_questions) >= _QUESTIONS_KEPT:
            _questions.clear()
        _questions[key] = check(Question, written, [])[0]
    return _questions.get(key) or written
