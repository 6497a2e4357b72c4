"""A `metric:` block as arguments of `mf query`, which binds nothing and renders each filter as Jinja."""

import re
from decimal import Decimal

from sqlglot import Dialect, exp

from evalrepo.definitions.metric import Metric, MetricQuery
from evalrepo.definitions.model import Plain
from evalrepo.references.database import QueryFailed
from evalrepo.values.table import cell_text

# MetricFlow also indents the lines of a filter, which would change a value that has two.
_WOULD_CHANGE = re.compile(r"\{[{%#]|[\x00-\x1f\x85\u2028\u2029\ud800-\udfff]")


def arguments(metric: Metric, query: MetricQuery, adapter: str) -> list[str]:
    asked = ["--metrics", _name(str(metric.name))]
    if groups := ",".join(map(_name, query.by)):
        asked += ["--group-by", groups, "--order", groups]
    # --start-time and --end-time widen to the grain of the grouping. A filter does not.
    time = f"{{{{ TimeDimension('{_name(metric.time or 'metric_time__day')}') }}}}"
    bounds = ((">=", query.start), ("<=", query.end))
    conditions = [f"{time} {sign} CAST('{day}' AS DATE)" for sign, day in bounds if day]
    conditions += [_equals(name, values, adapter) for name, values in query.where.items()]
    return asked + [part for condition in conditions for part in ("--where", condition)]


def _name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
        raise QueryFailed("rejected", f"{name!r} is not a name in MetricFlow, such as sale__region")
    return name


def _equals(name: str, values: object, adapter: str) -> str:
    kind = "Dimension" if "__" in name or name == "metric_time" else "Entity"
    column = f"{{{{ {kind}('{_name(name)}') }}}}"
    listed = values if isinstance(values, list) else [values]
    literals = ", ".join(_literal(value, adapter) for value in listed if value is not None)
    tests = [f"{column} IN ({literals})"] if literals else []
    if None in listed:
        tests.append(f"{column} IS NULL")
    return tests[0] if len(tests) == 1 else f"({' OR '.join(tests)})"


def _literal(value: object, adapter: str) -> str:
    if isinstance(value, Plain):
        return str(Decimal(value))
    text = str(cell_text(value))
    if isinstance(value, bool):
        return text
    if found := _WOULD_CHANGE.search(text):
        raise QueryFailed(
            "rejected", f"MetricFlow would change the value {text!r}, since it holds {found[0]!r}"
        )
    dialect = Dialect.get(adapter)
    if dialect is None and re.search(r"['\\]", text):
        raise QueryFailed("rejected", f"it is not known how {adapter} quotes the value {text!r}")
    return exp.Literal.string(text).sql(dialect)
