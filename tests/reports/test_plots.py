from xml.etree import ElementTree

import pytest

from evalrepo.reports.plots import Axis, Line, Point, line_plot, scatter_plot, share_axis

TYPED = '<script>"a" & b</script>'
RATE = share_axis("Pass rate")


def texts(svg):
    return [each.text for each in ElementTree.fromstring(svg).iter("text")]


@pytest.mark.parametrize(
    "svg",
    [
        line_plot(TYPED, [TYPED], [Line(TYPED, [1]), Line("\x00", [None])], Axis(TYPED)),
        scatter_plot(TYPED, [Point(TYPED, 0, 0, (0, 0.5))], Axis(TYPED), Axis(TYPED)),
    ],
    ids=["line", "scatter"],
)
def test_text_stays_text_and_nothing_is_styled(svg):
    root = ElementTree.fromstring(svg)
    assert root.findtext("title") == TYPED
    assert root.findtext("desc").startswith(TYPED)
    assert not [each for each in root.iter() if each.tag in ("script", "style") or "style" in each.attrib]


@pytest.mark.parametrize(
    ("values", "ticks"),
    [
        ([], "0 0.2 0.4 0.6 0.8 1"),
        ([0], "0 0.2 0.4 0.6 0.8 1"),
        ([0.003], "0 0.001 0.002 0.003"),
        ([7, 1234], "0 500 1,000 1,500"),
    ],
)
def test_an_axis_has_round_steps_from_zero(values, ticks):
    svg = line_plot("t", ["day"] * len(values), [Line("a", values)], Axis("y"))
    assert [text for text in texts(svg) if text[0].isdigit()] == ticks.split()


def test_an_unknown_value_has_no_dot():
    root = ElementTree.fromstring(line_plot("t", ["a", "b", "c"], [Line("all", [0, None, 1])], RATE))
    dots = [(each.findtext("title"), each.get("cy")) for each in root.iter("circle")]
    assert dots == [("all: 0% (a)", "200"), ("all: 100% (c)", "44")]
    assert root.findtext("desc") == "all: 0% (a) to 100% (c)."


def test_points_in_one_place_have_labels_apart():
    points = [Point(name, 2, 0.9, (0.8, 0.95)) for name in ("small", "large")]
    root = ElementTree.fromstring(scatter_plot("t", points, Axis("Cost"), RATE))
    assert len({each.get("y") for each in root.iter("text") if each.text in ("small", "large")}) == 2
    assert root.findtext("desc").startswith("small: Pass rate 90% (80% to 95%), Cost 2.")
