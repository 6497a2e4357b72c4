"""Write a trusted answer that has been read as the keys of `expect`, so that it needs no query."""

from typing import Any

from evalrepo.answers.types import rows_of
from evalrepo.answers.values import Trusted
from evalrepo.formats.portable import filled
from evalrepo.formats.suite import currency_code, written_value
from evalrepo.settings.rates import write_tolerance


def written_answer(trusted: Trusted) -> dict[str, Any]:
    """The answer's `value` or `values`, with its type, unit and scale. Each figure has its own tolerance."""
    if trusted.type == "values":
        return {
            "values": {
                name: written_answer(each) | {"tolerance": write_tolerance(each.tolerance)}
                for name, each in trusted.value.items()
            }
        }
    value: Any
    if (table := rows_of(trusted.value)) is None:
        value = written_value(trusted)
    elif trusted.type == "list":
        value = [member for (member,) in table.rows]
    elif all(table.columns) and len(set(table.columns)) == len(table.columns):
        value = [dict(zip(table.columns, row, strict=True)) for row in table.rows]
    else:
        value = [*map(list, table.rows)]
    return filled(value=value, type=trusted.type, unit=currency_code(trusted), scale=trusted.scale)
