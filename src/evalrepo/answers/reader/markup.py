"""Turn Markdown, HTML and LaTeX into plain prose that still knows where it came from."""

import re
from bisect import bisect_right
from dataclasses import dataclass, field, replace

from evalrepo.answers.exact import shift
from evalrepo.answers.reader.mention import Mention, any_of
from evalrepo.answers.reader.question import Question
from evalrepo.answers.types import CODES, SCALE_WORDS, SIGNS, Number

_PLACES = SCALE_WORDS | {"000": 3, "000s": 3, "mrd": 9, "tsd": 3}
_MONEY = any_of([*SIGNS, *CODES])
# Most single letters are a scale only beside a currency: `(m)` is metres, and `(B)` names a line.
_SCALE = rf"(?ai:{any_of(word for word in _PLACES if len(word) > 1)})\b|[KM]\b|(?<=[$€£])[kmbB]\b"
UNIT = re.compile(
    rf"(?:\((?:\w+ )??(?:[Ii]n )?|\b[Ii]n |, (?={_MONEY})|(?=[$€£][A-Za-z]))"
    rf"(?:(?P<percent>%)|(?:(?P<money>{_MONEY}),? ?(?:in )?)?['’]?(?P<scale>{_SCALE})\.?"
    rf"(?: ?(?:of )?(?P<money_after>{_MONEY})| of [\w. ]{{0,12}}dollars)?)"
    r"(?:, except[^()|\n]{0,60})?(?:\)|(?=[ *]*(?:[:|]|$)))"
)
_LABEL = re.compile(rf"{UNIT.pattern} ?:\s*")
_REACH = 120


def with_heading(mention: Mention, text: str, question: Question) -> Mention:
    """The mention in the unit that its label declares, unless it has one of its own."""
    number = mention.value
    if not isinstance(number, Number) or number.scaled or number.percent:
        return mention
    if ":" not in text[max(0, mention.start - 4) : mention.start]:
        return mention
    labels = _LABEL.finditer(text, max(0, mention.start - _REACH), mention.start)
    label = next((each for each in labels if each.end() == mention.start), None)
    if label is None:
        return mention
    if label["percent"]:
        return mention if number.currency else replace(mention, value=replace(number, percent=True))
    money = label["money"] or label["money_after"]
    if question.kind in ("percent", "year") or question.asked.type == "ratio":
        return mention
    if money and question.kind == "count":
        return mention
    amount = shift(number.amount, _PLACES[label["scale"].lower()])
    return replace(mention, value=Number(amount, False, number.currency or SIGNS.get(money, money), True))


_HEADING_LENGTH = 80

# Every repeat is bounded or cannot fail, so that unclosed markup costs no more than closed.
_BLOCK = re.compile(
    r"""^[ ]{0,8}(?P<fence>```|~~~)(?P<language>[\w+-]*+)[ ]*+\n(?P<code>(?s:.*?))(?:(?P=fence)|\Z)
    | ^<think(?:ing)?>(?s:.*?)(?:</think(?:ing)?>|\Z)
    | ^(?P<header>[^\n|]*+\|.*+)\n[ |:]*+-[- :]*+\|[-| :]*+$(?P<rows>(?:\n[^\n|]*+\|.*+)*+)""",
    re.MULTILINE | re.VERBOSE,
)
_OUTPUT_LANGUAGES = {"", "text", "txt", "plaintext", "json", "math", "latex", "output", "markdown"}
_QUERY = re.compile(r"\s*+(?:select|with)\s", re.IGNORECASE)
_INLINE = re.compile(
    r"""(?=[-*_`~\[\]<>\\{}$:&#+•hwS【\n\d⁰¹²³⁴-⁹])(?:
      (?P<marker>^(?:[-*+•>]|\#{1,6}|\d{1,2}[.)](?![ ]\w+\.?[ ]\d{4}\b))[ ]++(?=\S))
    | (?P<join>\n\s{0,20}(?=[=≈])|(?<=:)\s{0,4}\n\s{0,20}(?=[*\\\[$€£ ]{0,6}-?\d(?!\d?[.)][ ])))
    | (?P<line>\n[ \t]{1,20}(?:[-*+•]|\d{1,2}[.)])[ ]|<br[ ]?/?>|</(?:p|li|tr|div|h\d)>)
    | (?P<stress>\*\*|__|</?(?:b|strong)>)
    | (?P<boxed>\\boxed)
    | (?P<space>(?:https?://|www\.)[^\s)>|]++ | \]\([^\s()]{1,2000}\) | </t[dh]> | &nbsp;
        | \[\^?\d{1,2}(?:[-,][ ]?\d{1,2}){0,9}\](?<=[\s\S]{5}) | 【[^【】]{0,80}】
        | <sup>[^<]{0,20}</sup> | [⁰¹²³⁴-⁹]++ | ~~[^~\n]{1,80}~~
        | `(?=[^`\n]{0,20}[A-Za-z_]{2}[^`\n]{0,80}[ =(<>][^`\n]{0,80}\d)(?<!\S`)[^`\n]{1,500}`
        | ^SELECT\s.*+ )
    | \\(?P<command>[A-Za-z]++|[^A-Za-z\d])
    | (?P<fraction>\}\{)
    | </?[a-z][a-z\d]{0,10}(?:[ ][^<>\n]{0,200})?> | [`{}] | \$\$
    | (?<![\w)])[*_](?=[^\s*]) | (?<=[^\s*])[*_](?![\w($])
    )""",
    re.MULTILINE | re.VERBOSE,
)
_COMMANDS = {
    "$": "$", "%": "%", ",": "\u202f", " ": " ", "\\": "\n", "approx": "≈", "times": "×", "cdot": "×",
    "div": "÷", "pm": "±", "euro": "€", "pounds": "£", "-": "-", ".": ".",
}  # fmt: skip
_REPLACEMENTS = {"join": " ", "line": "\n", "space": " ", "fraction": " / ", "boxed": " answer: "}
_CELL = re.compile(r"[^|]+")
_HAS_OWN_UNIT = re.compile(r"%|\b(?:per|eps|price|margin|rate|ratio|year|count)\b", re.IGNORECASE)
_NAMES_A_ROW = re.compile(r"[^\W\d]{2}|[QH]\d|^\W*(?:19|20)\d\d\b")


