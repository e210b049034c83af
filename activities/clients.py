"""What a worker holds, for its activities to share."""

from contextlib import AsyncExitStack
from dataclasses import dataclass

from temporalio.client import Client

from activities.environment import Environment
from activities.git.workshop import Workshop
from activities.github.client import GitHubClient
from activities.store import Store
from domain.settings import Settings


@dataclass(frozen=True)
class Clients:
    temporal: Client
    settings: Settings
    environment: Environment
    store: Store
    workshop: Workshop
    github: GitHubClient | None
    closing: AsyncExitStack
    """Ends with the worker."""
