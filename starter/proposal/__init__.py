"""Proposing a repository's settings from the files in its checkout.

Commands are put together from fixed words and known names, never copied out of the checkout.
"""

from pathlib import Path

from domain.settings.repository import Checks, RepoSettings
from starter.proposal import others
from starter.proposal.node import node
from starter.proposal.project import Project, Tooling
from starter.proposal.python import python

_LANGUAGES = (python, node, others.go, others.rust, others.ruby, others.maven, others.gradle)
_CI_FILES = (
    ".circleci/config.yml",
    ".travis.yml",
    ".buildkite",
    ".cirrus.yml",
    ".drone.yml",
    ".semaphore",
    ".woodpecker*",
    "Jenkinsfile",
    "*appveyor.yml",
    "*azure-pipelines*",
    "bitrise.yml",
    "buildspec.yml",
    "cloudbuild.y*ml",
)
_ON_A_PUSH = r"(?m)^[^#\n]*(?:on\W*:.*|^\s+(?:- *)?)\b(?:push|pull_request(?:_target)?)\b"


def propose(root: Path) -> RepoSettings:
    project = Project(root)
    found = [tooling for language in _LANGUAGES if (tooling := language(project))]
    # Make fills the gaps only: its targets often install things, and checks have no network.
    make = others.make(project)
    checks = {name: _joined(found, name) or make.checks.get(name) for name in Checks.model_fields}
    return RepoSettings(
        setup=tuple(command for tooling in found or [make] for command in tooling.setup),
        env={name: value for tooling in found for name, value in tooling.env.items()},
        checks=Checks(**checks),
        ci=project.has(*_CI_FILES) or project.mentions(_ON_A_PUSH, ".github/workflows/*.y*ml"),
    )


def _joined(found: list[Tooling], check: str) -> str:
    return " && ".join(filter(None, (tooling.checks.get(check) for tooling in found)))
