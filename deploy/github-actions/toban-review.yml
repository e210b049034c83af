# Reviews each pull request for code, security and tests, posts the review, and fails on a Must Fix.
# Copy it to .github/workflows/, and set in the repository:
#   the secret ANTHROPIC_API_KEY
#   the variable TOBAN_SOURCE: what pip installs, such as git+https://HOST/OWNER/toban@COMMIT
# Settings, if any, are in .github/toban.toml on the base branch.
name: Toban review

on:
  pull_request:
    types: [opened, reopened, synchronize, ready_for_review]

permissions: {}

concurrency:
  group: toban-review-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  review:
    # Forks and Dependabot get no secrets. With pull_request_target they would, and anybody could
    # spend the key.
    if: >-
      github.event.pull_request.head.repo.full_name == github.repository
      && github.actor != 'dependabot[bot]'
      && !github.event.pull_request.draft
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
      issues: read # the issues that the pull request links to
      pull-requests: write # `read` is enough without --post
    steps:
      # Toban fetches the change itself and only reads it. None of its code runs in this job.
      - name: Take the settings from the base branch
        uses: actions/checkout@v6
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          sparse-checkout: .github
          persist-credentials: false

      - name: Install Toban
        env:
          SOURCE: ${{ vars.TOBAN_SOURCE }}
        run: pipx install "${SOURCE:?set the repository variable TOBAN_SOURCE}"

      - name: Review
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          GITHUB_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          if [ -f .github/toban.toml ]; then export TOBAN_CONFIG=.github/toban.toml; fi
          # The log quotes the pull request, and the runner obeys commands that it finds in a log.
          pause=$(openssl rand -hex 16)
          echo "::stop-commands::$pause"
          trap 'echo "::$pause::"' EXIT
          exec 2>&1 # one stream, so that no line overtakes the pause
          toban review "$GITHUB_REPOSITORY#$NUMBER" --profile ci --post --fail-on must_fix \
            >"$RUNNER_TEMP/toban-review.json"

      - name: Keep the result
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: toban-review
          path: ${{ runner.temp }}/toban-review.json
          overwrite: true
