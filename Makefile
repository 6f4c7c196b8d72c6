PYTHON ?= python3
BIN := .venv/bin
SOURCE := adapters bot personas sandbox
INSTALL := $(BIN)/python -m pip install --quiet --constraint deploy/constraints.txt --editable

.PHONY: run test test-live lint bench install translations

run: install
	@$(BIN)/greenroom

test: .venv/dev-installed
	$(BIN)/pytest --numprocesses 3 $(ARGS)

# Real Ollama and Whisper. See docs/media.md for what it downloads.
test-live: .venv/dev-installed
	$(BIN)/pytest tests/live -o python_files='check_*.py' --capture=no --timeout=3600 -v $(ARGS)

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install .venv/dev-installed
	$(BIN)/python -m tests.bench $(ARGS)

translations: .venv/dev-installed
	$(BIN)/python -m bot.locales.refresh

install: .venv/installed
	@$(BIN)/python -m compileall -q $(SOURCE)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Greenroom needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/installed: pyproject.toml deploy/constraints.txt | $(BIN)/python
	@echo "Installing Greenroom into .venv"
	@$(INSTALL) .
	@touch $@

.venv/dev-installed: pyproject.toml deploy/constraints.txt | $(BIN)/python
	@echo "Installing Greenroom and its test tools into .venv"
	@$(INSTALL) '.[dev]'
	@touch $@ .venv/installed
