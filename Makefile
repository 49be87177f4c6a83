PYTHON ?= python3
BIN := .venv/bin

.PHONY: run install lint test test-slow test-all

run: install
	$(BIN)/dvc repro

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(BIN)/pytest -m 'not slow'

test-slow: install
	$(BIN)/pytest -m slow

test-all: test test-slow
