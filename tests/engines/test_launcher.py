import subprocess

from activities.agent.claude_code import home


def test_the_key_reaches_the_program_but_no_command_line(tmp_path, monkeypatch):
    monkeypatch.setattr(home, "KEEPER", ("/bin/sh", "-c", "/usr/bin/env"))
    monkeypatch.setenv("GITHUB_TOKEN", "dummy-token")
    launcher = home.write_launcher(tmp_path, tmp_path, tmp_path, "http://127.0.0.1:1", "a 'key'")
    seen = subprocess.run([launcher], capture_output=True, text=True, check=True).stdout
    assert "ANTHROPIC_API_KEY=a 'key'\n" in seen
    assert "dummy-token" not in seen
    assert "API_KEY" not in launcher.read_text()
