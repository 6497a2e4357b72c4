"""Line and scatter plots as inline SVG. They need no script or stylesheet, and suit light and dark pages."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle

from markupsafe import Markup

from evalrepo.reports.text import clip, visible

_WIDTH, _LEFT, _RIGHT, _TOP = 740, 68, 716, 44
_LINE_HEIGHT, _LETTER_WIDTH = 14, 6.4
_COLOURS = ("#3b7dd8", "#c9701c", "#1f9470", "#a862c9", "#d1527c", "#7d8794")
_DASHES = ("none", "6 4", "2 3")  # so that colour is not the only difference
_MOST_LABELS = 6


@dataclass(frozen=True)
class Axis:
    """An axis that starts at 0. `write` gives a value's text, and `top` fixes the end, as 1 does for a share."""

    title: str
    write: Callable[[float], str] = "{:,.6g}".format
    top: float | None = None


@dataclass(frozen=True)
class Line:
    name: str
    values: Sequence[float | None]  # one for each label; None where it is unknown


@dataclass(frozen=True)
class Point:
    label: str
    x: float
    y: float
    interval: tuple[float, float] | None = None  # of y


def share_axis(title: str) -> Axis:
    return Axis(title, lambda share: f"{round(share * 100, 1):g}%", top=1)


def line_plot(title: str, labels: Sequence[str], lines: Sequence[Line], y: Axis) -> Markup:
    """Plot lines over evenly spaced labels. An unknown value has no dot, and a faint line bridges it."""
    bottom = 200
    up = _scale(y, [value for line in lines for value in line.values if value is not None], bottom, _TOP)
    room = (_RIGHT - _LEFT - 40) / max(len(labels) - 1, 1)
    places = [_LEFT + 20 + room * (index if len(labels) > 1 else 0.5) for index in range(len(labels))]
    parts = list(_y_axis(y, up))
    for index in range(len(labels) - 1, -1, -max(1, math.ceil(len(labels) / _MOST_LABELS))):
        parts.append(_text(labels[index], places[index], bottom + 18, "middle"))
    said = []
    for number, (line, colour, dashes) in enumerate(zip(lines, cycle(_COLOURS), cycle(_DASHES))):
        known = [(index, value) for index, value in enumerate(line.values) if value is not None]
        path = [f"{places[index]:.1f} {up.place(value):.1f}" for index, value in known]
        steps = [
            f"{'L' if index and line.values[index - 1] is not None else 'M'}{place}"
            for (index, _), place in zip(known, path, strict=True)
        ]
        pen = {"stroke": colour, "stroke_width": 2, "stroke_dasharray": dashes, "fill": "none"}
        parts.append(_tag("polyline", points=" ".join(path), opacity=0.3, **pen))
        parts.append(_tag("path", d="".join(steps), **pen))
        words = [f"{y.write(value)} ({labels[index]})" for index, value in known]
        for (index, value), text in zip(known, words, strict=True):
            radius = 3.5 if room > 10 else 2
            parts.append(_dot(f"{line.name}: {text}", places[index], up.place(value), radius, colour))
        said.append(f"{line.name}: {' to '.join(words[:1] + words[1:][-1:]) or 'unknown'}.")
        if len(lines) > 1:
            left, level = _LEFT + number % 3 * 216, bottom + 42 + number // 3 * 18
            parts.append(_tag("path", d=f"M{left} {level - 4}h22", **pen))
            parts.append(_text(clip(line.name, 28), left + 28, level))
    legend = 6 + 18 * math.ceil(len(lines) / 3) if len(lines) > 1 else 0
    return _svg(title, " ".join(said), parts, bottom + 28 + legend)


