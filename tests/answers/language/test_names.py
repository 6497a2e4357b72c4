import pytest

from evalrepo.answers.language.names import find_known, find_proper_names, name_key


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("credit_card", "Credit card"),
        ("São Paulo", "SAO PAULO"),
        ("Zoe\u0308", "Zoë"),
        ("O'Neil", "O’Neil"),
        ("Mid-Market", "mid–market"),
        ("Home & Garden", "home and garden"),
        ("The Hague", "Hague."),
        ("U.S.", "US"),
        ("“Basic”", "**Basic**"),
    ],
)
def test_spellings_of_one_name_are_equal(one, other):
    assert name_key(one) == name_key(other)


def test_different_names_stay_apart():
    names = [
        "C",
        "C++",
        "C#",
        "00731",
        "731",
        "-731",
        "7.31",
        "A",
        "A-",
        "A+",
        "<10",
        ">10",
        "10",
        "?",
        "-",
        "The",
    ]
    assert len(set(map(name_key, names))) == len(names)


@pytest.mark.parametrize(
    ("text", "names", "found"),
    [
        ("New York, then York", ["York", "New York"], [("New York", "New York"), ("York", "York")]),
        ("Yorkshire", ["York"], []),
        ("Credit cards lead", ["credit_card"], [("credit_card", "Credit cards")]),
        ("Acme's batteries", ["Acme", "battery"], [("Acme", "Acme"), ("battery", "batteries")]),
        ("North, East", ["North East", "North"], [("North", "North")]),
        ("It is Acme, Inc.", ["Acme, Inc."], [("Acme, Inc.", "Acme, Inc")]),
        ("Tell us about the US", ["US"], [("US", "US")]),
        ("C++ beats C", ["C"], [("C", "C")]),
        ("Bay 7 and bay twelve", ["BAY-007", "bay_12"], [("BAY-007", "Bay 7"), ("bay_12", "bay twelve")]),
        ("Bay 7", ["BAY-007", "BAY-07"], []),
        ("Peru, Ohio and euros", ["PE", "OH", "EUR"], [("PE", "Peru"), ("OH", "Ohio"), ("EUR", "euros")]),
        ("Peru", ["PE", "Peru"], [("Peru", "Peru")]),
        ("Georgia", ["GA", "GE"], []),
        ("West Virginia sells turkey", ["VA", "Türkiye"], []),
        ("Russia", ["Russian Federation"], [("Russian Federation", "Russia")]),
        ("Mount Ida", ["Mt. Ida"], [("Mt. Ida", "Mount Ida")]),
        ("the gold tier", ["tier_gold"], [("tier_gold", "gold tier")]),
        ("Roy and Vey billed", ["Roy & Vey LLP"], [("Roy & Vey LLP", "Roy and Vey")]),
        ("Roy and Vey Inc billed", ["Roy & Vey LLP"], []),
        ("Ely → Rye, Rye → Ely", ["Ely to Rye"], [("Ely to Rye", "Ely → Rye")]),
        ("一位は東京です", ["東京"], [("東京", "東京")]),
    ],
)
def test_known_names_are_found_whole(text, names, found):
    assert [(name, text[start:end]) for name, start, end in find_known(text, names)] == found


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("The winner is Bank of America, ahead of John F. Reed.", ["Bank of America", "John F. Reed"]),
        (
            'It was `gift_card`, not "store credit" or bank_transfer.',
            ["gift_card", "store credit", "bank_transfer"],
        ),
        ("In EMEA, Acme's SKU-104 sold best.", ["EMEA", "Acme", "SKU-104"]),
        ("I think it's the one of these.", []),
    ],
)
def test_proper_names_are_found(text, found):
    mentions = find_proper_names(text)
    assert [each.name for each in mentions] == [text[each.start : each.end] for each in mentions] == found
