"""The kinds of agent, with a module for each."""

from importlib import import_module
from pathlib import Path

from evalrepo.agents.protocol import Agent
from evalrepo.settings.agents import AgentSettings

# Module names, so that only the kind in use is imported. Each has `open_agent(settings, root)`.
KINDS = {
    "http": "evalrepo.agents.kinds.http",
    "command": "evalrepo.agents.kinds.command",
    "python": "evalrepo.agents.kinds.python",
    "recorded": "evalrepo.agents.kinds.recorded",
    "openai": "evalrepo.agents.kinds.chat",
    "anthropic": "evalrepo.agents.kinds.chat",
    "dot": "evalrepo.agents.kinds.dot",
    "cortex": "evalrepo.agents.kinds.cortex",
    "genie": "evalrepo.agents.kinds.genie",
}


def open_agent(settings: AgentSettings, root: Path) -> Agent:
    """Open the agent that settings, with their variables expanded, describe. Raises EvalrepoError."""
    module = import_module(KINDS.get(dict(settings)["kind"], "evalrepo.agents.kinds.plugin"))
    agent: Agent = module.open_agent(settings, root.absolute())
    return agent
