import json
import os
import re
import subprocess

from evalrepo.app.environments import CHANGEABLE
from tests.docs.pages import ROOT, blocks, prose
from tests.web.api.client import ORDERS, Api

PAGE = ROOT / "docs/api.md"


def test_the_page_lists_the_routes_of_the_openapi_document(api):
    paths = api.send("GET", "/openapi.json").json()["paths"]
    operations = {f"{method.upper()} {path}": each for path in paths for method, each in paths[path].items()}
    assert sorted(re.findall(r"^\| `([A-Z]+ /api/\S+)`", prose(PAGE), re.M)) == sorted(operations)
    for each in operations.values():
        assert each["security"] == [{"HTTPBearer": []}]
        [failure] = each["responses"]["4XX"]["content"].items()
        assert failure == ("application/json", {"schema": {"$ref": "#/components/schemas/Failure"}})


def test_the_page_lists_the_changeable_settings():
    assert ", ".join(f"`{key}`" for key in CHANGEABLE) + "." in " ".join(prose(PAGE).split())


def test_the_error_is_a_real_one(api):
    [shown] = (block.text for block in blocks(PAGE) if block.language == "json")
    assert api(422, "PATCH", ORDERS, {"expect": {"tolerance": 3}}) == json.loads(shown)


def test_the_example_works(quick_demo, serve):
    api = Api(serve(quick_demo))
    [script] = (block.text for block in blocks(PAGE) if block.language == "sh")
    variables = os.environ | {"URL": api.served.url, "EVALREPO_TOKEN": api.served.token, "no_proxy": "*"}
    printed = subprocess.run(["sh", "-ec", script], env=variables, capture_output=True, text=True)
    assert printed.returncode == 0, printed.stdout + printed.stderr
    saved, end = json.JSONDecoder().raw_decode(printed.stdout)
    assert saved["question"]["tolerance"] == "0.1%"
    assert api.wait(json.loads(printed.stdout[end:])["run"]["id"])["gate"]["passed"]
