"""The contents of toban.toml."""

from typing import Annotated, Self

from pydantic import Field, StringConstraints

from domain.repository import Repository
from domain.settings.repository import RepoSettings
from domain.settings.section import Section
from domain.settings.tasks import (
    AgentSettings,
    ApprovalSettings,
    BudgetSettings,
    CiSettings,
    GitSettings,
    SandboxSettings,
    WorkerSettings,
)

Scope = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[\w-]{1,60}$")]


class Settings(Section):
    """The top level."""

    scope: Scope = "default"
    """This installation's name. Its workers run the tasks of this scope and no others."""
    agent: AgentSettings = AgentSettings()
    budget: BudgetSettings = BudgetSettings()
    approval: ApprovalSettings = ApprovalSettings()
    ci: CiSettings = CiSettings()
    git: GitSettings = GitSettings()
    sandbox: SandboxSettings = SandboxSettings()
    worker: WorkerSettings = WorkerSettings()
    repos: dict[str, RepoSettings] = Field(default_factory=dict)

    @property
    def task_queue(self) -> str:
        return f"toban.{self.scope}"

    def of(self, repository: Repository) -> RepoSettings:
        return next(iter(self.narrowed_to(repository).repos.values()), RepoSettings())

    def narrowed_to(self, repository: Repository) -> Self:
        """Without other repositories' tables, which a task has no use for."""
        own = {key: repo for key, repo in self.repos.items() if repository.is_called(key)}
        return self.model_copy(update={"repos": own})
