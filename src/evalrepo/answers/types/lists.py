"""Lists: the members that an answer names, held against the trusted ones."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, Literal

from evalrepo.answers.lists.members import Listed, Wanted, key, kind_of
from evalrepo.answers.table import NUMERIC, Cells, Table, TableDifference
from evalrepo.answers.values import (
    NOTHING,
    Asked,
    Given,
    Match,
    Reading,
    Trusted,
    UnreadableValue,
    contradiction,
)

if TYPE_CHECKING:
    from evalrepo.answers.answer import Answer

SINGLE = False
_SHOWN = 20
_NAMED_IN_MESSAGE = 5


@dataclass(frozen=True, slots=True)
class _Places:
    """A run of places in the list, and the members that may fill them in any order."""

    count: int
    members: tuple[str, ...]


def recognises(given: Given) -> bool:
    return given.several and given.keys is None and given.rows.columns in ((), ("",))


def parse(given: Given) -> Trusted:
    for name in ("unit", "scale", "also", "keys"):
        if getattr(given, name):
            raise contradiction("a list", f"`{name}`")
    if not given.rows.kinds and len(given.rows.columns) > 1:
        raise UnreadableValue(
            f"a list has one column, and this holds {given.rows.shape}",
            "Write `value: [tea, coffee]`, or add `type: table`.",
        )
    column = _member_column(given)
    members = _members(given.rows, column)
    names = {*members, *given.among, *(_members(given.tied, column) if given.tied else ())}
    wanted = Wanted(kind_of(names), given.ordered)
    asked = Asked(given.question, "list", locale=given.locale, names=tuple(sorted(names)), detail=wanted)
    return Trusted(members, _shown(members), asked, rules=given)


def read_value(text: str, asked: Asked, *, is_number: bool) -> Reading:
    from evalrepo.answers.answer import Answer

    answer = Answer(text)
    marked = read_marked(answer, asked)
    return read_sentences(answer, asked) if marked == NOTHING else marked


def read_table(table: Table, asked: Asked) -> Reading:
    from evalrepo.answers.lists import choice, layout

    if not table.rows:
        return choice.listed(())
    if table.only_cell and table.only_cell not in asked.names:
        return read_value(table.only_cell, asked, is_number=False)  # the members may be joined in one cell
    members = layout.table_members(table, asked)
    # A cell holds a name and nothing else, so one that only contains a known name is another name.
    settled = [each if each.is_known else each._replace(is_doubtful=False) for each in members]
    return choice.listed(settled) if settled else NOTHING


def read_marked(answer: "Answer", asked: Asked) -> Reading:
    from evalrepo.answers.lists import choice

    return choice.read_marked(answer, asked)


def read_sentences(answer: "Answer", asked: Asked) -> Reading:
    from evalrepo.answers.lists import choice

    return choice.read_sentences(answer, asked)


def compare(observed: Listed, trusted: Trusted) -> Match:
    given: Given = trusted.rules
    said = {key(member): member for member in observed.members}
    runs = _runs(given)
    missing: list[str] = []
    run_of: dict[Hashable, int] = {}
    for index, run in enumerate(runs):
        named = [key(member) for member in run.members if key(member) in said][: run.count]
        missing += [member for member in run.members if key(member) not in said][: run.count - len(named)]
        run_of |= dict.fromkeys(named, index)
    extra = [member for each, member in said.items() if each not in run_of]
    order = [run_of[each] for each in said if each in run_of]
    misordered = given.ordered and order != sorted(order)

    outcome: Literal["same", "wrong_rows", "wrong_order"] = "same"
    message = None
    if missing or extra:
        outcome = "wrong_rows"
        sides = (("missing", missing), ("extra", extra))
        message = "; ".join(f"{what}: {_shown(names, _NAMED_IN_MESSAGE)}" for what, names in sides if names)
    elif misordered:
        outcome, message = "wrong_order", "the members are right, but in another order"
    difference = TableDifference(
        outcome,
        (given.rows.columns[_member_column(given)] if given.rows.columns else "",),
        missing_count=len(missing),
        extra_count=len(extra),
        missing=tuple((member,) for member in missing[:_SHOWN]),
        extra=tuple((member,) for member in extra[:_SHOWN]),
    )
    says_less = bool(missing and said) and not (extra or misordered or observed.is_whole)
    failure = None if outcome == "same" else outcome
    return Match(failure, _shown(list(said.values())), message=message, table=difference, partial=says_less)


def follow_up(asked: Asked) -> str:
    order = ", in order" if asked.detail.ordered else ""
    return f"Please give your final answer as one bulleted list{order}, with nothing else. If it is empty, say None."


def _member_column(given: Given) -> int:
    """The first column that is not a measure. A column of numbers is one, unless nothing else names the rows."""
    kinds = given.rows.kinds
    if len(kinds) < 2:
        return 0
    labels = [place for place, kind in enumerate(kinds) if kind not in (*NUMERIC, "boolean")]
    if labels:
        return labels[0]
    whole = [place for place, kind in enumerate(kinds) if kind == "integer"]
    return min(given.query().grouped or whole, default=0)


def _members(rows: Table, column: int) -> tuple[str, ...]:
    """A column's distinct values. NULL is nobody."""
    cells = (cell.strip() for row in rows.rows if (cell := row[column]) and cell.strip())
    return tuple({key(cell): cell for cell in cells}.values())


def _runs(given: Given) -> list[_Places]:
    """The trusted members in runs that tie in the query's sort. Those that tie at its LIMIT join the last."""
    column = _member_column(given)
    sorted_by = given.query().sorted_by if given.ordered or given.tied else None
    seen: set[Hashable] = set()

    def unseen(rows: Iterable[Cells]) -> tuple[str, ...]:
        members = _members(Table((), tuple(rows)), column)
        fresh = tuple(member for member in members if key(member) not in seen)
        seen.update(map(key, fresh))
        return fresh

    rows = given.rows.rows
    ranks: Sequence[object] = given.ranks or [
        [row[place] for place in sorted_by or (column,)] for row in rows
    ]
    ties = (unseen(rows[at] for at in tie) for _, tie in groupby(range(len(rows)), ranks.__getitem__))
    runs = [_Places(len(members), members) for members in ties if members]
    if runs and given.tied:
        runs[-1] = _Places(runs[-1].count, runs[-1].members + unseen(given.tied.rows))
    return runs


def _shown(members: Sequence[str], most: int = _SHOWN) -> str:
    more = f" and {len(members) - most:,} more" if len(members) > most else ""
    return ", ".join(members[:most]) + more or "none"
