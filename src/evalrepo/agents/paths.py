"""The `response:` block: a JMESPath for each field, over replies whose numbers are Decimals."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

import jmespath
from jmespath import functions

from evalrepo.agents.fields import label
from evalrepo.agents.protocol import AgentFailure
from evalrepo.agents.trees import json_text, whole_characters

# JMESPath knows its argument types by class name, and has no other way to learn one.
functions.TYPES_MAP["Decimal"] = "number"
functions.REVERSE_TYPES_MAP["number"] += ("Decimal",)


class _Exact(functions.Functions):
    """The built-in `to_number` would make 1 of Decimal("1.5"), and `to_string` would quote it."""

    @functions.signature({"types": []})
    def _func_to_number(self, item: Any) -> Decimal | None:
        try:
            number = Decimal(label(item) or "")
        except ArithmeticError:
            return None
        return number if number.is_finite() else None

    @functions.signature({"types": []})
    def _func_to_string(self, item: Any) -> str:
        return json_text(item) if (text := label(item)) is None else text


_OPTIONS = jmespath.Options(custom_functions=_Exact())


def finder(name: str, path: str) -> Callable[[Any], Any]:
    compiled = jmespath.compile(path)

    def find(tree: Any) -> Any:
        try:
            found = compiled.search(tree, _OPTIONS)
        except (ValueError, TypeError, ArithmeticError) as error:
            # A function was handed something that this reply, or this event of a stream, lacks.
            if getattr(error, "actual_type", None) == "null":
                return None
            message = f"the path of `{name}` under `response:` fails on the reply: {error}"
            raise AgentFailure(whole_characters(message)) from None
        # A filter that matches nothing gives an empty list, which is not an empty answer.
        return None if found == [] and name in ("answer", "value", "sql") else found

    return find
