"""What can be told from the text of a query: how it sorts, and how it differs from another."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import lru_cache
from typing import Literal

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from evalrepo.answers.values import QueryFacts
from evalrepo.grading.evidence import QueryResult

logging.getLogger("sqlglot").setLevel(logging.ERROR)  # it warns of each statement that it cannot parse

Role = Literal["count", "grouped"] | None
Outputs = list[tuple[str, Role]]

_LONGEST_SQL = 20_000
_DAY = re.compile(r"(\d{4}-\d\d-\d\d)([T ](00:00(:00)?|23:59:59(\.9+)?))?")
_FLIPPED: dict[type, type] = {exp.GT: exp.LT, exp.GTE: exp.LTE, exp.LT: exp.GT, exp.LTE: exp.GTE}


def query_facts(sql: str, dialect: str | None, columns: Sequence[str]) -> QueryFacts:
    """What a query's text tells of its result's columns."""
    order = sort_columns(sql, dialect, columns)
    query = parse_query(sql, dialect)
    outputs = _outputs(query, {}) if query else []
    if len(outputs) == len(columns):
        roles = [role for _, role in outputs]
    else:
        by_name = dict(outputs)
        roles = [by_name.get(name.casefold()) for name in columns]
    return QueryFacts(
        counts=frozenset(place for place, role in enumerate(roles) if role == "count"),
        grouped=frozenset(place for place, role in enumerate(roles) if role == "grouped"),
        sorted_by=tuple(order) if order else None,
    )


def _outputs(query: exp.Expr, ctes: Mapping[str, Outputs]) -> Outputs:
    """Each column's name, and whether it is a count or something that the query groups by."""
    for cte in query.ctes if isinstance(query, exp.Query) else ():
        ctes = {**ctes, cte.alias.casefold(): _source_outputs(cte, ctes)}
    if isinstance(query, exp.Subquery):
        return _outputs(query.this, ctes)
    if isinstance(query, exp.SetOperation):
        sides = zip(_outputs(query.left, ctes), _outputs(query.right, ctes), strict=False)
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
            return next((each for _, each in _outputs(term, ctes)), None)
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
    spellings = (str(position), term.alias.casefold(), _text(term.unalias()))
    return any(_text(part) in spellings for part in parts) or (
        isinstance(inner := term.unalias(), exp.Cast) and _text(inner.this) in map(_text, parts)
    )


def _group_parts(node: exp.Expr) -> list[exp.Expr]:
    if isinstance(node, exp.Rollup | exp.Cube | exp.GroupingSets | exp.Tuple):
        return [part for each in node.expressions for part in _group_parts(each)]
    return [node]


def _source_outputs(source: exp.Expr, ctes: Mapping[str, Outputs]) -> Outputs:
    outputs = ctes.get(source.name.casefold(), []) if isinstance(source, exp.Table) else []
    if isinstance(source, exp.CTE | exp.Subquery):
        outputs = _outputs(source.this, ctes)
    names = [name.casefold() for name in source.alias_column_names]
    return [(name, role) for name, (_, role) in zip(names, outputs, strict=False)] + outputs[len(names) :]


def sort_columns(sql: str, dialect: str | None, columns: Sequence[str]) -> list[int] | None:
    """The result's columns that the query sorts by. None unless each part of the sort is among them."""
    query = parse_query(sql, dialect)
    if query is None or not (order := query.args.get("order")):
        return None
    places = [sort_place(each.this, query, columns) for each in order.expressions]
    return None if None in places else [place for place in places if place is not None]


def sort_place(part: exp.Expr, query: exp.Query, columns: Sequence[str]) -> int | None:
    """The result's column that holds one part of the query's sort."""
    names = [name.casefold() for name in columns]
    selected = [each.unalias() for each in query.selects] if len(query.selects) == len(columns) else []
    name = part.name.casefold() if isinstance(part, exp.Column) else None
    if part.is_int and 1 <= int(part.name) <= len(columns):
        return int(part.name) - 1
    if name and not part.text("table") and names.count(name) == 1:
        return names.index(name)
    if part in selected:
        return selected.index(part)
    if len(same := [place for place, each in enumerate(selected) if _same_term(each, part)]) == 1:
        return same[0]
    if name and name in names and query.is_star and not query.args.get("joins"):
        return names.index(name)
    return None


