def test_create_and_list(api, shop):
    shop("run")
    commit = shop.git("rev-parse", "HEAD")
    assert api(201, "POST", "/environments", {"name": "dev"})["commit"] == commit
    api(201, "POST", "/environments", {"name": "next", "from": "dev"})
    assert api.get("/environments")["environments"] == shop.ok("env", "list", "--json").json["environments"]
    assert "exists" in api.refused(409, "POST", "/environments", {"name": "DEV"})
    for start in (commit, "main", "HEAD"):
        assert "no environment" in api.refused(404, "POST", "/environments", {"name": "old", "from": start})
