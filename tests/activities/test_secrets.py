from base64 import b64encode

import pytest

from activities.secrets import hide_own_secrets, redact

TOKEN = "my-own-token-0123456789"


@pytest.mark.parametrize("before", ["", "a:", "x-access-token:", "user"])
def test_an_own_secret_is_hidden_plain_and_inside_base64(monkeypatch, before):
    monkeypatch.setenv("GITHUB_TOKEN", f"{TOKEN}\n")
    encoded = b64encode(f"{before}{TOKEN}".encode()).decode()

    assert hide_own_secrets(f"a {TOKEN} b") == "a [redacted] b"
    assert len(hide_own_secrets(encoded).replace("[redacted]", "")) <= len(encoded) - 28


def test_other_peoples_tokens_are_hidden_by_their_shape():
    text = f"ghp_{'a' * 36} https://me:hunter2@host/x http://host:80/a@b"
    assert redact(text) == "[redacted] https://[redacted]@host/x http://host:80/a@b"


def test_sample_passwords_stay_readable(monkeypatch):
    monkeypatch.setenv("POSTGRES_PASSWORD", "postgres")
    monkeypatch.setenv("MAX_TOKENS", "10000000")
    text = "backends.postgresql, 10000000, mysql://user:password@db/x, amqp://u:${PASS}@mq"
    assert redact(text) == text
