import json

import pytest

from starter.proposal import cautions_about, propose
from tests.support.local_repo import make_repo

VENV = "python3 -m venv .venv"


def package(**scripts):
    return json.dumps({"scripts": scripts})


def proposed(root, files, **known):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return propose(root, **known)


CASES = {
    "nothing": ({"README.md": ""}, [], {}),
    "pip with extras": (
        {
            "pyproject.toml": '\ufeff[project.optional-dependencies]\ntest=["pytest"]\ndocs=[]\n[tool.mypy]',
            "src/a.py": "",
        },
        [VENV, ".venv/bin/pip install -e '.[test]' pytest mypy"],
        {"types": ".venv/bin/mypy src", "unit": ".venv/bin/python -m pytest"},
    ),
    "pip with requirements": (
        {"requirements.txt": "", "requirements-docs.txt": "", "tests/test_a.py": ""},
        [VENV, ".venv/bin/pip install -r requirements.txt pytest"],
        {"unit": ".venv/bin/python -m pytest"},
    ),
    "tests that need the network, and mypy's own folders": (
        {
            "pyproject.toml": '[tool.pytest.ini_options]\nmarkers = ["slow: a", "network: b"]\n'
            '[tool.hatch.envs.test.scripts]\ntyping = "mypy --strict shop"',
            "shop/a.py": "",
        },
        [VENV, ".venv/bin/pip install pytest mypy"],
        {"types": ".venv/bin/mypy shop", "unit": ".venv/bin/python -m pytest -m 'not network'"},
    ),
    "packages that only CI names": (
        {
            "runtests.py": "",
            ".github/workflows/ci.yml": "jobs:\n docs:\n  steps:\n  - run: pip install sphinx\n"
            " test:\n  steps:\n  - run: pip install -U pip redis 'psycopg[binary]>=3'\n"
            "  - run: pip install -i elsewhere secret\n  - run: pip install $(id)\n"
            "  - {if: rarely, run: pip install rare}\n  - run: python runtests.py",
        },
        [VENV, ".venv/bin/pip install redis 'psycopg[binary]>=3'"],
        {"unit": ".venv/bin/python runtests.py"},
    ),
    "CI builds before it tests": (
        {
            "package.json": package(test="vitest", build="tsc"),
            ".github/workflows/ci.yml": "jobs:\n a:\n  steps:\n  - run: npm run build\n  - run: npm test",
        },
        ["npm install --no-package-lock"],
        {"unit": "npm run build && npm run test"},
    ),
    "CI builds in another job": (
        {
            "package.json": package(test="vitest", build="tsc"),
            ".github/workflows/ci.yml": "jobs:\n a:\n  steps:\n  - run: npm run build\n"
            " b:\n  steps:\n  - run: npm test",
        },
        ["npm install --no-package-lock"],
        {"unit": "npm run test", "build": "npm run build"},
    ),
    "uv": (
        {"pyproject.toml": "[dependency-groups]\nlint=[]", "uv.lock": 'name = "ruff"'},
        ["uv sync --frozen --group lint"],
        {
            "lint_fix": "uv run --no-sync ruff check --fix --exit-zero .",
            "lint": "uv run --no-sync ruff check .",
        },
    ),
    "poetry": (
        {"pyproject.toml": '[tool.poetry.group.dev.dependencies]\npytest = "*"'},
        ["poetry install --no-interaction"],
        {"unit": "poetry run python -m pytest"},
    ),
    "npm": (
        {"package.json": package(test="jest", build="x"), "package-lock.json": ""},
        ["npm ci"],
        {"unit": "npm run test", "build": "npm run build"},
    ),
    "npm's placeholder is no test": (
        {"package.json": package(test='echo "Error: no test specified" && exit 1')},
        ["npm install --no-package-lock"],
        {},
    ),
    "pnpm": (
        {"package.json": package(lint="x"), "pnpm-lock.yaml": "", "tsconfig.json": ""},
        ["pnpm install --frozen-lockfile"],
        {"types": "pnpm exec tsc --noEmit", "lint": "pnpm run lint"},
    ),
    "yarn": (
        {"package.json": package(typecheck="x"), "yarn.lock": "", ".yarnrc.yml": ""},
        ["yarn install --immutable"],
        {"types": "yarn run typecheck"},
    ),
    "a broken package.json": ({"package.json": "{"}, ["npm install --no-package-lock"], {}),
    "go beside node": (
        {"go.mod": "", "package.json": package(test="x"), "package-lock.json": ""},
        ["npm ci", "go mod download"],
        {
            "lint_fix": "go fmt ./...",
            "unit": "npm run test && go test ./...",
            "lint": "go vet ./...",
            "build": "go build ./...",
        },
    ),
    "rust": (
        {"Cargo.toml": ""},
        ["cargo fetch"],
        {
            "lint_fix": "cargo fmt --all",
            "unit": "cargo test --workspace --offline",
            "lint": "cargo clippy --workspace --offline",
            "build": "cargo build --workspace --offline",
        },
    ),
    "ruby, and make for the gaps": (
        {"Gemfile": "", ".rspec": "", "Makefile": "test:\nlint:\nsetup:"},
        ["bundle install"],
        {"unit": "bundle exec rspec", "lint": "make lint"},
    ),
    "maven": (
        {"pom.xml": "", "mvnw": ""},
        ["./mvnw --batch-mode --fail-never test"],
        {"unit": "./mvnw --batch-mode --offline test"},
    ),
    "gradle": (
        {"build.gradle.kts": ""},
        ["gradle --no-daemon --continue test || true"],
        {"unit": "gradle --no-daemon --offline test"},
    ),
    "make": (
        {"Makefile": "lint := x\r\ninstall:\r\ndeps:\r\ncheck build: deps\r\n"},
        ["make deps"],
        {"unit": "make check", "build": "make build"},
    ),
}