def _same_term(one: exp.Expr, other: exp.Expr) -> bool:
    """Whether two expressions are the same: `n` may be `t.n`, but `a.n` is not `b.n`."""
    tables = [{each.table.casefold() for each in term.find_all(exp.Column)} - {""} for term in (one, other)]
    return _text(one) == _text(other) and (tables[0] == tables[1] or not all(tables))


def row_limit(sql: str, dialect: str | None) -> int | None:
    limit = query.args.get("limit") if (query := parse_query(sql, dialect)) else None
    count = limit and (limit.args.get("expression") or limit.args.get("count"))
    return int(count.name) if count and count.is_int else None


@dataclass
class _Shape:
    """A query's parts, without its aliases, quoting, case and order."""

    tables: set[str] = field(default_factory=set)
    aggregates: set[str] = field(default_factory=set)
    groups: set[str] = field(default_factory=set)
    filters: set[tuple[frozenset[str], str]] = field(default_factory=set)  # the columns, and the condition
    inline: set[str] = field(default_factory=set)  # conditions in CASE, IF and FILTER
    first: dict[str, date] = field(default_factory=dict)  # by column, both days included
    last: dict[str, date] = field(default_factory=dict)


def differences(agent_sql: str, trusted: QueryResult) -> Iterator[str]:
    """Describe how the agent's SQL differs from the trusted query. Yields nothing if either cannot be parsed."""
    queries = parse_query(agent_sql, trusted.dialect), parse_query(trusted.sql, trusted.dialect)
    if queries[0] is None or queries[1] is None:
        return
    agent, wanted = _shape(queries[0], {}), _shape(queries[1], trusted.parameters)
    for verb, ours, theirs in (
        ("computes", agent.aggregates, wanted.aggregates),
        ("reads", agent.tables, wanted.tables),
        ("groups by", agent.groups, wanted.groups),
    ):
        if theirs and ours > theirs:
            yield f"The agent's SQL also {verb} {_listed(ours - theirs)}."
        elif ours != theirs:
            yield f"The agent's SQL {verb} {_listed(ours)}; the trusted query {verb} {_listed(theirs)}."
    added, lacking = agent.filters - wanted.filters, wanted.filters - agent.filters
    periods = _period(agent), _period(wanted)
    # A period may be written as a filter, such as `month = 1`, and then the two cannot be told apart.
    undated = {name for shape in (agent, wanted) for name in shape.first | shape.last}
    if periods[0] != periods[1] and not any(columns & undated for columns, _ in added | lacking):
        yield f"The agent's SQL covers {periods[0]}; the trusted query covers {periods[1]}."
    for columns, condition in sorted(lacking, key=str):
        if instead := {each for each in added if each[0] == columns}:
            added -= instead
            yield f"The agent's SQL filters on {_listed({text for _, text in instead})}, not {condition}."
        elif not columns & undated and condition not in agent.inline:
            yield f"The agent's SQL lacks the filter {condition}."
    yield from (
        f"The agent's SQL adds the filter {text}."
        for columns, text in sorted(added, key=str)
        if not columns & undated and text not in wanted.inline
    )


@lru_cache(maxsize=256)
def parse_query(sql: str, dialect: str | None) -> exp.Query | None:
    with suppress(SqlglotError, RecursionError, ValueError):
        if len(sql) <= _LONGEST_SQL and isinstance(
            query := sqlglot.parse_one(sql, read=dialect or None), exp.Query
        ):
            return query
    return None


