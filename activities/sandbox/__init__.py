"""Where the agent's commands and a repository's checks run."""

from activities.sandbox.result import SandboxUnavailable
from activities.sandbox.runner import Sandbox

__all__ = ["Sandbox", "SandboxUnavailable"]
