PYTHON ?= python3
FIELD ?= field
BIN := .venv/bin

.PHONY: install demo scan test lint benchmark

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --disable-pip-version-check --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/leafscout demo

# Passed through the environment, so that a name with spaces or quotes stays one argument.
scan: export SCAN_PHOTOS := $(value PHOTOS)
scan: export SCAN_FIELD := $(value FIELD)
scan: install
	$(if $(value PHOTOS),,$(error Usage: make scan PHOTOS=DIR [FIELD=NAME]))
	$(BIN)/leafscout scan --field "$$SCAN_FIELD" -- "$$SCAN_PHOTOS"

test: install
	$(BIN)/pytest --numprocesses 3 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: install
	$(BIN)/python -m benchmarks.throughput
