"""Read a request's JSON as the YAML reader would: each number stays as it was typed."""

import json
import re
from collections import Counter
from typing import Any

from evalrepo import limits
from evalrepo.errors import EvalrepoError
from evalrepo.yamlfile.model import Plain

_NO_TEXT = re.compile("[\0\ud800-\udfff]")
_LONG_EXPONENT = re.compile(r"[eE][-+]?\d{3}")


def read_json(data: bytes) -> Any:
    try:
        tree = json.loads(
            data,
            parse_int=_number,
            parse_float=_number,
            parse_constant=_refuse_constant,
            object_pairs_hook=_mapping,
        )
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise EvalrepoError(f"the body is not valid JSON: {error}") from None
    _check(tree, 1)
    return tree


def check_text(text: str) -> None:
    """Neither git's arguments nor UTF-8 can hold these."""
    if _NO_TEXT.search(text):
        raise EvalrepoError("the request holds a NUL character, or half of a character", fix="Remove it.")


def _number(text: str) -> Plain:
    if len(text) > limits.NUMBER_DIGITS or _LONG_EXPONENT.search(text):
        raise EvalrepoError(f"a number has more than the limit of {limits.NUMBER_DIGITS} digits")
    return Plain(text)


def _refuse_constant(word: str) -> None:
    raise EvalrepoError(f"the body is not valid JSON: {word} is no number")


def _mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        [(repeated, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise EvalrepoError(f"the key {repeated[:80]!r} is repeated", fix="Keep one of the two.")
    return mapping


def _check(tree: Any, depth: int) -> None:
    if isinstance(tree, str):
        check_text(tree)
    elif isinstance(tree, dict | list):
        if depth > limits.NESTING:
            raise _too_deep()
        for item in (*tree, *tree.values()) if isinstance(tree, dict) else tree:
            _check(item, depth + 1)


def _too_deep() -> EvalrepoError:
    return EvalrepoError(f"the nesting is deeper than the limit of {limits.NESTING} levels")
