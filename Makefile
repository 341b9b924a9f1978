PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PORT ?= 8000
OLDEST ?= $(VENV)/oldest
PYTEST ?= pytest -n auto --maxprocesses 8 --dist worksteal

# Tests start many processes, and each would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo console test test-slow test-oldest lint pins accuracy docs

demo: $(VENV)/.installed  ## Forecast a real water district
	$(BIN)/foreload example water --out demo/water.csv
	$(BIN)/foreload forecast demo/water.csv --timezone Europe/Rome --country IT --unit L/s \
		--out demo --overwrite
	@echo; echo "Open the report: $(CURDIR)/demo/report.html"

console: $(VENV)/.installed-serve  ## The console, on a small demonstration fleet
	$(BIN)/python examples/demo_fleet.py demo/console
	$(BIN)/foreload serve demo/console/foreload.toml --port $(PORT)

test: $(VENV)/.installed-test  ## The quick suite
	$(BIN)/python -m $(PYTEST)

test-slow: $(VENV)/.installed-test  ## The long checks
	$(BIN)/python -m $(PYTEST) -m "slow and not foundation"

# The test tools are the newest that suit those versions.
test-oldest: $(BIN)/uv  ## The quick suite on Python 3.11 and the oldest dependencies
	$(BIN)/uv venv --quiet --clear --python 3.11 $(OLDEST)
	$(BIN)/uv pip compile --quiet --python $(OLDEST) --resolution lowest-direct --only-binary :all: \
		--extra serve --extra cluster --extra sql pyproject.toml > $(OLDEST)/pins.txt
	$(BIN)/uv pip install --quiet --python $(OLDEST) -c $(OLDEST)/pins.txt --editable ".[test]"
	$(OLDEST)/bin/python -m $(PYTEST)

lint: $(VENV)/.installed-test $(VENV)/.installed-lint  ## Style, types and layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.installed-docs  ## The manual as a site, in site/
	$(BIN)/mkdocs build --strict

accuracy: $(VENV)/.installed  ## Three real tasks against their recorded losses; needs FORELOAD_DATA
	$(BIN)/python benchmarks/accuracy_guard.py

pins: $(VENV)/.installed  ## Pin the forecasts again, after a change that is meant to move them
	$(BIN)/python tests/pins.py

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Foreload needs Python 3.11 or later: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV) || { rm -f $@; exit 1; }

$(BIN)/uv: | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[$*]"
	@touch $@
