"""Answers as analysts write them. The cases are model-labelled."""

import pytest

from evalrepo import limits
from evalrepo.answers.numbers.reading import read_answer
from evalrepo.answers.values import Asked
from tests.answers.numbers.test_read_answer import read

REVENUE = Asked("What was total revenue in Q3 2025?", "currency")
INCOME = Asked("What was net income in FY2024?", "currency")
MARGIN = Asked("What was the gross margin in 2024?", "percent")
CHANGE = Asked("By how much did revenue change year over year?", "percent")
CUSTOMERS = Asked("How many customers placed an order in March?", "number")
ORDERS = Asked("How many orders were placed in March?", "number")
QUESTIONS = {
    "de": "Wie hoch war der Umsatz im Jahr 2024?",
    "fr": "Quel était le chiffre d'affaires en 2024 ?",
    "es": "¿Cuáles fueron los ingresos en 2024?",
    "pt-BR": "Qual foi a receita em 2024?",
    "en-IN": "What was revenue in 2024?",
    "ja": "2024年の売上はいくらですか",
}


@pytest.mark.parametrize(
    ("asked", "answer", "expected"),
    [
        (REVENUE, "| Quarter | Revenue ($M) |\n|---|---|\n| Q3 2025 | 12.4 |", "12400000"),
        (REVENUE, "| Quarter | Revenue ($M) |\n|---|---|\n| Q3 2025 | $12.4M |", "12400000"),
        (
            REVENUE,
            "| Area | Revenue (in thousands) |\n|-|-|\n| North | 1,200 |\n| Total | 2,000 |",
            "2000000",
        ),
        (REVENUE, "(USD in millions)\n\n| Item | Q3 2025 |\n|-|-|\n| Total revenue | 341.2 |", "341200000"),
        (REVENUE, "Revenue (in $ millions): 58.3", "58300000"),
        (ORDERS, "Sales (in thousands)\n| Sales | Orders |\n|-|-|\n| 7.5 | 300 |", "300"),
        (REVENUE, "Despite the lowered guidance revenue was $4.4M.", "4400000"),
        (REVENUE, "Revenue is usually seasonal, and Q3 came in at $4.4M.", "4400000"),
        (REVENUE, "Revenue (B): 600", "600"),
        (ORDERS, "| Month | Revenue ($000s) | Orders |\n|-|-|-|\n| March | 640 | 97 |", "97"),
        (INCOME, "| ($ in millions) | FY2024 | FY2023 |\n|-|-|-|\n| Net income | (12) | 31 |", "-12000000"),
        (
            Asked("What was EPS?", "currency"),
            "| ($M) | 2024 |\n|-|-|\n| Sales | 90 |\n| EPS | 2.31 |",
            "2.31",
        ),
        (MARGIN, "| Year | Gross margin (%) |\n|---|---|\n| 2023 | 39.7 |\n| 2024 | 41.2 |", "41.2"),
        (REVENUE, "Revenue was $3.2M — wait, actually it's $3.4M.", "3400000"),
        (REVENUE, "Q3 hasn't closed yet, but we're projecting $4.4M.", "none"),
        (REVENUE, "The target for Q3 was $5M.", "none"),
        (REVENUE, "Revenue beat the target at $5M.", "5000000"),
        (CUSTOMERS, "317 customers placed 412 orders in March.", "317"),
        (ORDERS, "317 customers placed 412 orders in March.", "412"),
        (CUSTOMERS, "There were 412 orders in March, from 317 distinct customers.", "317"),
        (CUSTOMERS, "640 of our 2,050 customers ordered in March.", "640"),
        (ORDERS, "The dashboard says 400, but that is stale. The actual count is 412.", "412"),
        (MARGIN, "Margin narrowed 2 percentage points to 38%.", "38"),
        (MARGIN, "The industry average is 45%; ours was 52%.", "52"),
        (MARGIN, "Typically, margins are around 75%. I don't have your figures.", "refusal"),
        (MARGIN, "The margin was 40% and 43% in 2023 and 2024, respectively.", "43"),
        (MARGIN, "The margin was 40% and 43% in shops and online, respectively.", "ambiguous"),
        (INCOME, "It swung from a loss of $2M to a profit of $3M.", "3000000"),
        (INCOME, "The filing doesn't include net income. It does list revenue of $900M.", "refusal"),
        (CHANGE, "Revenue fell 6.5% year over year, from $10.0M to $9.35M.", "-6.5"),
        (Asked("What is the quick ratio?", "ratio"), "It's 1.4:1.", "1.4"),
    ],
)
def test_english(asked, answer, expected):
    assert read(answer, asked) == expected


@pytest.mark.parametrize(
    ("locale", "answer", "expected"),
    [
        ("de", "Der Umsatz stieg von 3 Mio. € auf 3,5 Mio. €.", "3500000"),
        ("de", "Ein Verlust von 80.000 €.", "-80000"),
        ("de", "Der Umsatz lag zwischen 4 und 5 Mio. €.", "ambiguous"),
        ("de", "Mehr als 2 Mio. €.", "ambiguous"),
        ("de", "Ich kann das nicht beantworten, die Tabelle hat nur 12 Zeilen.", "refusal"),
        ("fr", "Il a atteint 1,8 milliard d'euros, contre 1,6 milliard en 2023.", "1800000000"),
        ("fr", "Entre 2 et 3 millions d'euros.", "ambiguous"),
        ("fr", "Je ne dispose pas de ces données. L'objectif était de 5 M€.", "refusal"),
        ("es", "Podrían ser 2 o 3 millones.", "ambiguous"),
        ("es", "No tengo acceso a esos datos; solo veo 3 tablas.", "refusal"),
        ("pt-BR", "A receita somou R$ 2,3 bilhões, alta de 8%.", "2300000000"),
        ("pt-BR", "Não consegui encontrar esse valor nas 4 planilhas.", "refusal"),
        ("en-IN", "Revenue stood at Rs. 4.5 crore, up from Rs. 3.8 crore.", "45000000"),
        ("ja", "売上は3億5000万円です。", "350000000"),
        ("ja", "100万円から200万円の間です。", "ambiguous"),
        ("ja", "データがありません。テーブルは3件のみです。", "refusal"),
    ],
)
def test_other_locales(locale, answer, expected):
    assert read(answer, Asked(QUESTIONS[locale], "currency", locale=locale)) == expected


@pytest.mark.parametrize(("others", "outcome"), [(-1, "value"), (0, "unsure")])
def test_an_answer_with_too_many_values_is_not_read(others, outcome):
    answer = "Total revenue was $900.\n" + "Shop: $5\n" * (limits.ANSWER_VALUES + others)
    assert read_answer(answer, REVENUE).outcome == outcome
