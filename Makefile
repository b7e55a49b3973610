PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: lab test lint bench

lab: $(VENV)/.lab ## Install, and open JupyterLab on the first notebook
	$(BIN)/mali-gemm-lab open $(LAB_OPTIONS)

test: $(VENV)/.test ## Run every test
	$(BIN)/pytest -n 2 $(PYTEST_OPTIONS)

lint: $(VENV)/.lint ## Check style, types and layers
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.bench ## Compare the kernels with this device's libraries
	$(BIN)/python benchmarks/gemm.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.lab: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable .
	touch $@

$(VENV)/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable '.[$*]'
	touch $@
