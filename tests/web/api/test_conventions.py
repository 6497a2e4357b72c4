from urllib.parse import quote

from evalrepo import limits
from tests.web.api.client import ORDERS, QUESTIONS

ODD_VALUES = [
    r'"a\u0000b"',
    r'"\ud800"',
    r'{"\udc00": 1}',
    "9" * 5000,
    "1e999",
    "NaN",
    "-Infinity",
    "[" * 60 + "]" * 60,
    "[" * 100_000 + "]" * 100_000,
    '{"a": 1, "a": 2}',
    "",
]
ODD_NAMES = [
    "a\0b",
    "a" * 5000,
    "é" * 200,
    "a/b",
    "../sales",
    "sales@v1",
    "@{-1}",
    "-x",
    "a..b",
    "a.lock",
    "a\n",
]


def test_odd_json_is_refused(api, shop):
    before = shop.state()
    for value in ODD_VALUES:
        api(422, "PATCH", ORDERS, f'{{"streams": {{"a": {value}}}}}')
        api(422, "POST", "/runs", f'{{"repeat": {value}}}')
    for body in (b'{"category": "\xff"}', "[]", "null", "1", None):
        api(422, "PATCH", ORDERS, body)
    assert (shop.state(), shop.run_refs()) == (before, [])


def test_odd_names_are_refused(api, shop):
    before = shop.state()
    for name in ODD_NAMES:
        part = quote(name, safe="")
        responses = [
            *(api.send("GET", each + part) for each in ("/evaluations/", f"{QUESTIONS}/", "/runs/")),
            api.send("GET", f"/runs/{part}/events"),
            api.send("GET", f"/environments/{part}/settings"),
            api.send("GET", "/comparison", before=name, after=name),
            api.send("DELETE", f"/evaluations/{part}"),
            *(api.send("DELETE", ORDERS, **{key: name}) for key in ("env", "new_env", "base")),
            api.send("POST", "/environments", {"name": name}),
            api.send("POST", "/environments", {"name": "new", "from": name}),
            *(api.send("POST", "/runs", {key: name}) for key in ("target", "baseline")),
        ]
        if name != "sales@v1":  # which names a version to run
            responses.append(api.send("POST", "/runs", {"scope": {"evaluations": [name]}}))
        if name not in ("a..b", "a.lock"):  # which a file may be called
            responses.append(api.send("POST", "/evaluations", {"id": name}))
        for response in responses:
            assert response.status_code in (404, 422), (response.request, response.text)
    api(422, "DELETE", ORDERS, message="a\0b")
    assert (shop.state(), shop.run_refs()) == (before, [])


def test_a_misspelt_parameter_is_not_ignored(api):
    assert "Did you mean 'env'?" in api.refused(422, "DELETE", ORDERS, envs="dev")


def test_every_refusal_has_the_one_shape(api):
    api(401, "GET", "/evaluations", headers={"Authorization": "Bearer wrong"})
    api(404, "GET", "/none")
    api(405, "PUT", ORDERS)
    api(415, "PATCH", ORDERS, {}, headers={"Content-Type": "text/plain"})
    api(200, "PATCH", ORDERS, {}, headers={"Content-Type": "application/merge-patch+json"})
    endless = iter([b" " * limits.REQUEST_BYTES, b"{}"])
    response = api.served.patch(
        f"/api{ORDERS}", content=endless, headers={"Content-Type": "application/json"}
    )
    assert (response.status_code, response.json()["error"]["problems"]) == (413, [])
