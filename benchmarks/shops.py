"""The questions that every tool is asked in the benchmarks, and their answers."""

import re
from typing import Any

EVALUATION = "shops"
NUMBER = r"completed ([\d,]+)"  # how the peers find the value; evalrepo reads the sentence


def question(shop: int) -> dict[str, str]:
    return {"id": f"shop-{shop}", "question": f"How many orders did shop {shop} complete in January 2026?"}


def request(shop: int) -> dict[str, Any]:
    """As evalrepo sends it."""
    asked = question(shop)
    return {
        "evaluation": EVALUATION,
        **asked,
        "messages": [{"role": "user", "content": asked["question"]}],
        "conversation_id": None,
        "environment": "production",
        "layer": "e2e",
        "context": None,
        "streams": None,
    }


def orders_of(shop: int) -> int:
    return 5000 + 7 * shop


def answer(shop: int) -> str:
    return f"It completed {orders_of(shop):,} orders in January 2026."


def number_in(text: str) -> int:
    return int(re.search(NUMBER, text)[1].replace(",", ""))


def evaluation_file(questions: int) -> bytes:
    """In YAML's block style, as an analyst writes it."""
    entry = "  - id: {id}\n    question: {question}\n    expect: {expect}\n"
    entries = (entry.format(**question(shop), expect=orders_of(shop)) for shop in range(questions))
    return f"tolerance: 0\nquestions:\n{''.join(entries)}".encode()
