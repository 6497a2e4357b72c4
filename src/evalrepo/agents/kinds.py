"""From settings to an agent."""

from importlib import import_module
from pathlib import Path

from evalrepo.agents.protocol import Agent
from evalrepo.definitions.agent_settings import AgentSettings

# Module names, so that only the kind in use is imported. Each has `open_agent(settings, root)`.
KINDS = {
    "http": "evalrepo.agents.http",
    "command": "evalrepo.agents.command",
    "python": "evalrepo.agents.python",
    "recorded": "evalrepo.agents.recorded",
    "openai": "evalrepo.agents.chat_agent",
    "anthropic": "evalrepo.agents.chat_agent",
    "dot": "evalrepo.agents.dot",
    "cortex": "evalrepo.agents.cortex",
    "genie": "evalrepo.agents.genie",
}


def open_agent(settings: AgentSettings, root: Path) -> Agent:
    """Take settings with their variables expanded. Raises EvalrepoError where they cannot work."""
    agent: Agent = import_module(KINDS[dict(settings)["kind"]]).open_agent(settings, root.absolute())
    return agent