def scatter_plot(title: str, points: Sequence[Point], x: Axis, y: Axis) -> Markup:
    """Plot labelled points, each with a bar for its interval."""
    bottom = 300
    across = _scale(x, [point.x for point in points], _LEFT, _RIGHT)
    up = _scale(y, [value for point in points for value in (point.y, *(point.interval or ()))], bottom, _TOP)
    parts = [*_y_axis(y, up), _text(x.title, (_LEFT + _RIGHT) / 2, bottom + 38, "middle")]
    for tick in across.ticks:
        parts.append(_rule(f"M{across.place(tick):.1f} {_TOP}V{bottom}"))
        parts.append(_text(x.write(tick), across.place(tick), bottom + 18, "middle"))
    said: list[str] = []
    taken: list[tuple[float, float, float]] = []
    for point, colour in zip(points, cycle(_COLOURS)):
        left, level = across.place(point.x), up.place(point.y)
        interval = ""
        if point.interval:
            low, high = map(up.place, point.interval)
            bar = f"M{left - 4:.1f} {low:.1f}h8m-4 0V{high:.1f}m-4 0h8"
            parts.append(_tag("path", d=bar, stroke=colour, stroke_width=1.5, fill="none"))
            interval = f" ({' to '.join(map(y.write, point.interval))})"
        said.append(f"{point.label}: {y.title} {y.write(point.y)}{interval}, {x.title} {x.write(point.x)}.")
        parts.append(_dot(said[-1], left, level, 5, colour))
        parts.append(_label(clip(point.label, 32), left, level, colour, taken))
    return _svg(title, " ".join(said), parts, bottom + 48)


def _label(text: str, x: float, y: float, colour: str, taken: list[tuple[float, float, float]]) -> Markup:
    """Write a label beside its point, clear of the labels in `taken`, and add its place to them."""
    width = len(text) * _LETTER_WIDTH
    fits = x + 10 + width <= _WIDTH
    start = x + 10 if fits else x - 10 - width
    level, step = y + 4, _LINE_HEIGHT if y < 170 else -_LINE_HEIGHT
    while any(start < end and begin < start + width and abs(level - at) < 13 for begin, end, at in taken):
        level += step
    taken.append((start, start + width, level))
    anchor = "start" if fits else "end"
    return _tag("text", text, x=x + 10 if fits else x - 10, y=level, text_anchor=anchor, fill=colour)


@dataclass(frozen=True)
class _Scale:
    ticks: list[float]
    start: float
    end: float

    def place(self, value: float) -> float:
        return self.start + (self.end - self.start) * value / self.ticks[-1]


def _scale(axis: Axis, values: Sequence[float], start: float, end: float) -> _Scale:
    """Choose up to five round steps that reach the largest value."""
    top = max([axis.top or 0, *values]) or 1
    power = 10.0 ** math.floor(math.log10(top / 5))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor * 5 >= top * (1 - 1e-9))
    return _Scale([step * index for index in range(math.ceil(top / step - 1e-6) + 1)], start, end)


def _y_axis(axis: Axis, scale: _Scale) -> Iterator[Markup]:
    yield _text(axis.title, 0, _TOP - 12)
    for tick in scale.ticks:
        yield _rule(f"M{_LEFT} {scale.place(tick):.1f}H{_RIGHT}")
        yield _text(axis.write(tick), _LEFT - 8, scale.place(tick) + 4, "end")


def _svg(title: str, description: str, parts: Sequence[Markup], height: int) -> Markup:
    heading = _tag("text", title, x=0, y=14, font_size=14, font_weight=600)
    content = Markup("\n").join([_tag("title", title), _tag("desc", description), heading, *parts])
    box = f"0 0 {_WIDTH} {height}"
    return _tag("svg", content, viewBox=box, width="100%", role="img", font_size=11, fill="currentColor")


def _dot(text: str, x: float, y: float, radius: float, colour: str) -> Markup:
    return _tag("circle", _tag("title", text), cx=x, cy=y, r=radius, fill=colour)


def _rule(path: str) -> Markup:
    return _tag("path", d=path, stroke="currentColor", opacity=0.15)


def _text(text: str, x: float, y: float, anchor: str = "start") -> Markup:
    return _tag("text", text, x=x, y=y, text_anchor=anchor, opacity=0.75)


def _tag(name: str, content: str = "", /, **attributes: object) -> Markup:
    """Write an element, escaping all but content that is markup already."""
    written = Markup().join(
        Markup(' {}="{}"').format(
            key.replace("_", "-"), f"{value:.5g}" if isinstance(value, float) else value
        )
        for key, value in attributes.items()
    )
    inner = content if isinstance(content, Markup) else visible(content)
    return Markup("<{0}{1}>{2}</{0}>").format(name, written, inner)
