PYTHON ?= $(shell scripts/find-python)
BIN := .venv/bin
WITH_PRODUCT := .venv/.product
WITH_TOOLS := .venv/.tools
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo test lint format docs constraints temporal sandbox

demo: temporal
	$(BIN)/toban demo $(ARGS)

test: $(WITH_TOOLS) temporal sandbox
	$(BIN)/pytest -n 3 --dist worksteal $(ARGS)

lint: $(WITH_TOOLS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(WITH_TOOLS)
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

docs: $(WITH_PRODUCT)
	$(BIN)/python scripts/reference.py

# Pins the newest versions that pyproject.toml allows.
constraints:
	scripts/pin-versions "$(PYTHON)"

temporal: $(WITH_PRODUCT)
	@$(BIN)/python scripts/install_temporal.py

sandbox:
	@scripts/install-sandbox

$(BIN)/pip:
	scripts/make-venv "$(PYTHON)" .venv

$(WITH_PRODUCT): pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) -c constraints.txt -e .
	@touch $@

$(WITH_TOOLS): pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) -c constraints.txt -e '.[dev]'
	@touch $@ $(WITH_PRODUCT)
