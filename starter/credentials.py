"""Refusing a task that this process could start but never finish."""

from activities.contracts.base import Needs
from activities.environment import Environment
from domain.task import TaskRequest
from domain.value import BadInput

_VARIABLES = {Needs.MODEL: "ANTHROPIC_API_KEY", Needs.GITHUB: "GITHUB_TOKEN (or GH_TOKEN)"}


def require_credentials(request: TaskRequest, environment: Environment) -> None:
    on_github = request.repository is not None and request.repository.path is None
    needed = [Needs.GITHUB, Needs.MODEL] if on_github else [Needs.MODEL]
    if missing := [_VARIABLES[need] for need in needed if need not in environment.held()]:
        raise BadInput(f"{' and '.join(missing)} {'is' if len(missing) == 1 else 'are'} not set")
