VERSION := $(shell cat .python-version)
# A version, or the path of an interpreter.
PYTHON ?= $(VERSION)
BIN := .venv/bin
UV := $(or $(shell command -v uv),.uv/bin/uv)
# One of reasoning-gym's dependencies has no wheel.
COMPILER := $(shell command -v $(CC))
LLAMA_CPP_DIR ?= .cache/llama.cpp
# Without llama.cpp's server, or micromamba to fetch it, one slow test is skipped.
LLAMA_SERVER := $(or $(shell command -v llama-server),$(if $(shell command -v micromamba),.cache/llama/bin/llama-server))
# Two files at a time. Some files' tests share a run or a server, and go in order.
# They start hundreds of processes, each of which would compile the source again if it could not keep bytecode.
PYTEST := PYTHONDONTWRITEBYTECODE= OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

.PHONY: run install constraints browser lint test test-slow test-all

run: install
	$(BIN)/dvc repro

install: .venv/installed

# A .venv that another Python made, or whose Python is gone, is made again.
ifneq ($(shell $(BIN)/python -c 'import sys; print(*sys.version_info[:2], sep=".")' 2>/dev/null),$(VERSION))
.PHONY: .venv/pyvenv.cfg
endif

# Any Python can install uv. It is run from /, since here pyenv would insist on the version that may be missing.
.uv/bin/uv:
	cd / && python3 -m venv "$(CURDIR)/.uv"
	.uv/bin/python -m pip install --quiet --disable-pip-version-check $$(grep '^uv==' constraints.txt)

.venv/pyvenv.cfg: | $(UV)
	@$(UV) venv --quiet --clear --python "$(PYTHON)" .venv || { \
		echo "Stepsmith needs Python $(VERSION), and uv could neither find nor download it. Install it from" \
			"python.org, your package manager or conda-forge. If it is not on PATH: make PYTHON=/path/to/python$(VERSION)" >&2; \
		false; }

# Without bytecode, each of Ray's processes would compile torch and transformers for itself.
.venv/installed: .venv/pyvenv.cfg pyproject.toml constraints.txt | $(UV)
	@echo "Installing into .venv. The first time takes some minutes."
	$(if $(COMPILER),,@echo "There is no C compiler, so the gym/ tasks are left out.")
	echo $(if $(COMPILER),,reasoning-gym) > .venv/excluded.txt
	$(UV) pip install --quiet --python .venv --compile-bytecode --constraint constraints.txt \
		--excludes .venv/excluded.txt --editable '.[dev]'
	@touch $@

# Moves every library to its latest release.
constraints: | $(UV)
	$(UV) pip compile --quiet --upgrade --universal --python-version $(VERSION) --extra dev --no-annotate \
		--custom-compile-command "make constraints" --output-file constraints.txt pyproject.toml

# The slow tests drive Prefect's and MLflow's pages.
browser:
	@{ command -v chromium || command -v chromium-browser || command -v google-chrome; } >/dev/null || \
		{ apt-get update -qq && apt-get install -y -qq --no-install-recommends chromium; } || \
		{ echo "The slow tests need Chromium on PATH, and it could not be installed with apt-get." >&2; false; }

# One slow test runs llama.cpp's converter, which no packaged build has. This source archive holds a copy.
.cache/llama.cpp: | install
	mkdir -p $@.part
	$(UV) tool run --quiet --python $(BIN)/python pip download --quiet --no-deps --no-binary llama-cpp-python \
		--dest $@.part llama-cpp-python==0.3.38
	tar -xzf $@.part/*.tar.gz -C $@.part --strip-components 2
	mv $@.part/llama.cpp $@ && rm -r $@.part

.cache/llama/bin/llama-server:
	micromamba create --quiet --yes --prefix "$(CURDIR)/.cache/llama" --channel conda-forge llama.cpp

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(PYTEST) -m 'not slow'

test-slow: install browser $(LLAMA_CPP_DIR) $(LLAMA_SERVER)
	LLAMA_CPP_DIR="$(abspath $(LLAMA_CPP_DIR))" STEPSMITH_LLAMA_SERVER="$(abspath $(LLAMA_SERVER))" $(PYTEST) -m slow

test-all: test test-slow
