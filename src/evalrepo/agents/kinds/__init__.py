"""From settings to an agent."""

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
    """Take settings with their variables expanded. Raises EvalrepoError where they cannot work."""
    agent: Agent = import_module(KINDS[dict(settings)["kind"]]).open_agent(settings, root.absolute())
    return agent
