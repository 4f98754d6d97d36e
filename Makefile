PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraint requirements.lock
# Or each of the tests' many processes would compile again what it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run install test system-packages lint wheel bench train lock

run: install
	@$(BIN)/bide

install: .venv/installed

# More processes than cores, since many tests spend their time waiting for a daemon.
test: system-packages .venv/installed-dev .venv-synapse/installed
	$(BIN)/python -m pytest -n 4 --dist worksteal $(ARGS)

system-packages:
	@sh scripts/system-packages.sh

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/pyright
	$(BIN)/lint-imports

wheel: .venv/installed-dev
	PYTHONPATH=tests $(BIN)/python tests/packaging/installed.py

# DATA is a folder with the public data sets: see docs/quality.md.
bench: .venv/installed-dev .venv-synapse/installed
	@$(BIN)/python -m benchmarks $(if $(DATA),--data "$(DATA)") $(ONLY)

# Retrains the reader. DATA is the same folder.
train: $(if $(DATA),.venv-train/installed)
	$(if $(DATA),,$(error Name the folder of public data sets: make train DATA=FOLDER. See docs/quality.md))
	HF_HUB_DISABLE_TELEMETRY=1 .venv-train/bin/python -m training "$(DATA)"

lock: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--group dev pyproject.toml --output-file requirements.lock

$(BIN)/uv:
	@sh scripts/make-venv.sh "$(PYTHON)" </dev/null >&2

.venv/installed: pyproject.toml requirements.lock | $(BIN)/uv
	@echo "Installing bide into .venv ..." >&2
	@$(INSTALL) --compile-bytecode --editable . </dev/null
	@$(BIN)/python -m compileall -q src packages
	@touch $@

.venv/installed-dev: .venv/installed
	@$(INSTALL) --group dev </dev/null
	@touch $@

# The Matrix homeserver for the tests has pins of its own.
.venv-synapse/installed: | $(BIN)/uv
	@$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .venv-synapse
	@$(BIN)/uv pip install --quiet --python .venv-synapse/bin/python matrix-synapse==1.163.2 </dev/null
	@touch $@

# PyTorch stays out of the product's environment. pip installs it, so that pip's settings choose the build.
.venv-train/installed: pyproject.toml requirements.lock training/requirements.txt | $(BIN)/uv
	@echo "Installing PyTorch and bide into .venv-train ..." >&2
	@$(BIN)/uv venv --quiet --seed --allow-existing --python $(BIN)/python .venv-train
	@.venv-train/bin/python -m pip install --quiet --disable-pip-version-check \
		--constraint requirements.lock --requirement training/requirements.txt --editable . </dev/null
	@touch $@
