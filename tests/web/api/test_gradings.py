from concurrent.futures import ThreadPoolExecutor

from tests.web.api.client import QUESTIONS, verdicts

OVERRIDES = "/runs/latest/overrides"
REGRADE = "/runs/latest/regrade"


def test_a_regrade_uses_committed_definitions(api, shop):
    shop("run")
    api(200, "PATCH", f"{QUESTIONS}/refunds", {"expect": 9}, new_env="fix")
    shop.replace("evaluations/sales.yaml", "expect: 7", "expect: 9")
    assert verdicts(api(200, "POST", REGRADE, {"dry_run": True}))["refunds"] == "fail"
    after = api(200, "POST", REGRADE, env="fix")
    assert (verdicts(after)["refunds"], after["run"]["grading"]) == ("pass", 2)
    assert verdicts(api.get("/runs/latest", grading=1))["refunds"] == "fail"


def test_a_run_from_another_branch_needs_an_environment(api, shop):
    shop.git("switch", "--create", "topic")
    shop("run")
    assert "with `env`" in api.refused(422, "POST", REGRADE)
    assert api(200, "POST", REGRADE, {"min_pass_rate": "50%"}, env="production")["gate"]["passed"]


def test_overrides(api, shop):
    shop("run")
    bodies = [
        {"question": "sales/orders", "verdict": "fail", "reason": "A lucky guess"},
        {"question": "refunds", "verdict": "pass", "reason": "The deck is stale"},
    ]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda body: api(201, "POST", OVERRIDES, body), bodies))
    assert verdicts(api.get("/runs/latest")) == {"orders": "fail", "refunds": "pass"}
    listed = api.get(OVERRIDES)["overrides"]
    assert {each["reason"] for each in listed} == {each["reason"] for each in bodies}
    assert listed[0]["by"] == "Analyst <analyst@example.com>"
    api(404, "POST", OVERRIDES, bodies[0] | {"question": "none"})
    api(422, "POST", OVERRIDES, bodies[0] | {"reason": " "})
    assert "no judged claims" in api.refused(422, "POST", OVERRIDES, bodies[0] | {"claim": "1"})
