PYTHON ?= python3
BIN := .venv/bin
# Two files at a time. Some files' tests share a run or a server, and go in order.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

.PHONY: run install browser lint test test-slow test-all

run: install
	$(BIN)/dvc repro

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

# The slow tests drive Prefect's and MLflow's pages.
browser:
	@{ command -v chromium || command -v chromium-browser || command -v google-chrome; } >/dev/null || \
		{ apt-get update -qq && apt-get install -y -qq --no-install-recommends chromium; } || \
		{ echo "The slow tests need Chromium on PATH, and it could not be installed with apt-get." >&2; false; }

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(PYTEST) -m 'not slow'

test-slow: install browser
	$(PYTEST) -m slow

test-all: test test-slow
