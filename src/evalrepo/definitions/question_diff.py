"""How one question differs between two versions of its evaluation."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from evalrepo.definitions import weakening
from evalrepo.definitions.change import canonical, differences, from_to
from evalrepo.definitions.evaluation import Question
from evalrepo.definitions.expect import Expect
from evalrepo.definitions.rates import write_tolerance
from evalrepo.values.tolerance import Tolerance
from evalrepo.values.trusted import trusted_from_text

_NAMES = {"value": "expected", "sql": "query", "question": "text"}


class Difference(NamedTuple):
    field: str
    old: Any
    new: Any
    words: str
    weakens: str | None  # if the question is official


def question_differences(
    old: Question, new: Question, tolerances: tuple[Tolerance, Tolerance]
) -> Iterator[Difference]:
    """`tolerances` are those in effect, which may be the file's."""
    if old is new and tolerances[0] == tolerances[1]:
        return
    was, now = old.expect or Expect(), new.expect or Expect()
    for key, before, after in differences(_about(old), _about(new)):
        words = from_to(_NAMES.get(key, key), before, after)
        yield Difference(key, before, after, words, weakening.of_question(key, before, after))
    yield from _expect_differences(was, now)
    if was.has_trusted_answer and now.has_trusted_answer and tolerances[0] != tolerances[1]:
        before, after = map(write_tolerance, tolerances)
        reason = weakening.of_expect("tolerance", *tolerances, had_trusted_answer=True)
        yield Difference(
            "expect.tolerance", before, after, from_to("tolerance", *map(str, tolerances)), reason
        )


def _expect_differences(was: Expect, now: Expect) -> Iterator[Difference]:
    old, new = _expected(was), _expected(now)
    ignored = _respelt(was, now)
    sources = [next((key for key in weakening.TRUSTED if side[key] is not None), None) for side in (old, new)]
    if sources[0] and sources[1] and sources[0] != sources[1]:
        first, second = sources[0], sources[1]
        ignored = (first, second)
        words = from_to("expected", _source(first, old[first]), _source(second, new[second]))
        yield Difference(
            "expect", {first: old[first]}, {second: new[second]}, words, "the trusted answer changed"
        )
    for key, before, after in differences(old, new):
        if key in ignored:
            continue
        reason = weakening.of_expect(key, before, after, had_trusted_answer=was.has_trusted_answer)
        # Here a longer list allows more: further calls, or further chunks towards a share.
        if (was.exact_calls and key in ("tools", "args")) or (was.min_recall < 100 and key == "chunks"):
            reason = reason or "a check changed"
        words = from_to(_NAMES.get(key, key), before, after)
        if key == "metric" and before and after:
            words = "metric " + ", ".join(from_to(*each) for each in differences(before, after))
        yield Difference(f"expect.{key}", before, after, words, reason)


def _source(key: str, value: Any) -> Any:
    return f"metric {value['name']}" if key == "metric" else value


def _about(question: Question) -> dict[str, Any]:
    fields = question.model_dump(mode="json", exclude={"id", "expect"})
    return fields | {"question": question.question.strip(), "tags": sorted(set(question.tags))}


def _expected(expect: Expect) -> dict[str, Any]:
    return expect.model_dump(mode="json", exclude={"tolerance"}) | {
        "sql": expect.sql and expect.sql.strip().rstrip(";"),
        "metric": expect.metric and expect.metric.model_dump(mode="json", exclude_defaults=True),
        "keys": None if expect.keys is None else sorted(expect.keys),
    }


def _respelt(was: Expect, now: Expect) -> tuple[str, ...]:
    """The keys that say the same in other words: 1,000 for 1000, or rows whose order does not count."""
    if isinstance(was.value, str) and isinstance(now.value, str):
        old, new = (
            trusted_from_text(str(each.value), each.type, each.unit, each.scale) for each in (was, now)
        )
        return ("value", "type", "unit", "scale") if old == new else ()
    if isinstance(was.value, list) and isinstance(now.value, list) and not was.ordered:
        return ("value",) if sorted(map(canonical, was.value)) == sorted(map(canonical, now.value)) else ()
    return ()
