"""Find what each line and sentence of an answer states of a table's rows.

Each sentence is cut into clauses. A label opens a row, and takes the figures of its clause and of the unlabelled
clauses after it.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from evalrepo.answers import markdown
from evalrepo.answers.answer import Answer
from evalrepo.answers.language.names import find_proper_names
from evalrepo.answers.tables.amounts import COMPARES, Figure, by_measure, find_figures
from evalrepo.answers.tables.headings import stems
from evalrepo.answers.tables.shape import Label, Shape

SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\bvs\.)(?<!\b[A-Za-z]\.)(?<!\bSt\.)(?<!\bDr\.)\s+(?=[^a-z\d])")
_HTML_CELL = re.compile(r"</?t(?:able|head|body|[rhd])\b[^<>]{0,200}>")
BRACKETS = re.compile(r"\([^()]*\)")
_CLAUSE_END = re.compile(
    r"[,;](?!\d)|[·•|→]| / |\b(?:and|but|while|whereas|then|followed by|ahead of|behind|versus|vs|compared|against)\b"
)
SUMS_UP = re.compile(
    r"(?i)\b(?:totals?|totall?ing|overall|altogether|together|combined|in all|across|sum|blended|gap|difference"
    r"|full[- ]year|not counted|left out|exclud\w+|includ\w+|average (?:is|was|of))\b|^\W*(?:out )?of\b"
)
_SHARES = re.compile(r"\b(?:tied?|both|each|apiece)\b")


class Line(NamedTuple):
    text: str
    span: tuple[int, int]
    group: tuple[int, int]  # lines of one list level, or of one paragraph, share it
    is_entry: bool  # a list's item, a heading or one of several lines, and so no running prose


@dataclass
class Statement:
    """What one passage says of one row."""

    labels: dict[int, str]
    line: Line
    figures: list[Figure] = field(default_factory=list)


class _Stray(NamedTuple):
    """A figure in a clause that has no known label."""

    figure: Figure
    clause: str
    line: Line
    beside: int  # how many labels its sentence has


def answer_lines(answer: Answer) -> Iterator[Line]:
    passage = 0
    for before, block in zip([None, *answer.blocks], answer.blocks, strict=False):
        if not (isinstance(before, markdown.ListItem) and isinstance(block, markdown.ListItem)):
            passage += 1
        if isinstance(block, markdown.TableBlock) or (
            isinstance(block, markdown.Code) and block.language == "sql"
        ):
            continue
        plain = _HTML_CELL.sub(" ", block.text.plain.replace("</tr>", "\n"))
        texts = [each.strip() for each in plain.split("\n")]
        depth = block.depth if isinstance(block, markdown.ListItem) else 0
        is_entry = len(texts) > 1 or not isinstance(block, markdown.Paragraph)
        for text in filter(None, texts):
            closed = f"{text}:" if isinstance(block, markdown.Heading) else text
            yield Line(closed, (block.text.start, block.text.end), (passage, depth), is_entry)


class RowReader:
    """Goes through the lines, and keeps the labels that the next figure would belong to."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self.statements: list[Statement] = []
        self.strays: list[_Stray] = []
        self.bracketed: list[
            _Stray
        ] = []  # strays in brackets, which are remarks unless the rows' stand so too
        self.unlabelled: list[
            _Stray
        ] = []  # strays, and the figures that the open row took for want of a label
        self.unknown_sharers: list[str] = []
        self.unlabelled_sections: set[tuple[int, int]] = set()
        self._labels: dict[int, str] = {}  # the outermost first
        self._open: Statement | None = None
        self._heads_section = False  # the open row's label stood alone, above its figures

    def read(self, line: Line) -> None:
        for sentence in SENTENCE_END.split(line.text):
            sentence = BRACKETS.sub(self._without_comparison, sentence)
            labels = self.shape.find(sentence)
            clauses = self._clauses(sentence, labels)
            figures = find_figures(sentence, labels, clauses, self.shape)
            if labels:
                self._heads_section = not figures and (line.is_entry or len(sentence) < 60)
            elif not self._continues(sentence, figures):
                self._open, self._heads_section = None, False
            if not (self.shape.labels or self._open):
                self._open = self.statements[0] if self.statements else self._state([], line)
            self._read_sentence(sentence, line, labels, figures, clauses)

    def _continues(self, sentence: str, figures: list[Figure]) -> bool:
        """Whether a sentence with no label goes on about the open row."""
        if not (self._open and figures) or (
            SUMS_UP.search(sentence.partition(":")[0]) and not self._heads_section
        ):
            return False
        if self._heads_section:
            return not any(each.words == figures[0].words for each in self._open.figures)
        return len(self._open.figures) < len(self.shape.measures) and not _has_name(sentence, self.shape)

    def _without_comparison(self, brackets: re.Match[str]) -> str:
        is_comparison = COMPARES.search(brackets[0]) or re.search("ahead of|behind", brackets[0])
        return " " * len(brackets[0]) if is_comparison else brackets[0]

    def _clauses(self, sentence: str, labels: list[Label]) -> list[int]:
        """Where each clause starts, and where the last ends. Neither a label nor brackets are cut."""
        masked = list(BRACKETS.sub(lambda found: "_" * len(found[0]), sentence))
        for label in labels:
            masked[label.start : label.end] = "_" * (label.end - label.start)
        return [0, *(cut.start() for cut in _CLAUSE_END.finditer("".join(masked))), len(sentence)]

    def _read_sentence(
        self, sentence: str, line: Line, labels: list[Label], figures: list[Figure], clauses: list[int]
    ) -> None:
        main = [each for each in figures if not (each.is_aside or each.is_bracketed)]
        if len(labels) == len(main) > 1 and len({label.place for label in labels}) == 1 == len(
            self.shape.measures
        ):
            is_apart = labels[-1].end <= main[0].start or main[-1].end <= labels[0].start
            if is_apart or "respectively" in sentence:
                for label, figure in zip(labels, main, strict=True):
                    self._state([label], line).figures.append(figure)
                return
        label_starts, figure_starts = [each.start for each in labels], [each.start for each in figures]
        for start, end in pairwise(clauses):
            named = labels[bisect_left(label_starts, start) : bisect_left(label_starts, end)]
            given = figures[bisect_left(figure_starts, start) : bisect_left(figure_starts, end)]
            clause = sentence[start:end]
            if not named:
                self.unlabelled += (_Stray(each, clause, line, len(labels)) for each in given)
            if labels and given and _SHARES.search(clause) and clause.startswith("and"):
                # In "tea and jam tie at 5", both are rows, whichever is known.
                first = clauses[max(0, bisect_left(clauses, start) - 1)]
                has_first = bisect_left(label_starts, first) < bisect_left(label_starts, start)
                if has_first != bool(named) and not re.search(r"\d", sentence[first:start]):
                    self.unknown_sharers.append(sentence[first:end])
            if named:
                self._read_clause(named, given, line)
                if given and _SHARES.search(clause):
                    self._share(given, len(labels))
            elif self._open and self._takes(given, clause, len(labels)):
                self._open.figures += given
            else:
                for each in given:
                    strays = self.bracketed if each.is_bracketed else self.strays
                    strays.append(_Stray(each, clause, line, len(labels)))
                if given and not labels and by_measure(given, self.shape, {}, named_only=True) is not None:
                    self.unlabelled_sections.add(line.group)

    def _share(self, figures: list[Figure], most: int) -> None:
        """In "tea and jam tie at 5", the figure is also that of the labels just before."""
        for statement in reversed(self.statements[-most:-1]):
            if statement.figures or statement.line != self.statements[-1].line:
                break
            statement.figures += figures

    def _takes(self, given: list[Figure], clause: str, beside: int) -> bool:
        """Whether the open row takes the figures of a clause that has no label."""
        assert self._open
        if self._heads_section or not self.shape.labels:
            return True
        held = [each for each in self._open.figures if not each.is_aside]
        if _has_name(clause, self.shape) and held and ":" not in clause:
            return False
        return len(held) < len(self.shape.measures) or (
            beside <= len(self.shape.labels) and not SUMS_UP.search(clause)
        )

    def _read_clause(self, labels: list[Label], figures: list[Figure], line: Line) -> None:
        """A figure belongs to the label before it, unless the clause gives its figures first."""
        rows: list[list[Label]] = [[]]
        for label in labels:
            if any(each.place == label.place and each.name != label.name for each in rows[-1]):
                rows.append([])
            rows[-1].append(label)
        if len(rows) == 1:
            # In "Total 90: tea 40", what stands before the colon introduces the rows.
            own = [each for each in figures if not (each.introduces and each.start < labels[0].start)]
            self._state(labels, line).figures += own
            return
        figures_lead = (
            bool(figures) and figures[0].start < labels[0].start and figures[-1].start < labels[-1].start
        )
        starts = [row[0].start for row in rows]
        for at, row in enumerate(rows):
            self._state(row, line).figures += (
                each
                for each in figures
                if bisect_left(starts, each.start) == (at if figures_lead else at + 1)
            )

    def _state(self, labels: list[Label], line: Line) -> Statement:
        """Open a row. A new label ends those that stood under the one it replaces."""
        places = list(self._labels)
        replaced = min(
            (places.index(each.place) for each in labels if each.place in places), default=len(places)
        )
        self._labels = {place: self._labels[place] for place in places[:replaced]}
        self._labels |= {each.place: each.name for each in labels}
        self._open = Statement(dict(self._labels), line)
        self.statements.append(self._open)
        return self._open


def _has_name(clause: str, shape: Shape) -> bool:
    headings = stems(" ".join(shape.headings))
    return any(name.name.istitle() and not stems(name.name) & headings for name in find_proper_names(clause))
