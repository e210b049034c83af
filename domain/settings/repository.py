"""Settings of one repository: `[repos."owner/name"]`."""

from datetime import timedelta

from pydantic import Field

from domain.settings.publish import AutoApproveSettings
from domain.settings.review import ReviewSettings
from domain.settings.section import Command, Pattern, Period, Scope, Section


class Checks(Section):
    """Shell commands that verify a change. They run in this order."""

    lint_fix: Command | None = None
    """Mends what a linter can. Only its edits to files that the change touches are kept."""
    types: Command | None = None
    """The type checker."""
    unit: Command | None = None
    """Unit tests."""
    integration: Command | None = None
    """Integration tests."""
    lint: Command | None = None
    """The linter."""
    build: Command | None = None
    """The build."""

    def in_order(self) -> list[tuple[str, str]]:
        return [(name, command) for name, command in self if command]


class RepoSettings(Section):
    """One repository, by `owner/name` or by the path of a local one."""

    scope: Scope | None = None
    """The installation that its queued tasks belong to. Default: this one."""
    setup: tuple[Command, ...] = ()
    """Commands that prepare a new worktree, such as installing dependencies."""
    setup_network: bool = True
    """Whether the set-up commands may reach the network."""
    network: bool = False
    """Whether the checks and the agent's commands may reach the network."""
    env: dict[str, str] = Field(default_factory=dict)
    """Variables for every command. They are stored with each task, so put no secret here."""
    checks: Checks = Checks()
    command_timeout: Period = timedelta(minutes=15)
    """The time limit of one command."""
    leave_checks_to_ci: bool = False
    """Push a low-risk change that could not be verified here, and let CI judge it."""
    ci: bool = True
    """Set to false for a repository without CI."""
    required_checks: tuple[str, ...] = ()
    """CI checks that must report, besides those that the branch's rules require."""
    ignored_checks: tuple[str, ...] = ()
    """CI checks or workflows that never count, even if required. Names, or globs like `deploy*`."""
    allow_feedback_from: tuple[str, ...] = ()
    """Logins whose feedback counts although they have no write access, such as review bots."""
    resolve_threads: bool = False
    """Resolve a review thread once its fix is pushed and green."""
    sensitive_paths: tuple[str, ...] = ()
    """Paths, in gitignore syntax, where any change is high risk."""
    sensitive_patterns: tuple[Pattern, ...] = ()
    """Regular expressions that make a change high risk when a changed line matches."""
    review: ReviewSettings = ReviewSettings()
    auto_approve: AutoApproveSettings = AutoApproveSettings()
