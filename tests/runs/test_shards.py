import pytest


def run_shards(project, count, *flags):
    codes = [
        project("run", "--shard", f"{n}/{count}", "--output", f"{n}.json", *flags).code
        for n in range(1, count + 1)
    ]
    return codes, [f"{n}.json" for n in range(1, count + 1)]


@pytest.fixture
def ten(project):
    project.questions(**{f"q{n}": n for n in range(6)})
    project.questions("stock", **{f"q{n}": n for n in range(6, 10)})
    project.answers(**{f"q{n}": n for n in range(10)})
    project.commit()
    return project


def essence(done):
    keys = ("evaluation", "id", "verdict", "failure", "expected", "observed", "checks")
    results = [[result[key] for key in keys] for result in done.run["results"]]
    return done.code, done.json["gate"], done.run["summary"], results, done.json["comparison"]["regressions"]


def test_four_shards_joined_give_the_same_results_and_gate_as_one_run(ten, tmp_path):
    ten.ok("run", "--output", tmp_path / "base.json")
    ten.answers(**{f"q{n}": n + (n in (2, 7)) for n in range(10)})
    ten.commit()
    whole = ten("run", "--baseline", tmp_path / "base.json", "--json")
    codes, reports = run_shards(ten, 4, "--baseline", tmp_path / "base.json")
    clone = ten.clone(tmp_path / "clone")
    arguments = (
        "runs",
        "import",
        *(ten.root / name for name in reversed(reports)),
        "--baseline",
        tmp_path / "base.json",
        "--json",
    )
    joined = clone(*arguments)
    assert (codes, whole.code, essence(joined)) == ([0, 0, 0, 0], 1, essence(whole))
    assert clone(*arguments).json == joined.json == clone("runs", "show", "latest", "--json").json
    assert len(clone.run_refs()) == 1


def test_shards_are_even_and_blind_to_the_order_of_the_file(ten):
    def dealt():
        plans = (ten.ok("run", "--shard", f"{n}/4", "--dry-run", "--json").json["plan"] for n in range(1, 5))
        return [{each["id"] for each in plan["questions"]} for plan in plans]

    before = dealt()
    ten.questions(**{f"q{n}": n for n in reversed(range(6))})
    assert (dealt(), [*map(len, before)]) == (before, [3, 3, 2, 2])


def test_more_shards_than_questions(project):
    project.questions(q=1)
    project.answers(q=2)
    codes, reports = run_shards(project, 3)
    assert (codes, project("runs", "import", *reports).code) == ([0, 0, 0], 1)


def test_an_error_in_a_shard_is_exit_2_there_and_when_joined(ten):
    ten.answers(**{f"q{n}": n for n in range(9)})
    codes, reports = run_shards(ten, 2)
    assert (sorted(codes), ten("runs", "import", *reports).code) == ([0, 2], 2)


def test_shards_that_do_not_belong_together_are_refused(ten):
    run_shards(ten, 2)
    ten.ok("run", "--output", "whole.json")
    ten.ok("run", "--shard", "2/2", "--min-pass-rate", "5", "--output", "gate.json")
    ten.git("commit", "--allow-empty", "-m", "Later")
    ten.ok("run", "--shard", "2/2", "--output", "later.json")
    stored = ten.run_refs()
    for others, words in (
        ((), "shard 2 of 2 is missing"),
        (("1.json", "2.json"), "shard 1 of 2 is given twice"),
        (("later.json",), "different commits"),
        (("gate.json",), "different gates"),
        (("2.json", "whole.json"), "mix shards"),
    ):
        done = ten("runs", "import", "1.json", *others)
        assert (done.code, words in done.err, ten.run_refs()) == (2, True, stored)
    assert "one shard" in ten("run", "--baseline", "1.json").err


@pytest.mark.parametrize("shard", ["0/2", "3/2", "1", "a/b", "1/9999"])
def test_a_bad_shard(ten, shard):
    assert ten("run", "--shard", shard).code == 2


def test_an_imported_run_is_whole(quick_demo, tmp_path):
    report = quick_demo.ok("run", "--json", "--output", tmp_path / "r.json").json
    clone = quick_demo.clone(tmp_path / "clone")
    assert clone.ok("runs", "import", tmp_path / "r.json", "--json").json == report
    assert clone.ok("regrade", "latest", "--json").run["summary"] == report["run"]["summary"]
