"""Turn `:name` into a driver's own placeholder, and touch nothing else in the SQL."""

from collections.abc import Callable, Mapping
from itertools import pairwise

import sqlglot
from sqlglot.tokenizer_core import TokenType

from evalrepo.references.database import Bound

_MARKERS = {
    "qmark": "?",
    "format": "%s",
    "pyformat": "%({name})s",
    "named": ":{name}",
    "numeric": ":{number}",
    "numeric_dollar": "${number}",
}


class Template:
    """SQL cut at the placeholders that `parameters` names. Strings and comments hold none."""

    def __init__(self, sql: str, parameters: Mapping[str, object], dialect: str) -> None:
        self._parameters = parameters
        self._names: list[str] = []
        self._texts: list[str] = []
        position = 0
        for colon, word in pairwise(sqlglot.tokenize(sql, read=dialect) if parameters else ()):
            name = sql[colon.end + 1 : word.end + 1]
            if colon.token_type is TokenType.COLON and name in parameters:
                self._texts.append(sql[position : colon.start])
                self._names.append(name)
                position = word.end + 1
        self._texts.append(sql[position:])

    def without_placeholders(self) -> str:
        return " NULL ".join(self._texts)

    def bind(self, paramstyle: str) -> tuple[str, Bound]:
        # Drivers look for `%` only when they are given values.
        doubled = self._names and paramstyle in ("format", "pyformat")
        escape: Callable[[str], str] = (lambda text: text.replace("%", "%%")) if doubled else str
        sql = escape(self._texts[0]) + "".join(
            _MARKERS[paramstyle].format(name=name, number=number) + escape(text)
            for number, (name, text) in enumerate(zip(self._names, self._texts[1:], strict=True), 1)
        )
        if paramstyle in ("named", "pyformat"):
            return sql, {name: self._parameters[name] for name in self._names}
        return sql, tuple(self._parameters[name] for name in self._names)
