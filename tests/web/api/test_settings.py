import pytest

from tests.loopback import Reply
from tests.web.api.client import ORDERS

FILE = "environments/production.yaml"
ROUTE = "/environments/production/settings"
SETTINGS = """\
agent:
  url: ${AGENT_URL}  # staging
  headers: {Authorization: "Bearer ${AGENT_TOKEN}", X-Api-Key: typed-in-secret}
  timeout: 30
  retries: 0
judge:
  kind: openai
  url: http://127.0.0.1:1/v1
  model: small
  api_key: 73737373737373
"""


@pytest.fixture(autouse=True)
def settings(shop):
    shop.settings(SETTINGS)
    shop.commit()


def test_read_and_change(api, shop):
    read = api.get(ROUTE)
    assert read["agent"] == {
        "url": "${AGENT_URL}",
        "headers": {"Authorization": "Bearer ${AGENT_TOKEN}", "X-Api-Key": "[secret]"},
        "timeout": 30,
        "retries": 0,
    }
    patch = {
        "agent": read["agent"] | {"timeout": 60, "retries": None},
        "judge": read["judge"] | {"model": "big"},
    }
    assert api(200, "PATCH", ROUTE, patch)["judge"]["model"] == "big"
    assert shop.read(FILE) == SETTINGS.replace("30\n  retries: 0", "60").replace("small", "big")


def test_a_response_can_be_sent_back(api):
    read = api.get(ROUTE)
    assert not api(200, "PATCH", ROUTE, read)["changed"]
    saved = api(200, "PATCH", ROUTE, read | {"agent": read["agent"] | {"timeout": 60}})
    assert (saved["agent"]["timeout"], api(200, "PATCH", ROUTE, saved)["changed"]) == (60, False)


def test_prices_stay_as_they_are(api, shop):
    shop.settings(SETTINGS + "  prices: {call: 0.5}\n")
    shop.commit()
    for prices in (None, {"call": 0}, {"call": None}, {"input": 1}):
        assert "cannot be changed" in api.refused(422, "PATCH", ROUTE, {"judge": {"prices": prices}})
    assert not api(200, "PATCH", ROUTE, api.get(ROUTE))["changed"]


def test_null_removes_an_inherited_key(api, shop):
    shop.settings("agent:\n  timeout: 5\n", "dev")
    shop.commit()
    shop.ok("env", "create", "dev")
    route = "/environments/dev/settings"
    assert "retries" not in api(200, "PATCH", route, {"agent": {"retries": None}})["agent"]
    assert shop.git("show", "env/dev:environments/dev.yaml") == "agent:\n  timeout: 5\n  retries: null"
    assert shop.git("show", f"env/dev:{FILE}") == SETTINGS.strip()
    assert not api(200, "PATCH", route, {"agent": {"retries": None}})["changed"]
    assert api(200, "PATCH", route, {"agent": {"retries": 1}})["agent"]["retries"] == 1


def test_a_change_goes_to_the_file_that_has_the_block(api, shop):
    shop.settings("agent:\n  timeout: 5\n", "dev")
    shop.commit()
    shop.ok("env", "create", "dev")
    api(200, "PATCH", "/environments/dev/settings", {"agent": {"timeout": 6}, "judge": {"model": "big"}})
    assert shop.git("show", "env/dev:environments/dev.yaml") == "agent:\n  timeout: 6"
    assert shop.git("show", f"env/dev:{FILE}") == SETTINGS.replace("small", "big").strip()
    assert (
        api(200, "PATCH", "/environments/dev/settings", {"agent": {"timeout": None}})["agent"]["timeout"]
        == 30
    )


def test_nothing_can_redirect_a_call(api, shop):
    before = shop.state()
    for key, value in [
        *((key, "other") for key in ("kind", "url", "function", "path", "api_key", "token", "system")),
        *((key, {"a": "b"}) for key in ("headers", "body", "response", "prices")),
        ("command", ["true"]),
        ("run_sql", True),
        ("url", None),
        ("headers", {"Authorization": None}),
    ]:
        for block in ("agent", "judge") if value != {"Authorization": None} else ("agent",):
            assert f"`{block}.{key}` cannot be changed" in api.refused(
                422, "PATCH", ROUTE, {block: {key: value}}
            )
    for patch in ({"agent": None}, {"judge": "x"}, {"protected": True}, {"warehouse": {"url": "duckdb://"}}):
        assert "cannot be changed" in api.refused(422, "PATCH", ROUTE, patch)
    assert "variable" in api.refused(422, "PATCH", ROUTE, {"agent": {"follow_up": "Say ${AGENT_TOKEN}"}})
    assert "must be more than 0" in api.refused(422, "PATCH", ROUTE, {"agent": {"timeout": 0}})
    assert shop.state() == before


def test_a_secret_is_in_no_response(api, shop, http_agent, monkeypatch, no_certificates):
    def echo(request):
        heard = f"412, says {request.headers['Authorization']} {request.headers['X-Api-Key']}"
        return Reply(heard, 200 if request.json["id"] == "orders" else 500)

    agent = http_agent(echo)
    shop.settings(SETTINGS + "drift: {after: 1}\n")
    shop.commit()
    monkeypatch.setenv("AGENT_URL", agent.url)
    monkeypatch.setenv("AGENT_TOKEN", "secret-from-a-variable")
    run_id = api.run()["run"]["id"]
    api.wait(api(202, "POST", "/drift")["run"]["id"])
    assert agent.requests[0].headers["Authorization"] == "Bearer secret-from-a-variable"

    names = {"run": run_id, "env": "production", "evaluation": "sales", "question": "orders"}
    paths = api.send("GET", "/openapi.json").json()["paths"]
    reads = [path.removeprefix("/api").format(**names) for path in paths if "get" in paths[path]]
    responses = [
        *(api.send("GET", path) for path in reads if path != "/comparison"),
        api.send("GET", "/comparison", before=run_id, after="latest"),
        api.send("POST", f"/runs/{run_id}/regrade"),
        api.send("POST", f"/runs/{run_id}/promote", {"question": "orders"}),
        api.send("PATCH", ROUTE, {"agent": {"timeout": 31}}),
        api.send("PATCH", ORDERS, {"status": "golden"}),
    ]
    assert [each.text for each in responses if not each.is_success] == []
    text = "".join(each.text for each in responses)
    assert "says Bearer [secret]" in text
    for secret in ("secret-from-a-variable", "typed-in-secret", "73737373737373", api.served.token):
        assert secret not in text
