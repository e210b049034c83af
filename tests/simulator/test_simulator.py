import threading

import httpx

from simulator import Simulator


def test_the_environment_opens_every_service(tmp_path):
    with Simulator(tmp_path) as sim, httpx.Client(trust_env=False) as http:
        env = sim.environment()
        versions = {"anthropic-version": "2023-06-01", "Notion-Version": "2025-09-03"}
        for url, path, token, field in [
            ("GITHUB_API_URL", "/user", "GITHUB_TOKEN", "login"),
            ("ANTHROPIC_BASE_URL", "/v1/models", "ANTHROPIC_API_KEY", "data"),
            ("SLACK_API_URL", "auth.test", "SLACK_BOT_TOKEN", "bot_id"),
            ("NOTION_API_URL", "/v1/users/me", "NOTION_TOKEN", "bot"),
        ]:
            headers = versions | {"Authorization": f"Bearer {env[token]}"}
            assert field in http.get(env[url] + path, headers=headers).json()
        assert set(sim.environment("slack")) == {"SLACK_BOT_TOKEN", "SLACK_API_URL"}


def test_leaving_ends_the_simulators_thread(tmp_path):
    before = set(threading.enumerate())
    with Simulator(tmp_path):
        assert set(threading.enumerate()) - before
    assert set(threading.enumerate()) <= before
