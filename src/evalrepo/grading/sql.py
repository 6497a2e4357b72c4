"""What can be told from the text of a query: how it sorts, and how it differs from another."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, timedelta

from sqlglot import exp

from evalrepo.answers.values import QueryFacts
from evalrepo.evaluations.query_text import outputs_of, parse_query, term_text
from evalrepo.grading.evidence import QueryResult

_DAY = re.compile(r"(\d{4}-\d\d-\d\d)([T ](00:00(:00)?|23:59:59(\.9+)?))?")
_FLIPPED: dict[type, type] = {exp.GT: exp.LT, exp.GTE: exp.LTE, exp.LT: exp.GT, exp.LTE: exp.GTE}


def query_facts(sql: str, dialect: str | None, columns: Sequence[str]) -> QueryFacts:
    """What a query's text tells of its result's columns."""
    order = sort_columns(sql, dialect, columns)
    query = parse_query(sql, dialect)
    outputs = outputs_of(query, {}) if query else []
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
    return term_text(one) == term_text(other) and (tables[0] == tables[1] or not all(tables))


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


def _shape(query: exp.Expr, parameters: dict[str, str | None]) -> _Shape:
    query = query.transform(lambda node: _normal(node, parameters))
    own = {cte.alias.casefold() for cte in query.find_all(exp.CTE)}
    shape = _Shape(
        tables={table.name.casefold() for table in query.find_all(exp.Table)} - own - {""},
        aggregates={term_text(each) for each in query.find_all(exp.AggFunc)},
    )
    for node in query.find_all(exp.If, exp.Filter, exp.CountIf):
        shape.inline |= {term_text(each) for each in node.find_all(exp.Predicate)}
    for select in query.find_all(exp.Select):
        named = {each.alias.casefold(): each.unalias() for each in select.selects if each.alias}
        named |= {str(number): each.unalias() for number, each in enumerate(select.selects, 1)}
        group = select.args.get("group")
        shape.groups |= {
            term_text(named.get(term_text(each), each)) for each in (group.expressions if group else ())
        }
        clauses = [each.this for name in ("where", "having") if (each := select.args.get(name))]
        clauses += [join.args["on"] for join in select.args.get("joins") or () if join.args.get("on")]
        for condition in (part for clause in clauses for part in _conjuncts(clause)):
            is_join = isinstance(condition, exp.EQ) and all(
                isinstance(each, exp.Column) for each in condition.args.values()
            )
            if not is_join and not _note_period(condition, shape):
                columns = frozenset(each.name.casefold() for each in condition.find_all(exp.Column))
                shape.filters.add((columns, term_text(condition)))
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


def _listed(names: set[str]) -> str:
    return " and ".join(sorted(names)) or "nothing"
