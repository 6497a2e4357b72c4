"""The `body:` block: a template over a JSON tree. What is put into it is never rendered again."""

import json
import re
from collections.abc import Callable
from typing import Any

from jinja2 import StrictUndefined, TemplateError, Undefined
from jinja2.sandbox import ImmutableSandboxedEnvironment

from evalrepo.agents.protocol import AgentFailure, Request
from evalrepo.definitions.agent_settings import is_template, template_names
from evalrepo.errors import EvalrepoError

_ONE_EXPRESSION = re.compile(r"\{\{((?:(?!\}\}).)*)\}\}", re.S)


def _defined(value: Any) -> Any:
    """Raise Jinja's own complaint, for a value that JSON cannot spell because it is undefined."""
    if isinstance(value, Undefined):
        str(value)
    raise TypeError(f"a {type(value).__name__} is not JSON; end a filter with `| list`")


def _as_text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=_defined)


_JINJA = ImmutableSandboxedEnvironment(
    undefined=StrictUndefined, finalize=_as_text, keep_trailing_newline=True
)


def _compile(tree: Any) -> Callable[[dict[str, Any]], Any]:
    if isinstance(tree, dict):
        values = {key: _compile(value) for key, value in tree.items()}
        return lambda request: {key: render(request) for key, render in values.items()}
    if isinstance(tree, list):
        items = [_compile(item) for item in tree]
        return lambda request: [render(request) for render in items]
    if not isinstance(tree, str) or not is_template(tree):
        return lambda _: tree
    if whole := _ONE_EXPRESSION.fullmatch(tree):
        return _JINJA.compile_expression(whole[1].strip("-"), undefined_to_none=False)
    return _JINJA.from_string(tree).render


class Body:
    def __init__(self, template: Any) -> None:
        try:
            names = template_names(template)
            self._render = _compile(template)
        except (TemplateError, ValueError) as error:
            raise EvalrepoError(f"the agent's `body` cannot be used: {error}") from None
        self._agent_remembers = "conversation_id" in names and "messages" not in names

    def render(self, request: Request) -> bytes:
        tree = request.tree()
        if self._agent_remembers and request.conversation_id and request.follow_up:
            tree["question"] = request.follow_up
        try:
            return json.dumps(self._render(tree), default=_defined).encode()
        except (TemplateError, TypeError, ValueError, ArithmeticError) as error:
            raise AgentFailure(f"the `body` template fails on this question: {error}") from None
