def test_a_run_is_compared_with_another_or_with_a_baseline(api, shop):
    before = shop("run", "--json").run["id"]
    assert "no baseline" in api.refused(404, "GET", "/comparison", before="production", after="latest")
    shop.ok("runs", "baseline", before)
    shop.answers(orders=1, refunds=7)
    shop("run")
    wanted = shop("compare", before, "latest", "--json").json | {"exit_code": 1}
    for name in (before, "production"):
        assert api.get("/comparison", before=name, after="latest").items() >= wanted.items()


def test_no_name_is_taken_for_a_file(api, shop, monkeypatch):
    shop("run", "--output", "report.json")
    monkeypatch.chdir(shop.root)
    for name in ("report.json", str(shop.root / "report.json")):
        assert "no run" in api.refused(404, "GET", "/comparison", before=name, after="latest")
        assert "no run" in api.refused(404, "POST", "/runs", {"baseline": name})


def test_each_list_of_a_comparison_is_paged(api, shop):
    shop.questions("gone", a=1, b=1, c=1)
    shop.answers(orders=412, refunds=7, a=1, b=1, c=1)
    before = shop.ok("run", "--json").run["id"]
    shop.git("clean", "--force", "evaluations")
    shop.answers(orders=1, refunds=1)
    whole = shop("run", "--baseline", before, "--json").json["comparison"]
    for path, query in [("/comparison", {"before": before, "after": "latest"}), ("/runs/latest", {})]:
        pages = [api.get(path, limit=1, offset=offset, **query) for offset in range(3)]
        assert [each["more"] for each in pages] == [True, True, False]
        for name, total in {"flips": 2, "regressions": 2, "removed": 3, "added": 0}.items():
            assert {each["comparison_totals"][name] for each in pages} == {total}
            assert [each["comparison"][name] for each in pages] == [
                whole[name][at : at + 1] for at in range(3)
            ]
    one = api.get("/runs/latest", question="sales/refunds")["comparison"]
    assert (one["flips"], one["removed"]) == (whole["flips"][1:], [])
