"""`--verbose`: show evalrepo's own log. Libraries' logs stay off, since they quote headers and bodies."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from evalrepo.reports.text import one_line
from evalrepo.settings.secrets import Secrets, scrub_log

_LONGEST_LINE = 2000


class _Scrubbed(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        # Scrubbed before it is shortened, so that no part of a secret is left.
        return one_line(scrub_log(super().format(record)), _LONGEST_LINE)


@contextmanager
def logging_to(stream: TextIO) -> Iterator[None]:
    """Write a line to the stream for each request, query and git call."""
    Secrets({})  # finds those in the process's variables, before any settings are read
    handler, logger = logging.StreamHandler(stream), logging.getLogger("evalrepo")
    handler.setFormatter(_Scrubbed("%(asctime)s.%(msecs)03d %(message)s", "%H:%M:%S"))
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        logger.setLevel(logging.NOTSET)
        logger.removeHandler(handler)
