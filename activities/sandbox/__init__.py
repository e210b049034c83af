"""Where the agent's commands and a repository's checks run."""

from activities.sandbox.result import CommandResult, SandboxUnavailable
from activities.sandbox.runner import Sandbox

__all__ = ["CommandResult", "Sandbox", "SandboxUnavailable"]
