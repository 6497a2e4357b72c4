def test_a_check_records_its_signals(api, shop):
    assert "drift is off" in api.refused(422, "POST", "/drift")
    assert api.get("/drift")["signals"] == []
    shop.settings("agent: {kind: recorded, path: answers.jsonl, prices: {call: 1}}\ndrift: {after: 1}\n")
    shop.commit()
    assert api(402, "POST", "/drift")["estimate"]["cost"] == 2
    run_id = api(202, "POST", "/drift", {"yes": True})["run"]["id"]
    assert api.wait(run_id)["run"]["scheduled"]
    assert api.get("/drift") == shop.ok("drift", "--status", "--json").json | {"run": run_id, "alert": True}
