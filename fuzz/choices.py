"""Choices made from the fuzzer's bytes. Once those run out, each choice is the first and plainest."""


def pick(source, options):
    return options[source.ConsumeIntInRange(0, len(options) - 1)]


def one_in(source, count):
    return source.ConsumeIntInRange(1, count) == count


def times(source, most, least=0):
    return range(source.ConsumeIntInRange(least, most))


def text_of(source, pieces, most):
    """Mostly the given pieces, since coverage cannot see inside a pattern or the C parser."""
    return "".join(
        source.ConsumeUnicodeNoSurrogates(2) if one_in(source, 16) else pick(source, pieces)
        for _ in times(source, most)
    )
