"""The `args:` of an expectation: for each tool, the arguments of one call or of several."""

from typing import Annotated, Any, NamedTuple

from pydantic import PlainValidator, WithJsonSchema

from evalrepo.definitions.model import invalid, typed_tree


class Choices(NamedTuple):
    """`{one_of: [a, b], optional: true}` in place of a value. Without `one_of`, any value will do."""

    one_of: list[Any] | None
    optional: bool


def choices_of(wanted: Any) -> Choices | None:
    if isinstance(wanted, dict) and wanted and wanted.keys() <= {"one_of", "optional"}:
        return Choices(wanted.get("one_of"), wanted.get("optional", False))
    return None


def _check(wanted: Any) -> None:
    if choices := choices_of(wanted):
        if (
            choices.one_of == []
            or not isinstance(choices.one_of, list | None)
            or not isinstance(choices.optional, bool)
        ):
            raise invalid("`one_of` takes a list of values, and `optional` true or false")
    elif isinstance(wanted, dict) and "one_of" in wanted:
        raise invalid("only `optional` can stand beside `one_of`")
    for each in wanted.values() if isinstance(wanted, dict) else wanted if isinstance(wanted, list) else ():
        _check(each)


def _calls(value: Any) -> list[dict[str, Any]]:
    calls: list[Any] = typed_tree(value if isinstance(value, list) else [value])
    if not calls or not all(isinstance(each, dict) for each in calls):
        raise invalid("it must be a mapping of arguments, or a list of them for several calls")
    _check(calls)
    return calls


Calls = Annotated[list[dict[str, Any]], PlainValidator(_calls), WithJsonSchema({"type": ["object", "array"]})]
