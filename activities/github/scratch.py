"""The pull request that `toban doctor --live` opens, comments on and closes."""

from dataclasses import dataclass

from activities.github.client import GitHubClient


@dataclass
class ScratchPullRequest:
    client: GitHubClient
    slug: str
    branch: str
    number: int = 0
    """0 until it is opened."""
    _comment_id: int = 0

    async def open(self, title: str, base: str) -> None:
        new = {"title": title, "head": self.branch, "base": base}
        self.number = (await self.client.send("POST", f"/repos/{self.slug}/pulls", new))["number"]

    async def comment(self, body: str, commit: str, path: str, line: int) -> None:
        new = {"body": body, "commit_id": commit, "path": path, "line": line, "side": "RIGHT"}
        self._comment_id = (await self.client.send("POST", f"{self._path}/comments", new))["id"]

    async def count_replies(self) -> int:
        comments = await self.client.get_all(f"{self._path}/comments")
        return sum(each.get("in_reply_to_id") == self._comment_id for each in comments)

    async def close(self) -> None:
        await self.client.send("PATCH", self._path, {"state": "closed"})

    async def delete_branch(self) -> None:
        await self.client.send("DELETE", f"/repos/{self.slug}/git/refs/heads/{self.branch}")

    @property
    def _path(self) -> str:
        return f"/repos/{self.slug}/pulls/{self.number}"
