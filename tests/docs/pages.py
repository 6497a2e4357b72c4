"""The manual's pages, and the fenced blocks in them."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(
    r"^(?P<skip><!-- not checked -->\n+)?```(?P<language>\w*)\n(?P<text>.*?)^```$", re.M | re.S
)


def name_of(page):
    return page.relative_to(ROOT).as_posix()


class Block(NamedTuple):
    language: str
    text: str


def blocks(page):
    found = FENCE.finditer(page.read_text("utf-8"))
    return [Block(each["language"], each["text"]) for each in found if not each["skip"]]


def prose(page):
    return FENCE.sub("", page.read_text("utf-8"))
