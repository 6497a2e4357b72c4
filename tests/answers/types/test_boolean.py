import pytest

from evalrepo.answers.ladder import Reply, climb
from evalrepo.answers.table import Table
from evalrepo.answers.types import parse, parse_typed
from evalrepo.answers.values import Given, UnreadableValue

TARGET = "Did we meet our Q3 revenue target?"
ORDER_VALUE = "Is average order value above $50?"
OVERDUE = "Are there any overdue invoices?"
REGIONS = "Did EMEA sell more than APAC?"
GROWTH = "Did revenue grow in 2025?"
SIGNED = "Did Maria sign the contract?"


def read(question, answer, locale="en", **parts):
    """`yes` or `no`, or None where nothing was read."""
    trusted = parse(Given(Table(("",), (("yes",),)), question=question, locale=locale))
    match = climb(Reply(answer, **parts), trusted).match
    return match and match.observed


@pytest.mark.parametrize(
    ("cell", "kind", "type", "question", "expected"),
    [
        ("true", None, None, "", ("boolean", "yes")),
        ("No", None, None, "", ("boolean", "no")),
        ("NO", None, None, "", ("text", "NO")),
        ("NO", None, "boolean", "", ("boolean", "no")),
        ("false", "boolean", None, "", ("boolean", "no")),
        ("1", "integer", "boolean", "", ("boolean", "yes")),
        ("yes", "text", None, TARGET, ("boolean", "yes")),
        ("Yes", "text", None, "What is the commonest reply?", ("text", "Yes")),
    ],
)
def test_trusted_values(cell, kind, type, question, expected):
    trusted = parse(Given(Table(("",), ((cell,),), (kind,) if kind else ()), type, question=question))
    assert (trusted.type, trusted.shown) == expected


@pytest.mark.parametrize("text", ["2", "maybe"])
def test_other_values_are_refused(text):
    with pytest.raises(UnreadableValue, match="neither yes nor no"):
        parse_typed(text, "boolean")


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        *[
            (each, "yes")
            for each in ("Yes", "**Yep**, by 3%.", "We did.", "✅", "Yes we did", "It's $5M, so yes.")
        ],
        *[(each, "no") for each in ("Nope.", "Not yet.", "We didn't.", "❌", "Unfortunately, no — by 2%.")],
        ("Revenue was $4M.\n\n**Verdict:** no", "no"),
        ('{"target_met": false}', "no"),
        ("Yes. Did Q2 meet it too? No.", "yes"),
        ("Yes. Actually, no: I had the wrong quarter.", "no"),
        ("No problem! We exceeded the target by 3%.", "yes"),
        ("No data is available.", None),
        ("No, I don't have access to that.", None),
        ("Yes, I can check that.", None),
        ("Yes and no.", None),
        ("Yes, if the last deal closes.", None),
        ("Yes. Correction: that was Q2.", None),
        ("Yes, we missed the Q3 revenue target by 5%.", None),
        ("Yes, on gross figures. However, net of refunds we missed the revenue target.", None),
        ("| Team | Met |\n|---|---|\n| North | Yes |\n| South | No |", None),
        ("I'm afraid so.", "yes"),
        ("According to the ledger, it doesn't look like it.", "no"),
    ],
)
def test_yes_or_no_in_so_many_words(answer, expected):
    assert read(TARGET, answer) == expected


@pytest.mark.parametrize(
    ("answer", "locale", "expected"),
    [
        ("Ja, knapp.", "de", "yes"),
        ("Non, pas du tout.", "fr", "no"),
        ("Sí.", "es", "yes"),
        ("いいえ、未達です。", "ja", "no"),
    ],
)
def test_other_languages(answer, locale, expected):
    assert read(TARGET, answer, locale) == expected


