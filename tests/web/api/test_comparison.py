def test_a_run_is_compared_with_another_or_with_a_baseline(api, shop):
    before = shop("run", "--json").run["id"]
    assert "no baseline" in api.refused(404, "GET", "/comparison", before="production", after="latest")
    shop.ok("runs", "baseline", before)
    shop.answers(orders=1, refunds=7)
    shop("run")
    wanted = shop("compare", before, "latest", "--json").json | {"exit_code": 1}
    for name in (before, "production"):
        assert api.get("/comparison", before=name, after="latest") == wanted


def test_no_name_is_taken_for_a_file(api, shop, monkeypatch):
    shop("run", "--output", "report.json")
    monkeypatch.chdir(shop.root)
    for name in ("report.json", str(shop.root / "report.json")):
        assert "no run" in api.refused(404, "GET", "/comparison", before=name, after="latest")
        assert "no run" in api.refused(404, "POST", "/runs", {"baseline": name})
