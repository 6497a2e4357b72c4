"""What is wrong with one file's data, judged without the files around it."""

from typing import Any, NamedTuple

from evalrepo.definitions.checking import check
from evalrepo.definitions.evaluation import Evaluation, Question
from evalrepo.definitions.metric import Metric
from evalrepo.definitions.names import ENVIRONMENTS, METRICS


class Fault(NamedTuple):
    question: str | None
    field: str | None
    message: str


def faults(data: Any, path: str) -> list[Fault]:
    folder = path.rpartition("/")[0].rpartition("/")[2]
    if folder == METRICS:
        return [Fault(None, None, problem.message) for problem in check(Metric, data, [])[1]]
    if folder == ENVIRONMENTS and isinstance(data, dict):
        from evalrepo.definitions.settings import Settings

        return [Fault(None, None, problem.message) for problem in Settings(data).problems()]
    questions = data.get("questions") if isinstance(data, dict) else None
    if not isinstance(questions, list):
        return [Fault(None, None, problem.message) for problem in check(Evaluation, data, [])[1]]
    found = [
        Fault(None, None, problem.message) for problem in check(Evaluation, data | {"questions": []}, [])[1]
    ]
    # Only `expect` has rules across keys, so it is there that two sound changes can clash.
    return found + [
        Fault(str(question.get("id")) if isinstance(question, dict) else None, "expect", problem.message)
        for question in questions
        for problem in check(Question, question, [])[1]
    ]
