"""The baseline of a fix: the necessary calls in a row, with nothing that makes them durable."""

import subprocess
import time
from base64 import b64encode

import anthropic
from githubkit import GitHub

from activities.agent.turns import opening_for
from benchmarks.figure import expect
from domain.agent.reports import FixReport, RiskReport
from domain.agent.turns import Access, Prompt, Role
from tests.support.world import CHECK


class PlainGit:
    """Git with its default settings, and a cached bare clone."""

    def __init__(self, rig):
        basic = b64encode(f"x-access-token:{rig.github.token}".encode()).decode()
        self._root, self._clone = rig.root, rig.root / "plain.git"
        settings = (
            f"http.extraHeader=Authorization: Basic {basic}",
            "user.name=Plain",
            "user.email=plain@localhost",
        )
        options = (f"--config={setting}" for setting in settings)
        self.run(rig.root, "clone", "--bare", *options, rig.repo.clone_url, self._clone)

    def run(self, folder, *arguments):
        return subprocess.run(
            ["git", *arguments], cwd=folder, check=True, capture_output=True, text=True
        ).stdout

    def new_worktree(self, branch, name):
        self.run(self._clone, "fetch", "origin", branch)
        self.run(self._clone, "worktree", "add", "--detach", self._root / name, "FETCH_HEAD")
        return self._root / name

    def edit_and_push(self, branch):
        folder = self.new_worktree(branch, branch)
        (folder / "app.py").write_text("TAX = 0\n")
        subprocess.run(CHECK, shell=True, cwd=folder, check=True)
        self.run(folder, "commit", "-am", "Apply the suggestion")
        self.run(folder, "push", "origin", f"HEAD:refs/heads/{branch}")


class PlainFix:
    def __init__(self, rig):
        self._git = PlainGit(rig)
        self._github = GitHub(rig.github.token, base_url=rig.github.url, http_cache=False)
        self._claude = anthropic.Anthropic(api_key=rig.model.key, base_url=rig.model.url)
        self._repo = f"/repos/{rig.slug}"
        self._model = rig.settings.agent.model
        self._settle = rig.settings.ci.settle.total_seconds()

    def warm_up(self, number):
        """The SDKs load much on their first call, and so has the running worker."""
        self._get(f"/pulls/{number}")
        self._judge("A typo.")

    def fix(self, number):
        with self._github:  # One connection for all calls.
            branch = self._get(f"/pulls/{number}")["head"]["ref"]
            [comment] = self._get(f"/pulls/{number}/comments")
            self._judge(comment["body"])
            folder = self._git.new_worktree(branch, "plain")
            report = self._edit(folder, comment["body"])
            subprocess.run(CHECK, shell=True, cwd=folder, check=True)
            self._judge(self._git.run(folder, "diff"))
            self._git.run(folder, "commit", "--all", "--message", report["commit_message"])
            self._git.run(folder, "push", "origin", f"HEAD:{branch}")
            self._wait_for_ci(self._git.run(folder, "rev-parse", "HEAD").strip())
            path = f"{self._repo}/pulls/{number}/comments/{comment['id']}/replies"
            self._github.request("POST", path, json={"body": report["answers"][0]["reply"]})

    def _get(self, path):
        return self._github.request("GET", self._repo + path).json()

    def _ask(self, system, access, report, messages):
        schema = report.model_json_schema()
        role = Role(
            system=Prompt(name=system), access=access, model=self._model, report_schema=schema
        )
        opening = opening_for(role)
        with self._claude.messages.stream(
            model=self._model,
            max_tokens=32_000,
            system=opening.system,
            tools=opening.tools,
            messages=messages,
        ) as stream:
            content = stream.get_final_message().content
        messages.append({"role": "assistant", "content": content})
        return content[-1]

    def _judge(self, text):
        call = self._ask("risk", Access.NONE, RiskReport, [{"role": "user", "content": text}])
        expect(call.input["risk"] == "low", "the plain script's fix is not of low risk")

    def _edit(self, folder, feedback):
        messages = [{"role": "user", "content": feedback}]
        while (call := self._ask("editor", Access.WRITE, FixReport, messages)).name != "report":
            file = folder / call.input["file_path"]
            text = file.read_text()
            if call.name == "edit":
                file.write_text(text.replace(call.input["old_string"], call.input["new_string"]))
                text = "Edited."
            result = {"type": "tool_result", "tool_use_id": call.id, "content": text}
            messages.append({"role": "user", "content": [result]})
        return call.input

    def _wait_for_ci(self, commit):
        """It asks without a pause, so it learns of the end at once."""

        def conclusions():
            runs = self._get(f"/commits/{commit}/check-runs")["check_runs"]
            return {run["conclusion"] for run in runs} or {None}

        while None in conclusions():
            pass
        time.sleep(self._settle)
        expect(conclusions() == {"success"}, "CI failed on the plain script's fix")
