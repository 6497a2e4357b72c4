from tests.project import Project


def test_the_demo_passes_and_a_broken_definition_fails_just_its_questions(demo):
    run = demo.ok("run", "--json").run
    assert (run["dirty"], run["environment"]) == (False, "production")
    assert run["summary"]["official"]["passed"] >= 20
    demo.replace("demo/context.yaml", "cancelled: status = 'cancelled'", "cancelled: status <> 'completed'")
    done = demo("run", "--json")
    failed = {name for name, verdict in done.verdicts.items() if verdict != "pass"}
    assert (done.code, failed) == (1, {"february-cancelled-orders", "marketplace-cancellations"})


def test_a_demo_inside_another_repository_gets_its_own_and_needs_no_identity(project, monkeypatch):
    head = project.commit()
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    project.ok("init", "--demo", "d")
    demo = Project(project.root / "d")
    assert (project.git("rev-parse", "HEAD"), demo.git("status", "--porcelain", "--branch")) == (
        head,
        "## main",
    )


def test_init_replaces_nothing(project):
    before = project.read("environments/production.yaml")
    project.ok("init")
    project.ok("validate")
    assert (project("init", "--demo").code, project.read("environments/production.yaml")) == (2, before)
    assert not (project.root / "demo").exists()


def test_init_in_a_subfolder_joins_the_repository_and_names_its_branch(project):
    project.commit()
    project.git("branch", "--move", "master")
    project.ok("init", "analytics/evals")
    assert "branch: master\n" in project.read("analytics/evals/environments/production.yaml")
    assert not (project.root / "analytics/evals/.git").exists()


def test_the_demo_stays_out_of_a_tracked_folder(project):
    project.write("analytics/model.sql", "select 1")
    project.commit()
    assert project("init", "--demo", "analytics").code == 2
    assert [path.name for path in (project.root / "analytics").iterdir()] == ["model.sql"]


def test_init_adds_its_attributes_once_and_keeps_the_others(project):
    own = b"*.png binary\r\nmetrics/*.yml merge=union"
    project.write(".gitattributes", own)
    project.ok("init")
    assert project.ok("init", "--json").json["files"] == []
    assert project.read(".gitattributes").endswith("merge=evalrepo\r\n" + own.decode())
    found = project.git("check-attr", "merge", "evaluations/a.yml", "metrics/a.yml")
    assert [line.split()[-1] for line in found.splitlines()] == ["evalrepo", "union"]


def test_init_in_a_clone_sets_up_the_merge_driver_and_nothing_else(quick_demo, tmp_path):
    clone = quick_demo.clone(tmp_path / "clone")
    before = clone.state()
    assert "lacks evalrepo's merge driver" in clone.ok("doctor").out
    clone.ok("init")
    assert "merge driver" not in clone.ok("doctor").out
    assert clone.state() == before
