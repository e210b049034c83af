"""GitHub, Slack, Notion and the Messages API on loopback, behind their real SDKs."""

from contextlib import ExitStack
from pathlib import Path
from typing import Self

from simulator.github import GitHub
from simulator.model import Model
from simulator.notion import Notion
from simulator.service import serving
from simulator.slack import Slack


class Simulator:
    """`with Simulator(root) as sim:` serves every service. Repositories are kept under `root`."""

    def __init__(self, root: Path) -> None:
        self.github = GitHub(root / "github")
        self.model = Model()
        self.slack = Slack()
        self.notion = Notion()
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        self._stack.enter_context(serving(self.github, self.model, self.slack, self.notion))
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    def environment(self, *services: str) -> dict[str, str]:
        """Dummy tokens and base URLs of the services named, or of all.

        "slack" is the bot token alone; "slack_user" and "slack_app" add the other two.
        """
        variables = {
            "github": {"GITHUB_TOKEN": self.github.token, "GITHUB_API_URL": self.github.url},
            "model": {"ANTHROPIC_API_KEY": self.model.key, "ANTHROPIC_BASE_URL": self.model.url},
            "slack": {"SLACK_BOT_TOKEN": self.slack.bot_token, "SLACK_API_URL": self.slack.api_url},
            "slack_user": {"SLACK_USER_TOKEN": self.slack.user_token},
            "slack_app": {"SLACK_APP_TOKEN": self.slack.app_token},
            "notion": {"NOTION_TOKEN": self.notion.token, "NOTION_API_URL": self.notion.url},
        }
        return {
            name: value
            for service in services or variables
            for name, value in variables[service].items()
        }
