def states(done):
    return {check["name"]: check["status"] for check in done.json["checks"]}


def test_the_demo_is_healthy(demo):
    assert set(states(demo.ok("doctor", "--json")).values()) == {"ok"}


def test_every_part_is_examined_whatever_fails(project):
    project.questions(q="{sql: select 1}")
    project.settings("agent: {url: '${AGENT_URL}'}\nwarehouse: {url: 'sqlite:///missing.db'}\n")
    project.commit()
    done = project("doctor", "--json")
    assert (done.code, states(done)["agent"], states(done)["warehouse"]) == (2, "error", "error")
    assert states(done)["definitions"] == "ok"


def test_no_question_is_asked(project, http_agent):
    server = http_agent(lambda request: "1")
    project.questions(q=1)
    assert states(project.ok("doctor", "--json"))["agent"] == "ok"
    assert not any(request.body for request in server.requests)


def test_a_merge_driver_that_git_would_not_run_is_a_warning(quick_demo):
    quick_demo.git("config", "merge.evalrepo.driver", "'/old place/python' -P -m evalrepo merge-driver")
    assert "has moved" in quick_demo.ok("doctor").out
    quick_demo.write(".gitattributes", "")
    assert ".gitattributes does not name" in quick_demo.ok("doctor").out