def _shape(query: exp.Expr, parameters: dict[str, str | None]) -> _Shape:
    query = query.transform(lambda node: _normal(node, parameters))
    own = {cte.alias.casefold() for cte in query.find_all(exp.CTE)}
    shape = _Shape(
        tables={table.name.casefold() for table in query.find_all(exp.Table)} - own - {""},
        aggregates={_text(each) for each in query.find_all(exp.AggFunc)},
    )
    for node in query.find_all(exp.If, exp.Filter, exp.CountIf):
        shape.inline |= {_text(each) for each in node.find_all(exp.Predicate)}
    for select in query.find_all(exp.Select):
        named = {each.alias.casefold(): each.unalias() for each in select.selects if each.alias}
        named |= {str(number): each.unalias() for number, each in enumerate(select.selects, 1)}
        group = select.args.get("group")
        shape.groups |= {_text(named.get(_text(each), each)) for each in (group.expressions if group else ())}
        clauses = [each.this for name in ("where", "having") if (each := select.args.get(name))]
        clauses += [join.args["on"] for join in select.args.get("joins") or () if join.args.get("on")]
        for condition in (part for clause in clauses for part in _conjuncts(clause)):
            is_join = isinstance(condition, exp.EQ) and all(
                isinstance(each, exp.Column) for each in condition.args.values()
            )
            if not is_join and not _note_period(condition, shape):
                columns = frozenset(each.name.casefold() for each in condition.find_all(exp.Column))
                shape.filters.add((columns, _text(condition)))
    return shape


def _normal(node: exp.Expr, parameters: dict[str, str | None]) -> exp.Expr:
    if isinstance(node, exp.Placeholder) and (value := parameters.get(node.name)) is not None:
        return exp.Literal.number(value) if value.isdecimal() else exp.Literal.string(value)
    if isinstance(node, exp.Count) and isinstance(node.this, exp.Literal):
        return exp.Count(this=exp.Star())
    return node


def _conjuncts(condition: exp.Expr) -> Iterator[exp.Expr]:
    condition = condition.unnest()
    if isinstance(condition, exp.And):
        for part in condition.flatten():
            yield from _conjuncts(part)
    elif isinstance(condition, exp.Between):
        yield exp.GTE(this=condition.this.copy(), expression=condition.args["low"].copy())
        yield exp.LTE(this=condition.this.copy(), expression=condition.args["high"].copy())
    elif isinstance(condition, exp.In) and len(condition.expressions) == 1:
        yield exp.EQ(this=condition.this.copy(), expression=condition.expressions[0].copy())
    else:
        yield condition


def _note_period(condition: exp.Expr, shape: _Shape) -> bool:
    """Take a comparison of a column with a day as one end of a period."""
    if type(condition) not in _FLIPPED:
        return False
    for column, literal, kind in (
        (condition.this, condition.expression, type(condition)),
        (condition.expression, condition.this, _FLIPPED[type(condition)]),
    ):
        name, written = column.find(exp.Column), literal.this if isinstance(literal, exp.Cast) else literal
        if name and written.is_string and (match := _DAY.fullmatch(written.name)):
            with suppress(ValueError, OverflowError):
                time = match[3] or ""
                starts_after = (kind in (exp.GT, exp.GTE) and time.startswith("23")) or (
                    kind is exp.GT and not time
                )
                ends_before = kind is exp.LT and not time.startswith("23")
                day = date.fromisoformat(match[1]) + timedelta(days=starts_after - ends_before)
                (shape.first if kind in (exp.GT, exp.GTE) else shape.last)[name.name.casefold()] = day
                return True
    return False


def _period(shape: _Shape) -> str:
    spans = {
        name
        + (f" from {shape.first[name]}" if name in shape.first else "")
        + (f" to {shape.last[name]}" if name in shape.last else "")
        for name in shape.first | shape.last
    }
    return _listed(spans) if spans else "all dates"


def _text(node: exp.Expr) -> str:
    def bare(part: exp.Expr) -> exp.Expr:
        if isinstance(part, exp.Column) and part.name:
            return exp.column(part.name.casefold(), quoted=False)
        return part

    return (
        node.unnest()
        .transform(bare)
        .sql(normalize_functions="lower", comments=False, unsupported_level=sqlglot.ErrorLevel.IGNORE)
    )


def _listed(names: set[str]) -> str:
    return " and ".join(sorted(names)) or "nothing"
