import pytest

from tests.loopback import serve
from tests.project import RECORDED


@pytest.fixture
def watched(project):
    project.questions(a=1)
    project.answers(a=1)
    project.settings(RECORDED + "drift: {after: 2}\n")
    return project


def test_it_is_off_by_default(watched):
    watched.settings(RECORDED)
    assert ("drift is off" in watched("drift").err, watched.run_refs()) == (True, [])


def test_it_alerts_only_after_breaches_in_a_row_and_an_outage_is_none(watched):
    with serve(lambda request: "ok") as hook:
        watched.settings(RECORDED + f"drift: {{after: 2, webhook: '{hook.url}/hook-secret'}}\n")
        codes = []
        for answers in ({"a": 9}, {"a": 1}, {"a": 9}, {"z": 0}, {"z": 0}, {"a": 9}):
            watched.answers(**answers)
            codes.append(watched("drift").code)
    assert codes == [0, 0, 0, 2, 2, 1]
    assert [each.json["alerts"][0]["in_a_row"] for each in hook.requests] == [2]
    assert b"hook-secret" not in watched.stored_bytes()


def test_corpus_measures(watched):
    with serve(lambda request: {"orphans": {"rate": 0.2}}) as server:
        measures = (
            "{entities: {sql: select count(*) from n, min: 2}, "
            f"orphans: {{url: '{server.url}', path: orphans.rate, max: 0.1}}, "
            "churn: {churn: 'docs/*', max: 40}}"
        )
        watched.settings(
            RECORDED + f"warehouse: {{files: n.csv}}\ndrift: {{after: 2, measures: {measures}}}\n"
        )
        for path in ("n.csv", "docs/a", "docs/b"):
            watched.write(path, "n\n1\n2\n")
        watched.ok("drift")
        watched.write("docs/a", "changed")
        signals = watched("drift", "--json").json["signals"]
    assert [(each["name"], each["value"], each["in_a_row"]) for each in signals] == [
        ("pass rate", 100, 0),
        ("entities", 2, 0),
        ("orphans", 0.2, 2),
        ("churn", 50, 1),
    ]


def test_its_state_survives_a_fresh_clone_and_no_run_leaves(watched, tmp_path):
    watched.answers(a=9)
    watched.commit()
    codes = [
        watched.clone(tmp_path / name, "--depth", "1")("drift", "--remote", "origin").code for name in "ab"
    ]
    assert (codes, watched.run_refs()) == ([0, 1], [])


def test_a_sample_holds_the_watched_tags(watched):
    watched.questions(a="1\nstatus: golden", b="2\ntags: fin")
    watched.answers(a=1, b=9)
    watched.settings(RECORDED + "drift: {after: 1, questions: 1, tags: {fin: 100%}}\n")
    assert watched("drift").code == 1


def test_losing_every_document_is_churn_and_a_refused_push_hides_no_alert(watched, tmp_path):
    watched.settings(RECORDED + "drift: {after: 1, measures: {churn: {churn: 'docs/*', max: 30}}}\n")
    watched.write("docs/a", "text")
    watched.commit()
    clone = watched.clone(tmp_path / "clone")
    clone.ok("drift", "--remote", "origin")
    watched.hook("pre-receive", "exit 1")
    (clone.root / "docs/a").unlink()
    assert clone("drift", "--remote", "origin").code == 1
