PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-slow lint

demo: $(VENV)/.installed  ## Forecast a real water district
	$(BIN)/foreload example water --out demo/water.csv
	$(BIN)/foreload forecast demo/water.csv --timezone Europe/Rome --country IT --unit L/s \
		--out demo --overwrite
	@echo; echo "Open the report: $(CURDIR)/demo/report.html"

test: $(VENV)/.installed-test  ## The quick suite
	$(BIN)/python -m pytest -n auto --maxprocesses 8 --dist worksteal

test-slow: $(VENV)/.installed-test  ## The long checks
	$(BIN)/python -m pytest -n auto --maxprocesses 8 --dist worksteal -m "slow and not foundation"

lint: $(VENV)/.installed-test $(VENV)/.installed-lint  ## Style, types and layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Foreload needs Python 3.11 or later: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV) || { rm -f $@; exit 1; }

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[$*]"
	@touch $@
