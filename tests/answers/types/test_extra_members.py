"""A right answer stops passing when any one of its members or rows is taken out of the trusted value."""

import random

import pytest

from evalrepo.answers import ladder, types
from evalrepo.answers.table import Table
from evalrepo.answers.values import Given, Tolerance

NAMES = ["barley", "rye", "green tea", "plum jam", "honey", "Assam", "Sencha", "Earl Grey", "bank notes"]
LISTS = [
    (False, "{A}, {b} and {c} sold out."),
    (False, "Remember to restock {a}, {b} and {c}."),
    (False, "{A} (90 units), {b} (70) and {c} (40)."),
    (False, "- {a}\n- {b}\n- {c}"),
    (True, "{A} ($90) > {b} ($70) > {c} ($40)"),
    (True, "{A} sold the most ($90), then {b} ($70) and {c} ($40)."),
    (True, "{A} leads, followed by {b}, and finally {c}."),
    (True, "{A} is first (50%), {b} second (30%) and {c} third (20%)."),
    (True, "1) {A}, 50%  2) {B}, 30%  3) {C}, 20%"),
]
TABLES = [
    "{A} took $90, {b} $70 and {c} $40.",
    "{A} took $90. {B} made $70, and {c} brought in $40.",
    "We took $90 from {a}, $70 from {b} and $40 from {c}.",
    "{A} made $90, versus $70 for {b}. {C} made $40.",
    "**{A}**\n- Revenue: $90\n\n**{B}**\n- Revenue: $70\n\n**{C}**\n- Revenue: $40",
    "<table><tr><td>{a}</td><td>$90</td></tr><tr><td>{b}</td><td>$70</td></tr><tr><td>{c}</td><td>$40</td></tr></table>",
]


def answers(template):
    chance = random.Random(7)
    for _ in range(25):
        names = chance.sample(NAMES, 3)
        capitalised = [name[0].upper() + name[1:] for name in names]
        yield names, template.format(**dict(zip("abcABC", names + capitalised, strict=True)))


def check(answer, rows, given):
    def passes(kept):
        return ladder.climb(ladder.Reply(answer), types.parse(given(tuple(kept)))).passes

    assert passes(rows), answer
    for dropped in rows:
        assert not passes(row for row in rows if row != dropped), (answer, dropped)


@pytest.mark.parametrize(("ordered", "template"), LISTS)
def test_a_list_with_an_unknown_member_does_not_pass(ordered, template):
    question = "Rank the products by sales." if ordered else "Which products sold out?"
    for names, answer in answers(template):
        check(
            answer,
            [(name,) for name in names],
            lambda rows: Given(Table(("",), rows), question=question, several=True, ordered=ordered),
        )


@pytest.mark.parametrize("template", TABLES)
def test_a_table_with_an_unknown_row_does_not_pass(template):
    columns, question = ("product", "revenue"), "Revenue by product?"
    for names, answer in answers(template):
        check(
            answer,
            list(zip(names, ("90", "70", "40"), strict=True)),
            lambda rows: Given(Table(columns, rows), "table", tolerance=Tolerance(), question=question),
        )
