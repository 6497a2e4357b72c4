"""The least that asking the questions can cost with threads and httpx: it grades and keeps nothing.

Usage: floor.py URL QUESTIONS CONCURRENCY
"""

import ssl
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

EVALUATION = "shops"


def question(shop: int) -> dict[str, str]:
    return {"id": f"shop-{shop}", "question": f"How many orders did shop {shop} complete in January 2026?"}


def ask_all(url: str, questions: int, concurrency: int) -> None:
    # Not at the top: a child's peak memory starts from its parent's, and the parent imports this module.
    import httpx

    # A client for each thread avoids the pool's lock; one context, without certificates, makes them cheap.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    local = threading.local()

    def connect() -> None:
        local.client = httpx.Client(verify=context, trust_env=False, timeout=120)

    def ask(shop: int) -> None:
        asked = question(shop)
        request = {
            "evaluation": EVALUATION,
            **asked,
            "messages": [{"role": "user", "content": asked["question"]}],
            "environment": "production",
            "layer": "e2e",
        }
        local.client.post(url, json=request).raise_for_status()

    with ThreadPoolExecutor(concurrency, initializer=connect) as pool:
        list(pool.map(ask, range(questions)))


if __name__ == "__main__":
    ask_all(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
