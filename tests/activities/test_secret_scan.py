from base64 import b64encode

import pytest

from activities.secret_scan import find_secrets
from tests.support.risk import edit

# Put together here, so that no scanner takes this file for a leak.
RANDOM = "q8Zr2LmX" + "v4Tn7KpW" + "c1Yd6HsB" + "j9Gf3NuE" + "a5Ro"
TOKEN = f"ghp_{RANDOM}"


@pytest.mark.parametrize(
    "line",
    [
        f'x = "{TOKEN}"',
        f'x = "{TOKEN}"  # pragma: allowlist secret',
        f"x = sk-ant-{RANDOM}",
        f"id = AKIA{RANDOM[:16].upper()}",
        f'password = "{RANDOM[:12]}"',
        f"API_TOKEN={RANDOM}",
        f"url = postgres://app:{RANDOM}@db/app",
        "-----BEGIN RSA " + "PRIVATE KEY-----",
        f"{'a, ' * 5000}{TOKEN}",
    ],
    ids=range(9),
)
def test_an_added_secret_is_named_by_place_and_kind_but_not_shown(line):
    (found,) = find_secrets([edit("a b.py", "a\r\n", f"a\r\n{line}\r\n")])
    assert found.startswith("a b.py:2: ")
    assert RANDOM[:12] not in found


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("a.py", 'sha = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"'),
        ("package-lock.json", f'"js-token": "sha512-{RANDOM}=="'),
        ("a.py", 'password = os.environ["DB_PASSWORD"]'),
        ("a.py", 'password = "password"'),
        ("a.py", "token = make_base64_token_for_session"),
        ("a.py", 'token_type = "oauth2_bearer_credentials"'),
        ("a.py", "credential_provider: S3CredentialProvider"),
        ("a.yml", "token: ${{ secrets.GITHUB_TOKEN }}"),
        ("a.md", "postgres://user:password@localhost/db"),
        ("a.md", "export API_KEY=your-key-goes-here-12345"),
        ("a.md", "AKIA" + "IOSFODNN7EXAMPLE"),
    ],
)
def test_hashes_and_placeholders_are_no_secrets(path, line):
    assert find_secrets([edit(path, "", line)]) == []


def test_only_added_lines_count():
    assert find_secrets([edit("a.py", f"{TOKEN}\n1\n{TOKEN}x\n", f"{TOKEN}\n2\n")]) == []


def test_a_value_that_was_there_may_be_edited_around_and_moved_but_not_changed():
    old = f'a = "{TOKEN}"\n'
    assert not find_secrets([edit("a.py", old, f"b{old}")])
    assert not find_secrets([edit("a.py", old, ""), edit("b.py", "", old)])
    assert find_secrets([edit("a.py", old, old.replace("q8", "q9"))])


def test_a_new_key_under_an_old_header_is_found_but_a_certificate_is_not():
    key = "-----BEGIN PRIVATE" + " KEY-----\n{}\n-----END PRIVATE KEY-----\n"
    old, new = key.format((RANDOM * 2)[:64]), key.format((RANDOM * 2)[-64:])
    assert find_secrets([edit("k", old, new)]) == ["k:1: Private Key"]
    assert not find_secrets([edit("k", "", new.replace("PRIVATE KEY", "CERTIFICATE"))])


def test_an_allow_list_comment_counts_only_if_it_was_there_before():
    pragma = "# pragma: allowlist nextline secret\n"
    assert find_secrets([edit("a.py", "", pragma + TOKEN)])
    assert not find_secrets([edit("a.py", pragma, pragma + TOKEN)])


def test_this_process_s_own_secrets_are_found_in_any_shape(monkeypatch):
    monkeypatch.setenv("NOTION_TOKEN", "plain words of mine")
    text = f"plain words of mine\n{b64encode(b'x:plain words of mine').decode()}\n"
    assert len(find_secrets([edit("yarn.lock", "", text)])) == 2