@pytest.mark.parametrize(("files", "setup", "checks"), CASES.values(), ids=CASES)
def test_the_files_decide_the_commands(tmp_path, files, setup, checks):
    proposal = proposed(tmp_path, files)
    assert (list(proposal.setup), dict(proposal.checks.in_order())) == (setup, checks)


@pytest.mark.parametrize(
    ("workflow", "has_ci"),
    [
        ("on: [push, pull_request]", True),
        ('"on": push', True),
        ("on:\r\n  pull_request:\r\n", True),
        ("on:\n  - push", True),
        ("on:\n  schedule:\njobs:\n  a:\n    steps:\n      - run: git push", False),
        ("# on: push\non: workflow_dispatch", False),
    ],
)
def test_a_workflow_is_ci_if_a_push_starts_it(tmp_path, workflow, has_ci):
    assert (
        proposed(tmp_path, {".github/workflows/a.yaml": workflow}, commits_show_ci=False).ci
        is has_ci
    )


def test_other_ci_services_count(tmp_path):
    assert proposed(tmp_path, {}).ci
    assert not proposed(tmp_path, {}, commits_show_ci=False).ci
    assert proposed(tmp_path, {".circleci/config.yml": ""}, commits_show_ci=False).ci


def test_ci_hooks_and_lock_files_shape_the_proposal(tmp_path):
    files = {
        "setup.py": "",
        "runtests.py": "",
        "package.json": '{"scripts": {"lint": "x", "spell": "y"}}',
        "package-lock.json": "{}",
        "CONTRIBUTING.md": "Each commit needs Signed-off-by.",
        ".husky/pre-commit": '. "$(dirname "$0")/_/husky.sh"\nnpm run lint\nnpm run spell\nnpx lint-staged\n',
        ".pre-commit-config.yaml": "repos:\n- hooks:\n  - id: ruff-format\n",
        ".github/workflows/ci.yml": (
            "on: push\njobs:\n  t:\n    services:\n      db: {image: mysql}\n"
            "    steps:\n    - run: python runtests.py --user=${{ secrets.X }}\n"
        ),
    }
    root = make_repo(tmp_path / "project", files)
    proposal = propose(root)
    assert proposal.checks.unit == ".venv/bin/python runtests.py"
    assert ".venv/bin/ruff format ." in proposal.checks.lint_fix
    assert proposal.checks.lint.endswith("npm run lint && npm run spell")
    assert (proposal.sign_off, list(proposal.regenerate)) == (True, ["package-lock.json"])
    assert any("mysql" in each for each in cautions_about(proposal, root))
