import pytest

OLD, NEW = (f"git+https://example.com/evalrepo.git@{tag}" for tag in ("v1", "v2"))


@pytest.mark.parametrize("host", ["github", "gitlab"])
def test_a_new_install_keeps_the_other_options(project, host):
    project.questions(a=1)
    before = project.ok("ci", host, "sales", "--install", OLD, "--shards", "2", "--json").json
    assert project("ci", host, "--install", NEW, "--check").code == 1
    after = project.ok("ci", host, "--install", NEW, "--json").json
    assert (after["options"], after["dropped"]) == (before["options"] | {"install": NEW}, [])


def test_options_that_were_not_given_again_are_named(project):
    project.questions(a=1)
    project.ok("ci", "github", "sales", "--install", OLD, "--shards", "2", "--share-runs")
    assert "not given again: the ids, --share-runs\n" in project.ok("ci", "github", "--shards", "1").out
