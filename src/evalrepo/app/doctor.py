"""`doctor`: can git, the agent and the warehouse be reached? No question is asked."""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from typing import Literal

from evalrepo.agents.kinds import open_agent
from evalrepo.agents.protocol import AgentFailure
from evalrepo.app.project import Project
from evalrepo.errors import EvalrepoError
from evalrepo.evaluations.catalog import Catalog, validate
from evalrepo.files import find_root
from evalrepo.git.commits import has_identity
from evalrepo.git.merge_driver import driver_problem
from evalrepo.git.repository import Repository
from evalrepo.reports.text import plural
from evalrepo.runs.queries import open_queries, shorten, sources
from evalrepo.runs.source import Setup, production_branch
from evalrepo.settings.environment import PROVIDERS, ProviderName

State = Literal["ok", "warning", "error"]
Findings = Iterator[tuple[State, str]]


@dataclass(frozen=True)
class Finding:
    name: str
    status: State
    message: str


def doctor(project: Project, env: str | None = None, target: str | None = None) -> list[Finding]:
    """Check each part of the set-up. A part that fails is a finding, and the others are still checked."""
    find_root(project.folder)  # raises outside an evaluation repository, where there is nothing to check

    def setup() -> Setup:
        return Setup.of(project.source(env), target)

    parts: dict[str, Callable[[], Findings]] = {
        "git": lambda: _git(project.repository),
        "definitions": lambda: _definitions(project.catalog(env)),
        "agent": lambda: _agent(setup()),
        "warehouse": lambda: _warehouse(setup()),
    }
    with suppress(EvalrepoError):  # settings that cannot be read are reported by the parts above
        found = setup()
        wanted = {*found.settings.tree, *_sources(found)}
        parts |= {each: partial(_provider, found, each) for each in PROVIDERS if each in wanted}
    findings = []
    for name, part in parts.items():
        try:
            for status, message in part():
                findings.append(Finding(name, status, message))
        except EvalrepoError as error:
            findings.append(Finding(name, "error", str(error)))
    return findings


def _git(repository: Repository) -> Findings:
    head = repository.head()
    yield "ok", f"the repository is at {repository.top}"
    if head is None:
        yield "warning", "there are no commits yet"
    elif not repository.find_branch(branch := production_branch(repository)):
        yield (
            "warning",
            f"production's branch {branch} does not exist. Set `branch` in environments/production.yaml.",
        )
    if not has_identity(repository):
        yield "warning", "git does not know who you are, so it cannot commit. Set user.name and user.email."
    if missing := driver_problem(repository):
        yield "warning", f"{missing}, so git merges evaluations line by line. Run `evalrepo init`."


def _definitions(catalog: Catalog) -> Findings:
    found = validate(catalog)
    if found.problems:
        yield "warning" if found.valid else "error", "`evalrepo validate` lists problems"
    else:
        yield "ok", f"{plural(found.questions, 'question')}, all valid"


def _agent(setup: Setup) -> Findings:
    settings = setup.settings
    with (
        settings.secrets.guarding(),
        setup.source.folder(settings) as root,
        closing(open_agent(settings.agent(), root)) as agent,
    ):
        try:
            yield "ok", settings.secrets.scrub(agent.probe())
        except AgentFailure as failure:
            yield "error", shorten(settings.secrets.scrub(str(failure)))


def _sources(setup: Setup) -> list[ProviderName | None]:
    catalog = setup.source.catalog
    files = (catalog.check_evaluation(each)[0] for each in catalog.evaluation_folder.paths)
    return sources(case for file in files if file for case in file.cases)


def _provider(setup: Setup, name: ProviderName) -> Findings:
    settings = setup.settings
    with open_queries(setup.source, settings) as queries:
        answered, said = queries.provider(name).probe()
        yield "ok" if answered else "error", shorten(settings.secrets.scrub(said))


def _warehouse(setup: Setup) -> Findings:
    settings = setup.settings
    if "warehouse" not in settings.tree and None not in _sources(setup):
        yield "ok", "none is set, and no question needs one"
        return
    with open_queries(setup.source, settings) as queries:
        result = queries.run("select 1")
        name = queries.warehouse().dialect or "it"  # sqlglot knows no dialect for some databases
        yield ("ok", f"{name} answers") if result.table else ("error", str(result.error))
        if not queries.warehouse().enforces_read_only:
            yield (
                "warning",
                "this database cannot be held to reading from here. Connect with a read-only role.",
            )