@dataclass(slots=True)
class Prose:
    given: str
    source: str  # what was given, with LF for CRLF, so that no pattern needs to know both
    text: str = ""
    _pieces: list[str] = field(default_factory=list)
    _starts: list[int] = field(default_factory=lambda: [0])
    _origins: list[int] = field(default_factory=list)  # -1 for words that were put in
    _stress_marks: list[int] = field(default_factory=list)

    def is_original(self, position: int) -> bool:
        return self._origins[bisect_right(self._starts, position) - 1] >= 0

    def is_stressed(self, position: int) -> bool:
        return bisect_right(self._stress_marks, position) % 2 == 1

    def span(self, start: int, end: int) -> tuple[int, int]:
        """Where that stretch of the prose stands in the text that was given."""
        return self._origin(start), self._origin(end - 1) + 1

    def _origin(self, position: int) -> int:
        piece = bisect_right(self._starts, position) - 1
        origin = self._origins[piece] + position - self._starts[piece]
        line_end = self.given.find("\r\n")
        while 0 <= line_end <= origin:
            origin += 1
            line_end = self.given.find("\r\n", line_end + 2)
        return origin

    def _add(self, piece: str, origin: int = -1) -> None:
        if piece:
            self._pieces.append(piece)
            self._origins.append(origin)
            self._starts.append(self._starts[-1] + len(piece))

    def _add_inline(self, start: int, end: int) -> None:
        for found in _INLINE.finditer(self.source, start, end):
            self._add(self.source[start : found.start()], start)
            start = found.end()
            if found.lastgroup == "stress":
                self._stress_marks.append(self._starts[-1])
            elif found.lastgroup == "command":
                self._add(_COMMANDS.get(found["command"], ""), start - 1)
            else:
                self._add(_REPLACEMENTS.get(found.lastgroup or "", ""), found.start())
        self._add(self.source[start:end], start)

    def _add_table(self, table: re.Match[str]) -> None:
        """Each cell becomes a line of its own: `row column (unit): cell`."""
        headers = table["header"].strip().strip("|").split("|")
        columns = [(_heading(cell), _unit(cell)) for cell in headers]
        above = self.source[max(0, table.start() - 2 * _HEADING_LENGTH) : table.start()]
        title = above.rstrip().rpartition("\n")[2][-_HEADING_LENGTH:]
        caption, titled = _unit(title), _heading(title).strip()
        if any(column.strip() == titled for column, _ in columns if titled):
            # A caption that names one column speaks for that column alone.
            columns = [
                (column, unit or (caption if column.strip() == titled else "")) for column, unit in columns
            ]
            caption = ""
        position = table.start("rows")
        for row in table["rows"].split("\n"):
            indent = len(row) - len(row.lstrip())
            cells = _CELL.finditer(self.source, position + indent, position + len(row))
            name = row_unit = ""
            for (column, unit), cell in zip(columns, cells, strict=False):
                # The unit in the corner or the caption is the whole table's.
                shared = (columns[0][1] if name else "") or caption
                if shared and _HAS_OWN_UNIT.search(f"{name} {column}"):
                    shared = ""
                self._add(f"\n{name} {column} {unit or row_unit or shared}: ")
                self._add_inline(*cell.span())
                if len(name) < _HEADING_LENGTH and _NAMES_A_ROW.search(cell[0]):
                    name += " " + _heading(cell[0])
                    row_unit = row_unit or _unit(cell[0])
            position += len(row) + 1


def to_prose(given: str) -> Prose:
    source = given.replace("\r\n", "\n")
    prose = Prose(given, source)
    position = 0
    for block in _BLOCK.finditer(source):
        prose._add_inline(position, block.start())
        position = block.end()
        if block["header"]:
            prose._add_table(block)
        elif block["fence"] and block["language"] in _OUTPUT_LANGUAGES and not _QUERY.match(block["code"]):
            prose._add_inline(*block.span("code"))
    prose._add_inline(position, len(source))
    prose.text = "".join(prose._pieces)
    return prose


def _heading(cell: str) -> str:
    return re.sub(r"[^\w%-]+", " ", UNIT.sub("", cell.strip()[:_HEADING_LENGTH]))


def _unit(heading: str) -> str:
    found = UNIT.search(heading.strip()[:_HEADING_LENGTH])
    return found[0] if found else ""
