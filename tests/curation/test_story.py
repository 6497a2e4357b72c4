"""Offline on the demo: from generated questions to a drift alert, its cause and its fix."""


def test_the_whole_story(demo):
    made = demo.ok("generate", "grown", "--count", "14", "--json").json["questions"]
    assert {(each["status"], *each["expect"].keys() & {"metric", "value"}) for each in made} == {
        ("pending", "metric")
    }
    assert (len(made), any(each["expect"]["metric"].get("where") for each in made)) == (14, True)
    demo.ok("review", "grown", "--to", "trial")

    def ready():
        return len(demo.ok("list", "grown", "--flag", "ready", "--json").json["questions"])

    for _ in range(3):
        assert ready() == 0
        assert demo.ok("run", "grown", "--status", "trial", "--json").run["summary"]["official"]["total"] == 0
    assert ready() == 14
    demo.ok("review", "--flag", "ready", "--to", "golden")
    demo.settings(demo.read("environments/production.yaml") + "drift: {after: 2}\n")
    demo.commit()
    demo.ok("drift")

    demo.replace("demo/context.yaml", "sum(gross - refund)", "sum(gross)")
    demo.commit()
    assert [demo("drift").code for _ in range(2)] == [0, 1]
    assert "february-emea-net-revenue" in demo.ok("list", "--flag", "candidate").out

    (fix,) = demo.ok("diagnose", "latest", "--json").json["fixes"]
    assert (fix["cause"], fix["patch"]["path"]) == ("ontology_gap", "demo/context.yaml")
    assert fix["patch"]["new"] == "  net revenue:\n    sql: sum(gross - refund)"
    assert any(name.startswith("grown/") for name in fix["questions"])
    trial = demo.ok("fixes", "approve", fix["id"], "--json").json["fix"]["trial"]
    assert (trial["helped"], trial["broke"]) == (fix["questions"], [])
    assert "sum(gross - refund)" not in demo.read("demo/context.yaml").partition("gross revenue:")[0]
