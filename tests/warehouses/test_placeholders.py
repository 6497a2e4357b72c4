import pytest

from evalrepo.warehouses.database import Template


@pytest.mark.parametrize(
    ("style", "sql", "values"),
    [
        ("qmark", "select ? % ?, ':a', x::a", (2, 1)),
        ("format", "select %s %% %s, ':a', x::a", (2, 1)),
        ("pyformat", "select %(b)s %% %(a)s, ':a', x::a", {"a": 1, "b": 2}),
        ("named", "select :b % :a, ':a', x::a", {"a": 1, "b": 2}),
        ("numeric", "select :1 % :2, ':a', x::a", (2, 1)),
        ("numeric_dollar", "select $1 % $2, ':a', x::a", (2, 1)),
    ],
)
def test_each_driver_gets_its_own_style(style, sql, values):
    template = Template("select :b % :a, ':a', x::a", {"a": 1, "b": 2, "unused": 3}, "postgres")
    assert template.bind(style) == (sql, values)