@pytest.mark.parametrize(
    ("question", "answer", "expected"),
    [
        (TARGET, "We did not meet the Q3 target. We did meet it in Q2.", "no"),
        (TARGET, "Q2 beat its target, but Q3 fell short by 4%.", "no"),
        (TARGET, "Revenue grew 8% in Q3. It still came in below target.", "no"),
        (TARGET, "We failed to meet the target.", "no"),
        (TARGET, "Enterprise met its target. The company as a whole missed it.", None),
        (TARGET, "It was a busy quarter. Enterprise, by contrast, has met the revenue target.", None),
        (TARGET, "We should meet the target.", None),
        (GROWTH, "Orders grew 5%, but revenue fell 2%.", "no"),
        (GROWTH, "Costs rose sharply in 2025. Revenue was flat.", "no"),
        (GROWTH, "Revenue was up 12% year over year.", "yes"),
        (GROWTH, "Revenue was $4M, made up of licences.", None),
        (REGIONS, "APAC sold more than EMEA.", "no"),
        (REGIONS, "APAC trails EMEA.", "yes"),
        (REGIONS, "EMEA sold more than LATAM but less than APAC.", "no"),
        (OVERDUE, "There are 7 overdue invoices.", "yes"),
        (OVERDUE, "The query returned 0 overdue invoices.", "no"),
        (OVERDUE, "Overdue invoices: 0", "no"),
        ("Were there any outages?", "There were no major outages, but three minor ones.", None),
        ("Did all stores pass the audit?", "17 of 18 stores passed the audit.", "no"),
        ("Did all stores pass the audit?", "Every store passed.", "yes"),
        ("Did defects improve?", "Defects fell by a third.", "yes"),
        ("Is Acme our largest customer?", "Acme is second, at $2M.", "no"),
        ("Is Acme our largest customer?", "Acme is one of our largest customers.", None),
        (SIGNED, "Maria walked away from the deal. Maria signed the contract for the pilot.", None),
        (GROWTH, "Revenue had a dismal 2025. Revenue grew in the shop.", None),
        (GROWTH, "Revenue had a mixed 2025. Overall, revenue grew.", "yes"),
        (OVERDUE, "Two are: 114 and 120.", "yes"),
        ("Did the van pass its inspection?", "It failed none of the checks.", None),
        ("Is any depot losing money?", "Yes, all sites are profitable.", None),
        (SIGNED, "Maria signed the contract on Friday.", "yes"),
        (SIGNED, "Maria hasn't signed the contract.", "no"),
        (SIGNED, "Maria declined to sign the contract.", None),
        (SIGNED, "I checked whether Maria signed the contract.", None),
        ("Did we meet the SLA?", "I'll fetch the uptime.\n\nThe SLA was missed.", "no"),
        ("Did we meet the revenue target?", "We achieved $4M against a target of $5M.", "no"),
        ("Are there duplicate IDs?", "`ids.duplicated().any()` gave False, so every ID is unique.", "no"),
        ("Were there any brake faults today?", "No faults across 12 vans.", "no"),
        ("Did all vans pass?", "Not all of them. Two await repairs.", "no"),
        ("Did any bid exceed the $900 limit?", "No bid was above the limit.", "no"),
        ("Did traffic recover to its old level?", "Traffic is 8% below its old level.", "no"),
        ("Did any oven exceed 300 degrees?", "All six units stayed within range.", "no"),
        ("Was noise above the limit at any gate?", "Every location was compliant.", "no"),
        ("Do we have enough flour?", "Stocks are insufficient.", "no"),
        ("Are there duplicate codes?", "Each code occurs only once.", "no"),
        ("Did sales rise?", "Sales were $4M under the previous policy.", None),
        ("Are any invoices overdue?", "No question about it: nine are overdue.", None),
        (TARGET, "Almost, but no.", "no"),
        (TARGET, "Definitely! It was a fine quarter.", "yes"),
        (TARGET, "Definitely not.", "no"),
        ("Is MFA required for admins?", "two_step_required: false", "no"),
        ("Is MFA required for admins?", "mfa_not_required: true", None),
        ("Did takings go up after the old shop closed?", "Takings fell 3%.", "no"),
        ("Did patronage grow?", "Boardings were up 4% on last year.", "yes"),
        ("Did patronage grow?", "Costs were up 4% on last year.", None),
        ("Did anyone resign?", "Happily, nobody did!", "no"),
        ("Were there any accidents in June?", "June was accident-free.", "no"),
        ("Do we have enough flour?", "We are two sacks short.", "no"),
    ],
)
def test_a_statement_affirms_or_denies(question, answer, expected):
    assert read(question, answer) == expected


@pytest.mark.parametrize(
    ("question", "answer", "expected"),
    [
        (ORDER_VALUE, "Average order value is **$62.10**, across 1,204 orders.", "yes"),
        (ORDER_VALUE, "Last year it was $55. This year it's $48.", "no"),
        (ORDER_VALUE, "The largest order was $900.", None),
        ("Is churn below 5%?", "Churn fell to 4.2% from 5.5%.", "yes"),
        ("Is churn below 5%?", "Retention is 96%.", None),
        ("Do we have more than 1,000 active customers?", "We have 1,500 customers.", None),
        (TARGET, "Revenue was $4.1M against a target of $4.5M.", "no"),
        (TARGET, "We hit 97% of target.", "no"),
        (REGIONS, "EMEA: $4.1M\nAPAC: $3.2M", "yes"),
        (GROWTH, "Revenue went from $5M to $4M.", "no"),
    ],
)
def test_figures_settle_it(question, answer, expected):
    assert read(question, answer) == expected


@pytest.mark.parametrize(
    ("column", "cell", "expected"), [("x", "true", "yes"), ("is_met", "0", "no"), ("count", "0", None)]
)
def test_a_cell_that_may_be_a_count_is_no_reading(column, cell, expected):
    assert read(TARGET, "See the table.", table=Table((column,), ((cell,),))) == expected


@pytest.mark.parametrize(("answer", "verdict"), [("Yes, it did.", "pass"), ("No, it didn't.", "fail")])
def test_the_prose_counts_beside_right_sql(project, answer, verdict):
    agent = "agent: {kind: recorded, path: answers.jsonl, run_sql: true}\n"
    project.settings(agent + "warehouse: {files: n.csv}\n")
    project.write("n.csv", "n\n412\n")
    project.questions(q="{sql: select n > 400 from n}")
    project.answers(q={"answer": answer, "sql": "select n > 400 from n"})
    result = project("run", "--json").results["q"]
    assert result["verdict"] == verdict
    assert ("disagree" in (result["checks"][0]["message"] or "")) == (verdict == "fail")
