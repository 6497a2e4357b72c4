import json
import threading

RUN = ("run", "--idempotency-key", "../build 7", "--json")


def test_a_finished_run_is_reported_again_and_another_request_is_refused(project, http_agent):
    server = http_agent(lambda request: {"answer": "2"})
    project.questions(a=1)
    first, again = project(*RUN), project(*RUN, "--concurrency", "2")
    assert (first.code, again.code, again.json) == (1, 1, first.json)
    assert "request was different" in project(*RUN, "--min-pass-rate", "0").err
    project.questions(a=2)
    assert project(*RUN).code == project(*RUN, "--dry-run").code == 2
    assert len(server.requests) == len(project.run_refs()) == 1


def held_agent(project, http_agent):
    asked, release = threading.Event(), threading.Event()

    def answer(request):
        if b"What is b" in request.body:
            asked.set()
            release.wait(60)
        return {"answer": "1"}

    project.questions(a=1, b=1)
    return http_agent(answer), asked, release


def test_a_killed_run_is_resumed(project, http_agent):
    server, asked, release = held_agent(project, http_agent)
    with project.start(*RUN, "--concurrency", "1") as first:
        assert asked.wait(60)
        first.kill()
    release.set()
    assert project.ok(*RUN).verdicts == {"a": "pass", "b": "pass"}
    assert (len(server.requests), len(project.run_refs())) == (3, 1)


def test_two_at_once_make_one_run(project, http_agent):
    server, asked, release = held_agent(project, http_agent)
    with project.start(*RUN) as first, project.start(*RUN) as second:
        assert asked.wait(60)
        impatient = project(*RUN, "--timeout", "0.05")
        release.set()
        ids = {json.loads(each.communicate()[0])["run"]["id"] for each in (first, second)}
    assert impatient.code == 2 and "still going on" in impatient.err
    assert (len(ids), len(server.requests), len(project.run_refs())) == (1, 2, 1)
