from concurrent.futures import ThreadPoolExecutor

from tests.web.api.client import ORDERS, QUESTIONS, SALES

FILE = "evaluations/sales.yaml"


def twenty(save):
    with ThreadPoolExecutor(20) as pool:
        return [response.status_code for response in pool.map(save, range(20))]


def test_twenty_saves_to_one_file_lose_no_edit(api, shop):
    def text(start):
        each = "  # About {0}\n  - id: q{0}\n    question: What is {0}?\n    expect: {1}  # checked\n"
        return "tolerance: 0\nquestions:\n" + "".join(each.format(n, start + n) for n in range(20))

    shop.write(FILE, text(100))
    base = shop.commit()
    statuses = twenty(lambda n: api.send("PATCH", f"{QUESTIONS}/q{n}", {"expect": 200 + n}, base=base))
    assert statuses == [200] * 20
    assert shop.read(FILE) == text(200)
    assert shop.git("rev-list", "--count", f"{base}..") == "20"


def test_of_twenty_saves_to_one_field_one_wins(api, shop):
    base = api.get(ORDERS)["commit"]
    statuses = twenty(lambda n: api.send("PATCH", ORDERS, {"expect": n}, base=base))
    assert sorted(statuses) == [200] + [409] * 19
    assert shop.read(FILE) == SALES.replace("412", str(statuses.index(200)))
    assert "someone else" in api.refused(409, "DELETE", ORDERS, base=base)
    assert "someone else" in api.refused(409, "DELETE", "/evaluations/sales", base=base)
    assert "no commit" in api.refused(422, "DELETE", ORDERS, base="0" * 40)


def test_a_protected_production_needs_a_new_environment(api, shop):
    shop.replace("environments/production.yaml", "agent:", "protected: true\nagent:")
    shop.commit()
    before = shop.state()
    assert "protected" in api.refused(409, "PATCH", ORDERS, {"expect": 1})
    api(422, "PATCH", ORDERS, {"expect": None}, new_env="fix")
    assert shop.state() == before

    assert api(200, "PATCH", ORDERS, {"expect": 1}, new_env="fix")["environment"] == "fix"
    assert "exists" in api.refused(409, "PATCH", ORDERS, {"expect": 2}, new_env="fix")
    api(200, "PATCH", ORDERS, {"expect": 3}, env="fix")
    assert api.get(ORDERS, env="fix")["question"]["expect"] == {"value": "3"}
    assert shop.read(FILE) == SALES


def test_uncommitted_edits_are_not_overwritten(api, shop):
    shop.replace(FILE, "412", "413")
    assert "uncommitted" in api.refused(409, "PATCH", ORDERS, {"status": "golden"})
