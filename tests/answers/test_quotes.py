import pytest

from evalrepo.answers import types
from evalrepo.answers.answer import Answer
from evalrepo.answers.quotes import read_quote
from evalrepo.evaluations.expect import Expect

TABLE = "| Item | Sold |\n|---|---|\n| Tea | 3 |\n| Coffee | 5 |"
ROWS = {"value": [["Tea", "3"], ["Coffee", "5"]], "type": "table"}
LIST = {"value": ["Oslo", "Lima"], "type": "list"}
FIGURES = {"values": {"revenue": "900", "orders": "12"}}


def verdict(expect, text, passages):
    expect = Expect.model_validate(expect if isinstance(expect, dict) else {"value": expect})
    trusted = types.parse(expect.given(question="What is it?"))
    kind = types.answer_type(trusted.type)
    reading = read_quote(Answer(text), passages, kind, trusted.asked)
    return kind.compare(reading.value, trusted).failure or "pass" if reading.outcome == "value" else None


@pytest.mark.parametrize(
    ("expect", "text", "passages", "outcome"),
    [
        ("412", "We saw 380 and then **412**\norders.", ["412 orders"], "pass"),
        ("412", "We saw 380 and then 412.", ["380"], "wrong_value"),
        ("412", "We saw 380.", ["412"], None),
        ("412", "We saw 380.", ["**"], None),
        ("412", "<think>412?</think>We saw 380.", ["412"], None),
        ("412", "We saw 380 and then 412.", ["380", "412"], None),
        ("412", "We saw 1,412.", ["412"], None),
        ("412", "We saw 1 412.", ["412"], None),
        ("412", "We saw 412.9 of them.", ["412"], None),
        ("412", "We saw 1,412, of which 412 count.", ["412"], "pass"),
        ("412", "We saw -412.", ["412"], "wrong_value"),
        ("412", "We saw **412** million.", ["412"], "wrong_value"),
        ("412", "In millions: 412", ["412"], None),
        ("$1.2M", "It made $1.2 million.", ["1.2"], "pass"),
        ("$412", "It made €412.", ["412"], "wrong_unit"),
        ("$412", "It made a loss of $412.", ["$412"], None),
        ("5%", "It fell by 5%.", ["5%"], None),
        ("412", "It is not 412.", ["412"], None),
        ("412", "It is more than 412.", ["412"], None),
        ("412", "It is 412 or 500.", ["412"], None),
        ("412", "It is 300-412.", ["412"], None),
        ("412", "It is ~~412~~ 500.", ["412"], None),
        ("2026-03-05", "It opened on 5 March 2026, I see.", ["5 March 2026"], "pass"),
        ("2026-03-05", "It opened on 15 March 2026.", ["5 March 2026"], None),
        ("York", "Leeds tried, and York took it.", ["york"], "pass"),
        ("York", "Leeds took it from York.", ["Leeds"], "wrong_value"),
        ("York", "New York took it.", ["York"], None),
        ("York", "Yorkshire took it.", ["York"], None),
        ("York", "It wasn't York.", ["York"], None),
        ("York", "York did not take it.", ["York"], None),
        ({"value": "tea", "among": ["green tea"]}, "It was green tea.", ["tea"], None),
        ({"value": "no", "type": "boolean"}, "All in all, no.", ["no"], "pass"),
        ({"value": "yes", "type": "boolean"}, "That is not true.", ["true"], None),
        (LIST, "Oslo made it. So did Lima. Rome was close.", ["Oslo", "Lima"], "pass"),
        (LIST, "They are Oslo, Lima and Rome.", ["Oslo, Lima"], None),
        (LIST, "Oslo made it.", ["Oslo", "Lima"], None),
        (ROWS, f"So:\n\n{TABLE}", ["Tea | 3", "Coffee | 5"], "pass"),
        (ROWS, f"{TABLE}\n| Milk | 9 |", ["Tea | 3", "Coffee | 5"], "wrong_rows"),
        (ROWS, "Tea: 3 as I recall; and then Coffee: 5.", ["Tea: 3", "Coffee: 5"], "pass"),
        (FIGURES, "Revenue was 900 (800 before), and 12 orders.", ["Revenue was 900", "12 orders"], "pass"),
    ],
)
def test_a_quote_is_read_only_as_the_answer_means_it(expect, text, passages, outcome):
    assert verdict(expect, text, passages) == outcome
