from tests.web.api.client import SALES, ids

FILE = "evaluations/sales.yaml"


def test_they_are_shown_as_the_command_shows_them(api, shop):
    [listed] = shop.ok("list", "--json").json["evaluations"]
    shop.write(FILE, "not: committed")
    found = api.get("/evaluations")
    assert found["evaluations"] == [listed | {"tolerance": "0", "measures": {}, "criteria": []}]
    assert (found["environment"], found["commit"]) == ("production", shop.git("rev-parse", "HEAD"))
    assert [api.get("/evaluations/sales")["evaluation"]] == found["evaluations"]
    assert "Did you mean 'sales'?" in api.refused(404, "GET", "/evaluations/sale")
    assert "no environment 'dev'" in api.refused(404, "GET", "/evaluations", env="dev")


def test_a_broken_file_hides_no_other_and_can_be_deleted(api, shop):
    shop.write("evaluations/broken.yaml", "questions: [")
    shop.commit()
    found = api.get("/evaluations")
    assert (ids(found["evaluations"]), found["problems"][0]["file"]) == (["sales"], "evaluations/broken.yaml")
    api(422, "GET", "/evaluations/broken")
    api(200, "DELETE", "/evaluations/broken")
    api(404, "DELETE", "/evaluations/broken")


def test_create(api, shop):
    question = {"id": "rent", "question": "What is the rent?", "expect": 900}
    body = {"id": "costs", "name": "Costs", "tolerance": "1%", "questions": [question]}
    made = api(201, "POST", "/evaluations", body, message="Add costs")
    assert shop.read("evaluations/costs.yaml") == (
        "name: Costs\ntolerance: 1%\nquestions:\n  - id: rent\n    question: What is the rent?\n    expect: 900\n"
    )
    assert shop.git("log", "-1", "--format=%H %s") == f"{made['commit']} Add costs"
    assert made["evaluation"]["total"] == 1

    before = shop.state()
    assert "already" in api.refused(409, "POST", "/evaluations", body | {"id": "COSTS"})
    assert "cannot be the name" in api.refused(422, "POST", "/evaluations", body | {"id": "../costs"})
    assert "`id` is missing" in api.refused(422, "POST", "/evaluations", {})
    assert "Did you mean 'name'?" in api.refused(422, "POST", "/evaluations", {"id": "a", "nme": "A"})
    assert shop.state() == before


def test_what_was_read_can_be_written(api, shop):
    read = api.get("/evaluations/sales")["evaluation"]
    assert not api(200, "PATCH", "/evaluations/sales", read)["changed"]
    api(201, "POST", "/evaluations", read | {"id": "copy"})
    assert shop.read("evaluations/copy.yaml") == "name: Sales\ntolerance: 0\nquestions: []\n"


def test_archive_and_back(api, shop):
    assert api(200, "PATCH", "/evaluations/sales", {"archived": True})["evaluation"]["archived"]
    assert api.get("/evaluations")["total"] == api.get("/questions")["total"] == 0
    assert ids(api.get("/evaluations", archived=True)["evaluations"]) == ["sales"]
    api(200, "PATCH", "/evaluations/sales", {"archived": False})
    assert shop.read(FILE) == SALES
    assert "replace them all" in api.refused(422, "PATCH", "/evaluations/sales", {"questions": []})
    assert "unknown key 'id'" in api.refused(422, "PATCH", "/evaluations/sales", {"id": "other"})
