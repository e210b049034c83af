import json
import random
import string

import pytest

from activities.secret_scan import find_secrets
from activities.secrets import redact
from tests.support.risk import edit

DRAW = random.Random(3)
HEX, LOWER = "0123456789abcdef", string.ascii_lowercase + string.digits


def made(length, letters=string.ascii_letters + string.digits):
    return "".join(DRAW.choices(letters, k=length))


CASES = [
    ("AKIA{}", made(16, string.ascii_uppercase)),
    ("aws_key = '{}'", made(40)),
    ("AccountKey={}==;", made(86)),
    ("cloudant_pw = {}", made(64, HEX)),
    ("M{}", f"{made(23)}.{made(6)}.{made(27)}"),
    ("glpat-{}", made(20)),
    ("glagent-{}", made(900)),
    ("ibm_key: {}", made(44)),
    ("cos_secret_key {}", made(48, HEX)),
    ("eyJhbGciOiJIUzI1NiJ9.e30.{}", made(43)),
    ("{}-us12", made(32, HEX)),
    ("//registry.example.test/:_authToken={}", made(36, HEX)),
    ("sk-{}", f"{made(20)}T3BlbkFJ{made(20)}"),
    ("pypi-AgEIcHlwaS5vcmc{}", made(150)),
    ("SG.{}", f"{made(22)}.{made(43)}"),
    ("https://hooks.slack.com/services/T01/B01/{}", made(24)),
    ("sl_key = {}", made(64, LOWER)),
    ("sq0csp-{}", made(43)),
    ("rk_live_{}", made(24)),
    ("123456789:{}", made(35)),
    ("SK{}", made(32, HEX)),
    ("AIza{}", made(35)),
    ("Authorization: Bearer {}", made(30)),
    ("PGPASSWORD={} psql", f"{made(9)}!7"),
    ("The password: {}.", f"{made(24)}7"),
    ('dbPassword: str = "{}"', f"{made(9)}#7"),
    ('"client_secret" => "{}"', f"{made(9)}7"),
    ('if "{}" == user.password:', f"{made(9)}7"),
    ('secret "{}";', f"{made(9)}7"),
    ("amqp://app:{}@mq", made(9)),
    ("-----BEGIN EC PRIVATE" + " KEY-----\n{}\n-----END EC PRIVATE KEY-----", made(36)),
    ('"-----BEGIN PRIVATE' + ' KEY-----\\n{}\\n-----END PRIVATE KEY-----"', made(64)),
]


@pytest.mark.parametrize(("form", "value"), CASES, ids=[form[:20] for form, _ in CASES])
@pytest.mark.parametrize("before", ["", "İ 日本語\n12\t", "word, " * 400], ids=range(3))
def test_what_a_diff_refuses_is_hidden_and_nothing_around_it(form, value, before):
    text = f"{before}{form.format(value)} and on\nlast\n"

    hidden = redact(text)

    assert find_secrets([edit("a.txt", "", text)])
    assert not any(value[at : at + 8] in hidden for at in range(len(value) - 7))
    assert hidden.startswith(before)
    assert hidden.endswith(" and on\nlast\n")
    assert hidden.count("\n") == text.count("\n")
    assert redact(hidden) == hidden


def test_every_value_of_a_line_is_hidden_and_json_stays_json():
    inner = json.dumps({"password": f"{made(9)}7", "api_key": f"{made(9)}7"})
    hidden = json.loads(json.loads(redact(json.dumps(inner))))
    assert hidden == {"password": "[redacted]", "api_key": "[redacted]"}


def test_the_middle_of_a_key_is_hidden_behind_line_numbers_and_marks():
    text = f"7\t{made(64)}\n8+{made(64)}\r\nid_rsa:9:{made(70)}"
    assert redact(text) == "7\t[redacted]\n8+[redacted]\r\nid_rsa:9:[redacted]"


@pytest.mark.parametrize(
    "text",
    [
        f"sha256:{made(64, HEX)}\n{made(40, HEX)}",
        'tokenizer = "Qwen2-7B-Instruct-AWQ-v3"',
        "API_KEY=sys.argv[1] TOKEN=$TOKEN_2 SECRET=base64(x)",
        "risk-admin-permissions-for-everybody",
        'password = "abcdefgh"; secret = "0123456789abc"',
    ],
    ids=range(5),
)
def test_ordinary_text_stays(text):
    assert redact(text) == text
