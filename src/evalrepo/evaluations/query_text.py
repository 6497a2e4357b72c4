"""Parse a query, and tell from its text which of its columns are counts or groups."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Literal

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

logging.getLogger("sqlglot").setLevel(logging.ERROR)  # it warns of each statement that it cannot parse

Role = Literal["count", "grouped"] | None
Outputs = list[tuple[str, Role]]
_LONGEST_SQL = 20_000


@lru_cache(maxsize=256)
def parse_query(sql: str, dialect: str | None) -> exp.Query | None:
    """Parse one query. None if it is anything else, or too long."""
    with suppress(SqlglotError, RecursionError, ValueError):
        if len(sql) <= _LONGEST_SQL and isinstance(
            query := sqlglot.parse_one(sql, read=dialect or None), exp.Query
        ):
            return query
    return None


def outputs_of(query: exp.Expr, ctes: Mapping[str, Outputs]) -> Outputs:
    """Each column's name, and whether it is a count or something that the query groups by."""
    for cte in query.ctes if isinstance(query, exp.Query) else ():
        ctes = {**ctes, cte.alias.casefold(): _source_outputs(cte, ctes)}
    if isinstance(query, exp.Subquery):
        return outputs_of(query.this, ctes)
    if isinstance(query, exp.SetOperation):
        sides = zip(outputs_of(query.left, ctes), outputs_of(query.right, ctes), strict=False)
        return [(name, role if role == other else None) for (name, role), (_, other) in sides]
    if not isinstance(query, exp.Select):
        return []
    sources: dict[str, Outputs] = {
        clause.this.alias_or_name.casefold(): _source_outputs(clause.this, ctes)
        for clause in query.iter_expressions()
        if isinstance(clause, exp.From | exp.Join)
    }

    def offered(node: exp.Expr) -> Outputs:
        table = node.text("table").casefold()
        return [each for name, source in sources.items() if table in ("", name) for each in source]

    def role(term: exp.Expr) -> Role:
        while isinstance(term, exp.Alias | exp.Cast | exp.Paren | exp.Coalesce | exp.Filter | exp.Window):
            term = term.this
        if isinstance(term, exp.Column):
            return dict(offered(term)).get(term.name.casefold())
        if isinstance(term, exp.Subquery):
            return next((each for _, each in outputs_of(term, ctes)), None)
        is_count = isinstance(term, exp.Count | exp.CountIf) or (
            isinstance(term, exp.Sum) and role(term.this) == "count"
        )
        return "count" if is_count else None

    outputs: Outputs = []
    for term in query.selects:
        if term.is_star:
            outputs += offered(term)
        else:
            is_grouped = _is_grouped_by(term, len(outputs) + 1, query)
            outputs.append((term.alias_or_name.casefold(), role(term) or ("grouped" if is_grouped else None)))
    return outputs


def _is_grouped_by(term: exp.Expr, position: int, query: exp.Select) -> bool:
    if not (group := query.args.get("group")):
        return False
    if group.args.get("all"):
        return not term.find(exp.AggFunc, exp.Window, exp.Anonymous)
    parts = [part for each in group.iter_expressions() for part in _group_parts(each)]
    spellings = (str(position), term.alias.casefold(), term_text(term.unalias()))
    return any(term_text(part) in spellings for part in parts) or (
        isinstance(inner := term.unalias(), exp.Cast) and term_text(inner.this) in map(term_text, parts)
    )


def _group_parts(node: exp.Expr) -> list[exp.Expr]:
    if isinstance(node, exp.Rollup | exp.Cube | exp.GroupingSets | exp.Tuple):
        return [part for each in node.expressions for part in _group_parts(each)]
    return [node]


def _source_outputs(source: exp.Expr, ctes: Mapping[str, Outputs]) -> Outputs:
    outputs = ctes.get(source.name.casefold(), []) if isinstance(source, exp.Table) else []
    if isinstance(source, exp.CTE | exp.Subquery):
        outputs = outputs_of(source.this, ctes)
    names = [name.casefold() for name in source.alias_column_names]
    return [(name, role) for name, (_, role) in zip(names, outputs, strict=False)] + outputs[len(names) :]


def term_text(node: exp.Expr) -> str:
    """An expression as text for comparing, with its columns unqualified and in lower case."""

    def bare(part: exp.Expr) -> exp.Expr:
        if isinstance(part, exp.Column) and part.name:
            return exp.column(part.name.casefold(), quoted=False)
        return part

    return (
        node.unnest()
        .transform(bare)
        .sql(normalize_functions="lower", comments=False, unsupported_level=sqlglot.ErrorLevel.IGNORE)
    )
